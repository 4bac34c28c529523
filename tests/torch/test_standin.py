"""The stand-in CUDA runtime carries real PyTorch, and behaves as the other tests assume."""

import json
import os
import shutil
import subprocess
import textwrap

import tap
from harness import JOBS, MIB, PYTHON, STANDIN, TorchCase, reported, require_standin

FEATURES = JOBS / "features.py"
ERROR_NOT_INITIALIZED = 3
ERROR_NO_DEVICE = 100
ERROR_INVALID_CONTEXT = 201
ERROR_CAPTURE_UNSUPPORTED = 900
ERROR_CAPTURE_INVALIDATED = 901
ERROR_CAPTURED_EVENT = 907
ERROR_WRONG_THREAD = 908
CAPTURE_ACTIVE, CAPTURE_INVALIDATED = 1, 2

# From during_capture(): the call's result, the capture's status, and the result of ending it.
ALLOWED = [0, CAPTURE_ACTIVE, 0]
SPOILED = [ERROR_CAPTURE_UNSUPPORTED, CAPTURE_INVALIDATED, ERROR_CAPTURE_INVALIDATED]

DRIVER_PRELUDE = """
import json, os, threading
from ctypes import CDLL, byref, c_int, c_size_t, c_void_p

cuda = CDLL("libcuda.so.1")

def active(device):
    flags, state = c_int(), c_int()
    assert cuda.cuDevicePrimaryCtxGetState(device, byref(flags), byref(state)) == 0
    return state.value

def used_mib():
    free, total = c_size_t(), c_size_t()
    error = cuda.cuMemGetInfo_v2(byref(free), byref(total))
    return -error or (total.value - free.value) >> 20

def used_mib_on(device):
    context = c_void_p()
    assert cuda.cuDevicePrimaryCtxRetain(byref(context), device) == 0
    assert cuda.cuCtxPushCurrent_v2(context) == 0
    used = used_mib()
    assert cuda.cuCtxPopCurrent_v2(None) == 0
    assert cuda.cuDevicePrimaryCtxRelease_v2(device) == 0
    return used
"""

CAPTURE_PRELUDE = """
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

MODES = ["global", "thread_local", "relaxed"]

def make(create):
    handle = c_void_p()
    assert create(byref(handle)) == 0
    return handle

stream = make(cuda.cudaStreamCreate)

def malloc():
    return cuda.cudaMalloc(byref(c_void_p()), c_size_t(1))

def here(call):
    return call()

def elsewhere(call):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(call).result()

@contextmanager
def thread_in(mode, exchange=cuda.cuThreadExchangeStreamCaptureMode):
    number = c_int(MODES.index(mode))
    assert exchange(byref(number)) == 0
    yield
    assert exchange(byref(number)) == 0
    assert MODES[number.value] == mode

def end_capture():
    return cuda.cudaStreamEndCapture(stream, byref(c_void_p()))

def during_capture(mode, call):
    assert cuda.cudaStreamBeginCapture(stream, MODES.index(mode)) == 0
    result, status = call(), c_int()
    assert cuda.cudaStreamIsCapturing(stream, byref(status)) == 0
    return [result, status.value, end_capture()]
"""

CUDA_PROGRAM = r"""
#include <stdio.h>

__global__ void fill(char *bytes) { bytes[threadIdx.x] = 1; }

int main()
{
  char *bytes;
  size_t before, after, total;
  cudaMemGetInfo(&before, &total);
  cudaMalloc(&bytes, 64 << 20);
  fill<<<1, 32>>>(bytes);
  cudaMemGetInfo(&after, &total);
  cudaFree(bytes);
  printf("[%zu, %d]\n", before - after, cudaGetLastError());
}
"""


class StandinCase(TorchCase):
    def setUp(self):
        super().setUp()
        require_standin("tests the stand-in itself")


class PyTorch(StandinCase):
    def use(self, *features, **variables):
        return reported(self.run_job(FEATURES, *features, **variables))

    def test_trains_on_the_second_device(self):
        found = self.use("training")["training"]
        self.assertEqual(found["allocated"][0], 0)
        # The parameters and Adam's two moments.
        self.assertGreaterEqual(found["allocated"][1], 3 * found["parameters"])

    def test_trains_on_the_cpu(self):
        losses = reported(self.run_job(JOBS / "training.py", cuda=False))
        self.assertTrue(all(4 < loss < 7 for loss in losses), losses)

    def test_capacity_and_context(self):
        found = self.use("outside_pytorch", "oom", STANDIN_CAPACITY_MIB=512, STANDIN_CONTEXT_MIB=70)
        self.assertEqual(found["outside_pytorch"], {"total": 512 * MIB, "outside": 70 * MIB})
        self.assertIn("total capacity of 512.00 MiB", found["oom"])

    def test_streams_pools_and_pinned_memory(self):
        found = self.use("pending_free", "graph_pool", "memory_pool", "pinned")
        self.assertIn("active_pending_free", found["pending_free"]["before"])
        self.assertNotIn("active_pending_free", found["pending_free"]["after"])
        self.assertEqual(found["graph_pool"]["outside"], [0, 0])
        self.assertEqual(found["graph_pool"]["inside"], found["graph_pool"]["graph"])
        self.assertEqual(found["memory_pool"]["inside"], found["memory_pool"]["pool"])
        self.assertEqual(found["pinned"], [False, True, [0, 1, 2, 3]])

    def test_expandable_segments(self):
        found = self.use("expandable", "oom", PYTORCH_CUDA_ALLOC_CONF="expandable_segments:True")
        self.assertEqual(found["expandable"], {"is_expandable": True, "unmapped": 100 * MIB})
        self.assertIn("out of memory", found["oom"])

    def test_other_backend(self):
        found = self.use("backend", PYTORCH_CUDA_ALLOC_CONF="backend:cudaMallocAsync")
        self.assertEqual(found["backend"], "cudaMallocAsync")

    def test_trains_two_ranks_with_distributed_data_parallel(self):
        torchrun = [PYTHON, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
        rendezvous = ["--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0"]
        local = ["--local-addr", "127.0.0.1"]
        self.run_command([*torchrun, *rendezvous, *local, JOBS / "data_parallel.py"])
        for rank in range(2):
            found = json.loads((self.folder / f"rank-{rank}.json").read_text())
            self.assertTrue(found["rebuilt"])
            self.assertEqual(found["buckets"], found["parameters"])
            self.assertGreaterEqual(found["allocated"][rank], 2 * found["parameters"])
            self.assertEqual(found["allocated"][1 - rank], 0)

    def test_trains_what_inductor_compiled(self):
        # Triton links its launchers against the driver, in PyTorch 2.5 by its unversioned name.
        for name in ("libcuda.so", "libcuda.so.1"):
            (self.folder / name).symlink_to(STANDIN)
        done = self.run_job(
            JOBS / "compiled.py",
            TRITON_LIBCUDA_PATH=self.folder,
            TRITON_CACHE_DIR=self.folder / "triton",
            TORCHINDUCTOR_CACHE_DIR=self.folder / "inductor",
            TORCHINDUCTOR_COMPILE_THREADS=1,
        )
        found = reported(done)
        # The forward graph and the backward one both allocate.
        self.assertEqual(len(found["graphs"]), 2)
        self.assertEqual(found["allocated"][0], found["allocated"][1])
        self.assertTrue(list(self.folder.rglob("*.cubin")))


class Driver(StandinCase):
    def drive(self, *lines):
        return reported(self.run_job("\n".join([DRIVER_PRELUDE, *lines])))

    def test_a_context_exists_once_the_job_uses_its_device(self):
        states = self.drive(
            "cuda.cuInit(0)",
            "before = [active(0), active(1)]",
            "cuda.cudaSetDevice(1)",
            "print([before, [active(0), active(1)]])",
        )
        self.assertEqual(states, [[0, 0], [0, 1]])

    def test_retaining_counts_only_the_contexts_it_creates(self):
        found = self.drive(
            "cuda.cudaSetDevice(1)",
            "cuda.cudaMalloc(byref(c_void_p()), c_size_t(10 << 20))",
            "created = cuda.standin_contexts_created_by_retain",
            "print([used_mib_on(1), created(), used_mib_on(0), created(), active(0), active(1)])",
        )
        self.assertEqual(found, [310, 0, 300, 1, 0, 1])

    def test_each_thread_has_its_own_context(self):
        found = self.drive(
            "found = [used_mib()]",
            "cuda.cudaSetDevice(0)",
            "thread = threading.Thread(target=lambda: found.append(used_mib()))",
            "thread.start()",
            "thread.join()",
            "print([*found, used_mib()])",
        )
        self.assertEqual(found, [-ERROR_NOT_INITIALIZED, -ERROR_INVALID_CONTEXT, 300])

    def test_initialising_spoils_later_forks(self):
        found = self.drive(
            "def in_child():",
            "    if os.fork() == 0:",
            "        os._exit(cuda.cudaSetDevice(0))",
            "    return os.waitstatus_to_exitcode(os.wait()[1])",
            "print([in_child(), cuda.cuInit(0), in_child()])",
        )
        self.assertEqual(found, [0, 0, ERROR_NOT_INITIALIZED])

    def test_an_empty_list_of_visible_devices_hides_them(self):
        found = self.drive("os.environ['CUDA_VISIBLE_DEVICES'] = ''", "print(cuda.cuInit(0))")
        self.assertEqual(found, ERROR_NO_DEVICE)

    def test_device_memory_keeps_small_copies_until_a_kernel_runs(self):
        found = self.drive(
            "first, second, host = c_void_p(), c_void_p(), (c_int * 4)(1, 2, 3, 4)",
            "cuda.cudaMalloc(byref(first), c_size_t(16))",
            "cuda.cudaMalloc(byref(second), c_size_t(16))",
            "def copy(to, source, size):",
            "    assert cuda.cudaMemcpy(to, source, c_size_t(size), 4) == 0  # Any direction.",
            "    return list(host)",
            "copy(first, host, 16)",
            "copy(c_void_p(second.value + 4), first, 8)",
            "kept = copy(host, second, 16)",
            "cuda.cudaLaunchKernel()",
            "print([kept, copy(host, second, 16)])",
        )
        self.assertEqual(found, [[0, 1, 2, 0], [0, 0, 0, 0]])

    def test_threads_keep_the_books_straight(self):
        used = self.drive(
            "def churn():",
            "    pointer = c_void_p()",
            "    for _ in range(3000):",
            "        assert cuda.cudaMalloc(byref(pointer), c_size_t(1)) == 0",
            "        assert cuda.cudaFree(pointer) == 0",
            "    cuda.cudaMalloc(byref(pointer), c_size_t(1))",
            "threads = [threading.Thread(target=churn) for _ in range(4)]",
            "[thread.start() for thread in threads]",
            "[thread.join() for thread in threads]",
            "print(used_mib_on(0))",
        )
        self.assertEqual(used, 300 + 4 * 2)

    def test_serves_a_cuda_c_program(self):
        if shutil.which("nvcc") is None:
            self.skipTest("needs nvcc")
        release = subprocess.check_output(["nvcc", "--version"], text=True).split("release ")[1]
        version = self.drive("v = c_int()", "cuda.cuDriverGetVersion(byref(v))", "print(v.value)")
        if int(release.split(".")[0]) != version // 1000:
            self.skipTest("nvcc is of another CUDA major version than this PyTorch")
        source = self.write_job(CUDA_PROGRAM, "program.cu")
        program = self.folder / "program"
        subprocess.run(["nvcc", "-cudart", "shared", "-o", program, source], check=True)
        toolkit = os.path.dirname(os.path.dirname(os.path.realpath(shutil.which("nvcc"))))
        done = self.run_command([program], LD_LIBRARY_PATH=f"{toolkit}/lib64")
        self.assertEqual(reported(done), [64 * MIB, 0])


class CaptureModes(StandinCase):
    def drive(self, lines):
        return reported(self.run_job(DRIVER_PRELUDE + CAPTURE_PRELUDE + textwrap.dedent(lines)))

    def test_each_pair_of_modes_on_each_thread(self):
        found = self.drive("""
            def attempt(capture_mode, thread_mode, run, exchange):
                def allocate():
                    with thread_in(thread_mode, exchange):
                        return malloc()
                return during_capture(capture_mode, lambda: run(allocate))

            exchanges = (cuda.cudaThreadExchangeStreamCaptureMode,
                         cuda.cuThreadExchangeStreamCaptureMode)
            print(json.dumps([
                [capture, thread, run.__name__, attempt(capture, thread, run, exchange)]
                for capture in MODES for thread in MODES
                for run in (here, elsewhere) for exchange in exchanges
            ]))
        """)
        forbidden = {
            ("global", "global", "here"),
            ("global", "global", "elsewhere"),
            ("global", "thread_local", "here"),
            ("thread_local", "global", "here"),
            ("thread_local", "thread_local", "here"),
        }
        self.assertEqual(len(found), 36)
        for *case, outcome in found:
            self.assertEqual(outcome, SPOILED if tuple(case) in forbidden else ALLOWED, case)

    def test_which_calls_are_unsafe(self):
        found = self.drive("""
            pointer, event, size = c_void_p(), make(cuda.cudaEventCreate), c_size_t()
            cuda.cudaMalloc(byref(pointer), c_size_t(1))
            other = make(cuda.cudaStreamCreate)
            calls = {
                "free": lambda: cuda.cudaFree(pointer),
                "pin": lambda: cuda.cudaMallocHost(byref(c_void_p()), c_size_t(1)),
                "query": lambda: cuda.cudaEventQuery(event),
                "wait": lambda: cuda.cudaStreamSynchronize(other),
                "measure": lambda: cuda.cuMemGetInfo_v2(byref(size), byref(size)),
                "launch": cuda.cudaLaunchKernel,
                "ordered": lambda: cuda.cudaMallocAsync(byref(c_void_p()), c_size_t(1), stream),
            }
            found = {name: during_capture("global", call) for name, call in calls.items()}
            print(json.dumps({**found, "afterwards": cuda.cudaFree(pointer)}))
        """)
        unsafe = dict.fromkeys(("free", "pin", "query", "wait", "measure"), SPOILED)
        self.assertEqual(found, {**unsafe, "launch": ALLOWED, "ordered": ALLOWED, "afterwards": 0})

    def test_no_mode_allows_waiting_for_captured_work(self):
        found = self.drive("""
            def query():
                event = make(cuda.cudaEventCreate)
                cuda.cudaEventRecord(event, stream)
                return cuda.cudaEventQuery(event)

            calls = [cuda.cudaDeviceSynchronize, lambda: cuda.cudaStreamSynchronize(stream), query]
            with thread_in("relaxed"):
                print([during_capture("relaxed", call) for call in calls])
        """)
        self.assertEqual(found, [SPOILED, SPOILED, [ERROR_CAPTURED_EVENT, *SPOILED[1:]]])

    def test_only_a_relaxed_capture_ends_on_another_thread(self):
        found = self.drive("""
            def hand_over(mode):
                cuda.cudaStreamBeginCapture(stream, MODES.index(mode))
                return elsewhere(end_capture)
            print([hand_over(mode) for mode in MODES])
        """)
        self.assertEqual(found, [ERROR_WRONG_THREAD, ERROR_WRONG_THREAD, 0])

    def test_a_sampler_spoils_pytorchs_graph_unless_it_is_relaxed(self):
        found = self.drive("""
            import torch

            def capture_while_sampling(mode):
                def sample():
                    with thread_in(mode):
                        return used_mib_on(0)
                try:
                    with torch.cuda.graph(torch.cuda.CUDAGraph()):
                        torch.ones(1, device="cuda")
                        used = elsewhere(sample)
                except RuntimeError:
                    return [used, "spoiled"]
                return [used, "captured"]

            found = {mode: capture_while_sampling(mode) for mode in ("relaxed", "global")}
            print(json.dumps(found), flush=True)
            os._exit(0)  # PyTorch cannot clean up after a failed capture.
        """)
        self.assertGreater(found["relaxed"][0], 300)
        self.assertEqual(found["relaxed"][1], "captured")
        self.assertEqual(found["global"], [-ERROR_CAPTURE_UNSUPPORTED, "spoiled"])


if __name__ == "__main__":
    tap.main()

"""A recording knows how its job ended, also of an OOM that PyTorch's allocator never saw."""

import tap
from command import whyoom
from harness import PYTHON
from recording_case import RUN, RecordingCase, succeed

TRAINING = """
whyoom.start()
trainer = Trainer()
trainer.train(5)
"""

# What NCCL or cuBLAS does for its own buffers, and how PyTorch reports the failure.
LIBRARY_REQUEST = """
def ask_driver(size):
    library = ctypes.CDLL(None)
    if not hasattr(library, "cudaMalloc"):
        library = ctypes.CDLL("libcudart.so." + torch.version.cuda.split(".")[0])
    status = library.cudaMalloc(ctypes.byref(ctypes.c_void_p()), ctypes.c_size_t(size))
    torch.cuda.check_error(status)
"""

SPAWNING = """
import torch

def work(rank):
    torch.empty(1024, device="cuda")
    raise RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`")

if __name__ == "__main__":
    torch.multiprocessing.spawn(work, nprocs=1)
"""


class Endings(RecordingCase):
    def end(self, lines, status=1, **variables):
        self.done = self.run_lines(TRAINING + lines, status=status, **variables)
        self.recording = self.only_recording()
        return self.recording.explanation

    def gate(self):
        return whyoom("explain", self.recording.path, "--fail-on", "oom").returncode

    def test_success(self):
        ending = self.end("", status=0)["ending"]
        self.assertEqual(ending, {"exit_status": 0, "signal": None, "exception": None})
        self.assertEqual(self.recording.warnings, [])

    def test_exit_status(self):
        self.assertEqual(self.end("raise SystemExit(7)", status=7)["ending"]["exit_status"], 7)
        self.assertIn("job_failed", self.recording.warnings)

    def test_other_exception(self):
        ending = self.end("def load(batch):\n    return batch['labels']\nload({})")["ending"]
        exception = ending["exception"]
        self.assertEqual((exception["type"], exception["message"]), ("KeyError", "'labels'"))
        lines = [frame["line"] for frame in exception["stack"][:2]]
        self.assertEqual(lines, [self.line_of("return batch"), self.line_of("load({})")])
        self.assertEqual((ending["exit_status"], exception["oom"], self.gate()), (1, False, 0))
        self.assertNotIn("_ending.py", self.done.stderr)

    def test_fatal_oom_with_work_in_its_clean_up(self):
        lines = "survive_oom()\ntrainer.train(1)\ntry:\n    run_out_of_memory()\nfinally:\n"
        explanation = self.end(lines + "    allocate(500 * MIB)")
        self.assertEqual([oom["survived"] for oom in explanation["ooms"]], [True, False])
        self.assertIn("Out of memory because", explanation["devices"][0]["verdict"])

    def test_caught_oom(self):
        explanation = self.end("survive_oom()\ntrainer.train(2)", status=0)
        self.assertIn("recovered", explanation["devices"][0]["verdict"])

    def test_library_that_the_cache_starves(self):
        lines = (
            "free = torch.cuda.mem_get_info()[0]\nallocate(free * 3 // 4)\nask_driver(free // 2)"
        )
        (oom,) = self.end(LIBRARY_REQUEST + lines)["ooms"]
        self.assertEqual((oom["cause"], oom["survived"]), ("outside_allocator", False))
        self.assertEqual(oom["line"], self.line_of("check_error"))
        self.assertIn("empty_cache", oom["advice"][0])
        self.assertEqual(self.gate(), 3)
        succeed("whatif", self.recording.path)

    def test_messages_of_libraries(self):
        for message in (
            "CUDA error: out of memory",
            "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
            "NCCL error: unhandled cuda error\nLast error:\nFailed to CUDA calloc 10485760 bytes",
        ):
            with self.subTest(message):
                (oom,) = self.end(f"raise RuntimeError({message!r})")["ooms"]
                self.recording.path.unlink()
                self.assertEqual(oom["cause"], "outside_allocator")

    def test_rejection_without_an_event(self):
        version = self.run_lines("print(torch.__version__ >= '2.16')").stdout.strip()
        if version != "True":
            self.skipTest("throw_on_cudamalloc_oom needs a newer PyTorch")
        job = self.write_job("import torch\ntorch.empty(1 << 50, dtype=torch.int8, device='cuda')")
        conf = "throw_on_cudamalloc_oom:True"
        done = self.run_command([*RUN, "--", PYTHON, job], status=1, PYTORCH_CUDA_ALLOC_CONF=conf)
        self.assertIn("preemptively rejected", done.stderr)
        self.assertIn("GPU 0: Out of memory because one request", done.stderr)
        (oom,) = self.only_recording().explanation["ooms"]
        self.assertEqual(oom["request_bytes"], 1 << 50)

    def test_host_memory(self):
        explanation = self.end("allocate(1 << 50, 'cpu')")
        self.assertIn("host's memory", explanation["devices"][0]["verdict"])
        self.assertEqual(self.gate(), 3)

    def test_every_way_out_counts_the_oom_once(self):
        failure = "raise RuntimeError('CUDA error: out of memory')"
        for lines in (
            f"try:\n    {failure}\nexcept Exception:\n    sys.exit(1)",
            f"try:\n    {failure}\nexcept Exception:\n    raise ValueError('no size fits')",
            f"try:\n    {failure}\nfinally:\n    whyoom.stop()",
            f"sys.excepthook = lambda *_: None\n{failure}",
        ):
            with self.subTest(lines):
                explanation = self.end(lines)
                self.recording.path.unlink()
                self.assertEqual(len(explanation["ooms"]), 1)
                self.assertTrue(explanation["ending"]["exception"]["oom"])

    def test_exit_that_is_caught_ends_nothing(self):
        lines = "with contextlib.suppress(SystemExit):\n    try:\n        {}[1]\n"
        explanation = self.end(lines + "    except KeyError:\n        sys.exit(2)", status=0)
        self.assertIsNone(explanation["ending"]["exception"])

    def test_exit_still_behaves_as_the_builtin(self):
        lines = "class Holder:\n    leave = sys.exit\n"
        lines += "assert pickle.loads(pickle.dumps(sys.exit)) is sys.exit\nHolder().leave(5)"
        self.assertEqual(self.end(lines, status=5)["ending"]["exit_status"], 5)

    def test_worker_of_spawn(self):
        self.run_command([*RUN, "--", PYTHON, self.write_job(SPAWNING)], status=1)
        (oom,) = self.only_recording().explanation["ooms"]
        self.assertEqual(oom["cause"], "outside_allocator")


if __name__ == "__main__":
    tap.main()

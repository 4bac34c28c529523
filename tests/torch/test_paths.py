"""Every way of capturing, briefly, with an OOM in each. Each PyTorch release must pass this.

A job that hangs prints its stacks and fails.
"""

import functools
import subprocess
import textwrap

import tap
from attaching import ALLOW_TRACING, require_tracing
from command import summarise, whyoom
from harness import MIB, PYTHON, job_environment, reported
from recording_case import RUN, RecordingCase, said

WATCHDOG = """
import faulthandler, unknown
faulthandler.dump_traceback_later(120, exit=True)
"""

# The job's own call is queued behind ours, and must run too.
BEFORE_CUDA = "{start}\ntorch.cuda.manual_seed(1)\nolder = allocate(1001)\n"
AFTER_CUDA = "older = allocate(1001)\n{start}\n"
WHILE_CUDA_STARTS = "torch.cuda._lazy_call(lambda: {start})\nolder = allocate(1001)\n"
MOMENTS = {"before": BEFORE_CUDA, "after": AFTER_CUDA, "while": WHILE_CUDA_STARTS}

WORK = """
newer = allocate(3 * MIB)
survive_oom()
report(totals=totals())
run_out_of_memory()
"""

REASONS = {
    "python": "this version of Python is not known",
    "frames": "lays out its frames in an unknown way",
    "free_threading": "only from CPython with the GIL",
    "allocator": "no known allocator",
    "events": "describes its events in an unknown way",
    "rocm": "ROCm",
}


@functools.cache
def is_free_threaded():
    """Such a Python always falls back, and for that reason."""
    source = "import sysconfig; exit(bool(sysconfig.get_config_var('Py_GIL_DISABLED')))"
    return subprocess.run([PYTHON, "-c", source]).returncode == 1


class PathCase(RecordingCase):
    def write_lines(self, lines):
        return super().write_lines(WATCHDOG + textwrap.dedent(lines))

    def assert_own_error(self, done):
        self.assertRegex(done.stderr, r"OutOfMemoryError: CUDA out of memory")
        self.assertNotRegex(done.stderr, "During handling|DeferredCudaCallError|Timeout")

    def assert_dumped(self, folder, name, n_ooms):
        device = summarise(self.folder / folder / name / "snapshot.pickle")["devices"][0]
        self.assertEqual(device["ooms"], n_ooms)
        self.assertEqual(device["peak_requested_bytes"], 3 * MIB + 1001)

    def assert_fell_back(self, done, folder, reason):
        reason = REASONS["free_threading" if is_free_threaded() else reason]
        self.assertRegex(done.stderr, f"{reason}.*PyTorch's own history")
        self.assert_own_error(done)
        self.assertEqual(self.recordings(folder), [])
        for name, n_ooms in (("oom_rank0", 1), ("oom_rank0_2", 2), ("end_rank0", 2)):
            self.assert_dumped(folder, name, n_ooms)

    def assert_recorded(self, done, folder):
        if is_free_threaded():
            self.assert_fell_back(done, folder, "free_threading")
            return
        self.assert_own_error(done)
        self.assertNotIn("own history", done.stderr)
        recording = self.only_recording(folder)
        self.assert_totals(recording, reported(done)["totals"])
        self.assertEqual(recording.devices[0]["ooms"], 2)
        top = whyoom("top", "--all", recording.path).stdout
        self.assertRegex(top, rf"3 MiB .*(job\.py:{self.line_of('newer =')}|probes\.py)")


class Start(PathCase):
    def test_the_tracker(self):
        for moment, lines in MOMENTS.items():
            with self.subTest(moment):
                start = lines.format(start=f"whyoom.start('{moment}')")
                done = self.run_lines(start + WORK, status=1)
                self.assert_recorded(done, moment)

    def test_each_fallback(self):
        cases = [] if is_free_threaded() else [(reason, "before") for reason in REASONS]
        for reason, moment in [*cases, ("allocator", "after"), ("allocator", "while")]:
            with self.subTest(reason=reason, moment=moment):
                folder = f"{reason}-{moment}"
                start = MOMENTS[moment].format(start=f"whyoom.start('{folder}')")
                done = self.run_lines(f"unknown.{reason}()\n{start}{WORK}", status=1)
                self.assert_fell_back(done, folder, reason)

    def test_snapshot_profiler(self):
        for moment, lines in MOMENTS.items():
            with self.subTest(moment):
                start = lines.format(start=f"whyoom.SnapshotProfiler('{moment}')")
                self.assert_own_error(self.run_lines(start + WORK, status=1))
                self.assert_dumped(moment, "oom_rank0_2", 2)

    def test_cpu_hooks(self):
        self.run_lines("""
            whyoom.start()
            kept = allocate(1001, "cpu")
            with contextlib.suppress(RuntimeError):
                allocate(1 << 60, "cpu")
            allocate(1002, "cpu")
        """)
        device = self.only_recording().devices["cpu"]
        self.assertEqual(device["peak_requested_bytes"], 2003)

    def test_an_allocator_without_a_history_beside_a_busy_log_handler(self):
        """The handler's lock is held by a thread that waits for CUDA to start."""
        done = self.run_lines("""
            import logging
            is_starting, is_emitting = threading.Event(), threading.Event()

            class Handler(logging.Handler):
                def emit(self, record):
                    is_emitting.set()
                    is_starting.wait()
                    print(record.getMessage(), torch.cuda.current_device())

            logging.root.addHandler(Handler())
            allocator = torch.cuda.memory.CUDAPluggableAllocator("libc.so.6", "malloc", "free")
            torch.cuda.memory.change_current_allocator(allocator)
            torch.cuda._lazy_call(is_starting.set)
            whyoom.SnapshotProfiler("out")
            whyoom.start("out")
            threading.Thread(target=logging.error, args=["busy"]).start()
            is_emitting.wait()
            allocate(1001)
        """)
        self.assertIn("could not switch PyTorch's memory history", done.stdout)
        self.assertRegex(done.stderr, "pluggable.*CUDA memory is not recorded")

    def test_no_callback_is_traced(self):
        job = """
            from torch._dynamo import convert_frame
            files = set()
            convert = convert_frame.ConvertFrame.__call__

            def spy(self, frame, *arguments, **keywords):
                files.add(frame.f_code.co_filename)
                return convert(self, frame, *arguments, **keywords)

            def work(weight):
                torch._dynamo.graph_break()
                for _ in range(1):
                    # A break in a loop leaves this frame to Python, but not those that it calls.
                    torch._dynamo.graph_break()
                    torch.cuda.init()
                    optimizer.step()
                    with contextlib.suppress(torch.cuda.OutOfMemoryError):
                        torch.empty(1 << 40, device="cuda")
                    with contextlib.suppress(SystemExit):
                        sys.exit(1)
                return weight + 1

            weight = torch.nn.Parameter(torch.ones(4))
            optimizer = torch.optim.SGD([weight])
            hooks = sys.modules["torch.optim.optimizer"]
            hooks.register_optimizer_step_pre_hook(lambda *_: None)
            hooks.register_optimizer_step_post_hook(lambda *_: None)
            convert_frame.ConvertFrame.__call__ = spy
            # Dynamo would start CUDA before the function does, to save its random state.
            torch.cuda.is_available = lambda: False
            whyoom.start("ours")
            whyoom.SnapshotProfiler("theirs")
            torch.compile(work, backend="eager")(weight)
            report(files=list(files))
        """
        files = reported(self.run_lines(job))["files"]
        self.assertIn(str(self.folder / "job.py"), files)
        self.assertEqual([file for file in files if "/python/whyoom/" in file], [])
        self.assertEqual(len(list(self.folder.glob("theirs/oom_rank0/*"))), 2)

    def test_the_process_group_gives_the_rank(self):
        self.run_lines("""
            from torch.testing._internal.distributed.fake_pg import FakeStore
            unknown.allocator()
            whyoom.start("fallback")
            allocate(1)
            torch.distributed.init_process_group("fake", rank=5, world_size=8, store=FakeStore())
            torch.distributed.destroy_process_group()
            whyoom.stop()
            whyoom.start("cpu", cpu=True)
        """)
        self.assertTrue((self.folder / "fallback" / "end_rank5").exists())
        self.assertRegex(self.only_recording("cpu").path.name, "^rank5-")


class Run(PathCase):
    def run_under_runner(self, lines, **options):
        return self.run_job(self.write_lines(lines), launcher=[*RUN, "-o", "out", "--"], **options)

    def test_the_tracker(self):
        unforced = "assert 'torch._dynamo' not in sys.modules"
        done = self.run_under_runner(AFTER_CUDA.format(start=unforced) + WORK, status=1)
        self.assert_recorded(done, "out")
        self.assertIn("GPU 0: Out of memory", done.stderr)

    def test_the_fallback(self):
        start = BEFORE_CUDA.format(start="unknown.allocator()")
        done = self.run_under_runner(start + WORK, status=1)
        self.assert_fell_back(done, "out", "allocator")
        self.assertIn("GPU 0: Out of memory", done.stderr)
        self.assertNotIn("there is no recording", done.stderr)

    def test_cuda_malloc_async(self):
        settings = "backend:cudaMallocAsync"
        done = self.run_under_runner("allocate(1001)", PYTORCH_CUDA_ALLOC_CONF=settings)
        self.assertRegex("\n".join(said(done)), "cudaMallocAsync.*CUDA memory is not recorded")
        self.assertEqual(self.recordings("out"), [])


class Attach(PathCase):
    def attach_and_finish(self, before, after):
        require_tracing(self)
        wait = "print(flush=True)\nwhile not select.select([0], [], [], 0.01)[0]:\n    pass\n"
        script = self.write_lines(f"import select\n{ALLOW_TRACING}\n{before}\n{wait}{after}{WORK}")
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen(
            [PYTHON, script], cwd=self.folder, env=job_environment(), text=True, **pipes
        ) as job:
            job.stdout.readline()
            options = ["--no-window", "--timeout=100", "-o", "out"]
            whyoom("attach", str(job.pid), *options, cwd=self.folder)
            output = job.communicate("\n")
        return subprocess.CompletedProcess(script, job.returncode, *output)

    def test_the_tracker_after_cuda_has_started(self):
        self.assert_recorded(self.attach_and_finish("older = allocate(1001)", ""), "out")

    def test_the_fallback_before_cuda_starts(self):
        done = self.attach_and_finish("unknown.allocator()", "older = allocate(1001)")
        self.assert_fell_back(done, "out", "allocator")


if __name__ == "__main__":
    tap.main()

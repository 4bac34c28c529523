"""whyoom.SnapshotProfiler on real PyTorch."""

import os
import pickle
import textwrap
from pathlib import Path

import tap
from command import summarise
from harness import MIB, TorchCase, reported

FILES = ["snapshot.pickle", "trace_plot.html"]
WITH_COMMAND = str(Path(os.environ["WHYOOM_CLI"]).parent)

PRELUDE = """
import ctypes, json, os, torch
from probes import allocate, survive_oom
from training import Trainer, run_out_of_memory
from whyoom import SnapshotProfiler

def run_steps(profiler, count):
    for step in range(count):
        allocate(1000 + step)
        profiler.step()
"""


class ProfilerCase(TorchCase):
    def run_lines(self, lines, **options):
        options.setdefault("PATH", WITH_COMMAND)
        return self.run_job(PRELUDE + textwrap.dedent(lines), **options)

    def dumps(self, parent="out"):
        """The folders' names, once each is seen to hold exactly the two files."""
        folders = sorted((self.folder / parent).iterdir())
        for folder in folders:
            self.assertEqual(sorted(os.listdir(folder)), FILES)
        return [folder.name for folder in folders]

    def snapshot(self, name):
        return pickle.loads((self.folder / name / FILES[0]).read_bytes())

    def recorded_steps(self, name):
        """The steps of `run_steps`, counted from 0, whose allocation is in the dump."""
        trace = self.snapshot(name)["device_traces"][0]
        return [event["size"] - 1000 for event in trace if event["action"] == "alloc"]

    def summary(self, name, device):
        devices = summarise(self.folder / name / FILES[0])["devices"]
        return next(entry for entry in devices if entry["device"] == device)

    def plot_maker(self, name):
        plot = (self.folder / name / FILES[1]).read_text()
        return "pytorch" if "MemoryViz.js" in plot else "whyoom" if "Whyoom" in plot else None


class Steps(ProfilerCase):
    def test_only_the_range_is_recorded(self):
        self.run_lines(
            """
            torch.cuda.memory._record_memory_history(stacks="python")
            run_steps(SnapshotProfiler("out", start_step=500, stop_step=503), 510)
            survive_oom()
            """
        )
        self.assertEqual(self.dumps(), ["oom_rank0", "step_503_rank0"])
        self.assertEqual(self.recorded_steps("out/step_503_rank0"), [500, 501, 502])
        self.assertEqual(self.recorded_steps("out/oom_rank0"), [])
        self.assertEqual(self.plot_maker("out/step_503_rank0"), "whyoom")

    def test_starting_at_once_by_hand_and_with_few_entries(self):
        self.run_lines(
            """
            quiet = {"enable_oom_observer": False}
            run_steps(SnapshotProfiler("zero", 0, 2, **quiet), 3)
            run_steps(SnapshotProfiler("none", stop_step=2, **quiet), 3)
            run_steps(SnapshotProfiler("few", 0, 9, max_entries=6, **quiet), 9)

            early = SnapshotProfiler("early", 2, 3, **quiet)
            early.start()
            run_steps(early, 3)

            paused = SnapshotProfiler("paused", 0, 3, **quiet)
            allocate(7)
            paused.stop()
            allocate(8)
            paused.start()
            run_steps(paused, 3)
            survive_oom()
            """
        )
        self.assertEqual(self.dumps("zero"), ["step_2_rank0"])
        self.assertEqual(self.recorded_steps("zero/step_2_rank0"), [0, 1])
        self.assertEqual(self.recorded_steps("none/step_2_rank0"), [0, 1])
        self.assertEqual(self.recorded_steps("few/step_9_rank0"), [7, 8])
        self.assertEqual(self.recorded_steps("early/step_3_rank0"), [0, 1, 2])
        self.assertEqual(self.recorded_steps("paused/step_3_rank0"), [0, 1, 2])

    def test_training_has_the_totals_of_memory_stats(self):
        done = self.run_lines(
            """
            profiler = SnapshotProfiler("out", 0, 2)
            os.chdir("/")
            trainer = Trainer("cuda:1")
            for _ in range(2):
                trainer.step()
                profiler.step()
            print([torch.cuda.max_memory_allocated(1), torch.cuda.memory_reserved(1)])
            """,
            RANK=3,
        )
        summary = self.summary("out/step_2_rank3", device=1)
        figures = [summary["peak_allocated_bytes"], summary["final_reserved_bytes"]]
        self.assertEqual(figures, reported(done))
        self.assertEqual(summarise(self.folder / "out/step_2_rank3" / FILES[0])["warnings"], [])

    def test_the_process_group_knows_the_rank_best(self):
        self.run_lines(
            """
            from torch.testing._internal.distributed.fake_pg import FakeStore
            torch.distributed.init_process_group("fake", rank=5, world_size=8, store=FakeStore())
            run_steps(SnapshotProfiler("out", 0, 1), 1)
            """,
            RANK=1,
        )
        self.assertEqual(self.dumps(), ["step_1_rank5"])

    def test_a_job_on_the_cpu_runs_on_and_is_told_why_nothing_is_written(self):
        done = self.run_lines(
            """
            profiler = SnapshotProfiler("out", 0, 1)
            Trainer().step()
            profiler.step()
            """,
            cuda=False,
        )
        self.assertIn("history of CUDA memory only", done.stderr)
        self.assertFalse((self.folder / "out").exists())


class Ooms(ProfilerCase):
    def test_every_device_is_observed_and_no_dump_is_overwritten(self):
        done = self.run_lines(
            """
            SnapshotProfiler("out")
            SnapshotProfiler("out")
            cuda = ctypes.CDLL("libcuda.so.1")
            initialised = cuda.standin_is_initialised()

            kept = allocate(5 << 20, "cuda:1")
            survive_oom("cuda:1")
            flags, active = ctypes.c_int(), ctypes.c_int()
            cuda.cuDevicePrimaryCtxGetState(0, ctypes.byref(flags), ctypes.byref(active))
            print([initialised, active.value])
            run_out_of_memory("cuda:0")
            """,
            status=1,
        )
        self.assertEqual(reported(done), [0, 0])
        self.assertRegex(done.stderr.splitlines()[-1], "OutOfMemoryError: CUDA out of memory")
        self.assertEqual(self.dumps(), ["oom_rank0", "oom_rank0_2"])
        first = self.summary("out/oom_rank0", device=1)
        self.assertEqual((first["ooms"], first["final_requested_bytes"]), (1, 5 * MIB))
        self.assertEqual(self.summary("out/oom_rank0_2", device=0)["ooms"], 1)
        self.assertIn(str(self.folder / "out/oom_rank0_2"), done.stderr)

    def test_an_oom_in_the_backward_thread_after_cuda_was_initialised(self):
        self.run_lines(
            """
            weight = torch.ones(4, device="cuda:1", requires_grad=True)
            SnapshotProfiler("out")
            weight.register_hook(lambda gradient: survive_oom("cuda:1"))
            weight.sum().backward()
            """
        )
        self.assertEqual(self.summary("out/oom_rank0", device=1)["ooms"], 1)

    def test_an_old_pytorch_gets_no_observer_but_its_fatal_oom_is_dumped(self):
        done = self.run_lines(
            """
            torch.__version__ = torch.torch_version.TorchVersion("2.3.1+cu121")
            SnapshotProfiler("out")
            survive_oom("cuda:1")
            run_out_of_memory("cuda:1")
            """,
            status=1,
        )
        self.assertIn("only an OOM that ends the job", done.stderr)
        self.assertRegex(done.stderr.splitlines()[-1], "OutOfMemoryError: CUDA out of memory")
        self.assertEqual(self.dumps(), ["oom_rank0"])
        self.assertEqual(self.summary("out/oom_rank0", device=1)["ooms"], 2)


class Failures(ProfilerCase):
    def test_pytorch_plots_when_the_command_is_absent_or_fails(self):
        broken = self.write_job("#!/bin/sh\necho out of order >&2\nexit 1\n", "whyoom")
        broken.chmod(0o755)
        done = self.run_lines(
            """
            run_steps(SnapshotProfiler("out", 0, 1), 1)
            os.environ["PATH"] = os.getcwd()
            survive_oom()
            """,
            PATH=self.folder / "empty",
        )
        self.assertEqual(self.dumps(), ["oom_rank0", "step_1_rank0"])
        self.assertEqual(self.plot_maker("out/step_1_rank0"), "pytorch")
        self.assertEqual(self.plot_maker("out/oom_rank0"), "pytorch")
        self.assertEqual(done.stderr.count("`whyoom export` failed: out of order"), 1)

    def test_a_failed_dump_is_logged_and_leaves_the_job_its_own_error(self):
        done = self.run_lines(
            """
            import resource
            run_steps(SnapshotProfiler("job.py/out", 0, 1), 2)
            SnapshotProfiler("full")
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
            run_out_of_memory()
            """,
            status=1,
        )
        self.assertRegex(done.stderr, "could not write the step_1 snapshot .*Not a directory")
        self.assertRegex(done.stderr, "could not write the oom snapshot .*Not a directory")
        self.assertRegex(done.stderr, "could not write the oom snapshot .*File too large")
        self.assertRegex(done.stderr.splitlines()[-1], "OutOfMemoryError: CUDA out of memory")
        self.assertEqual(self.dumps("full"), [])

    def test_another_allocator_backend_is_logged(self):
        done = self.run_lines(
            'run_steps(SnapshotProfiler("out", 0, 1), 2)',
            PYTORCH_CUDA_ALLOC_CONF="backend:cudaMallocAsync",
        )
        self.assertRegex(done.stderr, "could not write the step_1 snapshot .*cudaMallocAsync")
        self.assertFalse((self.folder / "out").exists())


if __name__ == "__main__":
    tap.main()

"""`whyoom run` and `python -m whyoom run` on jobs that know nothing of them."""

import os
import signal
from pathlib import Path

import tap
from harness import JOBS, MIB, PYTHON, reported
from recording_case import RUN, RecordingCase, said

RUN_MODULE = [PYTHON, "-m", "whyoom", "run"]
PATH_WITH_COMMAND = f"{Path(RUN[0]).parent}:{os.environ['PATH']}"

LEAKS_UNTIL_OOM = """
    import torch
    weight = torch.nn.Parameter(torch.ones(4, device="cuda"))
    kept = []
    while True:
        kept.append(torch.empty(100 << 20, device="cuda"))
        weight.sum().backward()
"""


class OneProcess(RecordingCase):
    def test_an_oom_is_explained(self):
        for name, launcher in (("command", RUN), ("module", RUN_MODULE)):
            with self.subTest(name):
                launcher = [*launcher, "-o", name, "--"]
                done = self.run_job(
                    LEAKS_UNTIL_OOM, launcher=launcher, status=1, PATH=PATH_WITH_COMMAND
                )
                line = self.line_of("kept.append")
                self.assertRegex(done.stderr, r"(?s)OutOfMemoryError.*a leak in kept \(job.py,")
                self.assertRegex(done.stderr, rf"is\s+from\s+job.py:{line}\s+<module>")
                self.assertIn(str(self.only_recording(name).path), said(done)[-1])

    def test_cuda_is_left_for_the_job_to_initialise(self):
        done = self.run_job(
            """
            import ctypes, os, time, torch, whyoom
            from probes import allocate, report

            driver = ctypes.CDLL("libcuda.so.1")
            with whyoom.annotate("setting up"):
                kept = allocate(1001, "cpu")
            time.sleep(0.3)
            was_initialised = driver.standin_is_initialised()
            # As CUDA_VISIBLE_DEVICES is by the real driver, this is read by the first CUDA call.
            os.environ["STANDIN_DEVICES"] = "3"
            allocate(1002, "cuda:2")
            os.chdir("/")
            report(
                was_initialised=was_initialised,
                path=whyoom.start(),
                same_path=whyoom.stop(),
                contexts=[torch._C._cuda_hasPrimaryContext(device) for device in range(3)],
            )
            raise SystemExit(5)
            """,
            launcher=[*RUN, "--cpu", "--"],
            status=5,
            PYTHONPATH=JOBS,
        )
        facts = reported(done)
        recording = self.only_recording()
        self.assertFalse(facts["was_initialised"])
        self.assertEqual(facts["contexts"], [False, False, True])
        self.assertEqual({facts["path"], facts["same_path"]}, {str(recording.path)})
        peaks = {name: device["peak_requested_bytes"] for name, device in recording.devices.items()}
        self.assertEqual(peaks, {"cpu": 1001, 2: 1002})

    def test_training_without_a_gpu(self):
        script = JOBS / "training.py"
        plain = self.run_job(script, cuda=False)
        recorded = self.run_job(script, cuda=False, launcher=[*RUN_MODULE, "--"])
        recording = self.only_recording()
        self.assertEqual(recorded.stdout, plain.stdout)
        self.assertEqual(recorded.stderr, f"{plain.stderr}whyoom: recorded {recording.path}\n")
        self.assertEqual(list(recording.devices), ["cpu"])
        self.assertEqual((recording.steps, recording.warnings), (3, []))

    def test_a_range_of_steps(self):
        job = self.write_lines("""
            trainer = Trainer()
            trainer.optimizer.register_step_post_hook(lambda *_: seen.append(totals()))
            seen = []
            trainer.train(6)
            report(totals=seen[3])
        """)
        done = self.run_job(job, launcher=[*RUN, "--start-step", "2", "--stop-step", "4", "--"])
        recording = self.only_recording()
        self.assertEqual(recording.steps, 2)
        self.assert_totals(recording, reported(done)["totals"])

    def test_killed_while_training(self):
        job = self.write_lines("""
            trainer = Trainer()
            trainer.train(5)
            kept = allocate(77 * MIB)
            threading.Timer(0.05, os.kill, [os.getpid(), 9]).start()
            trainer.train(1_000_000)
        """)
        done = self.run_job(job, launcher=[*RUN, "--"], status=-signal.SIGKILL)
        recording = self.only_recording()
        self.assertEqual(said(done), [f"recorded {recording.path}"])
        self.assertEqual(recording.warnings, ["ended_abruptly"])
        self.assertGreaterEqual(recording.steps, 5)
        self.assertIn(77 * MIB, recording.allocated_sizes())


class SeveralProcesses(RecordingCase):
    def peaks(self):
        """For each recording: its rank, its one device and that device's peak."""
        found = []
        for recording in self.recordings():
            ((name, device),) = recording.devices.items()
            self.assertEqual(recording.warnings, [])
            found.append((recording.path.name.split("-")[0], name, device["peak_requested_bytes"]))
        return sorted(found)

    def test_torchrun_with_data_workers(self):
        torchrun = [PYTHON, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
        rendezvous = ["--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0"]
        local = ["--local-addr", "127.0.0.1"]
        done = self.run_command([*RUN, "--", *torchrun, *rendezvous, *local, JOBS / "loading.py"])
        self.assertEqual(self.peaks(), [("rank0", 0, 1000), ("rank1", 1, 1001)])
        self.assertEqual(len(said(done)), 2)

    def test_spawned_and_forked_ranks(self):
        self.run_job(
            """
            import os, torch

            def work(index, rank):
                os.environ["RANK"] = str(rank)
                torch.empty(1000 + rank, dtype=torch.uint8, device=f"cuda:{rank}")

            if __name__ == "__main__":
                torch.multiprocessing.spawn(work, [0])
                torch.multiprocessing.start_processes(work, [1], start_method="fork")
            """,
            launcher=[*RUN_MODULE, "--"],
        )
        self.assertEqual(self.peaks(), [("rank0", 0, 1000), ("rank1", 1, 1001)])

    def test_a_process_group_that_is_made_after_the_first_allocation(self):
        """Rank 0 catches an OOM, and is ended when rank 1 dies of one."""
        done = self.run_job(
            """
            import time, torch
            from probes import allocate, run_out_of_memory, survive_oom

            def work(rank):
                kept = allocate(1000 + rank, f"cuda:{rank}")
                survive_oom(rank)
                store = torch.distributed.FileStore("store", 2)
                torch.distributed.init_process_group("gloo", store=store, rank=rank, world_size=2)
                torch.distributed.barrier()
                if rank == 1:
                    run_out_of_memory(rank)
                time.sleep(300)

            if __name__ == "__main__":
                torch.multiprocessing.spawn(work, nprocs=2)
            """,
            launcher=[*RUN, "--"],
            status=1,
            GLOO_SOCKET_IFNAME="lo",
        )
        first, second = self.recordings()
        self.assertEqual((first.path.name[:6], list(first.devices)), ("rank0-", [0]))
        self.assertEqual((second.path.name[:6], list(second.devices)), ("rank1-", [1]))
        self.assertRegex(done.stderr, r"\nGPU 1: Out of memory")
        self.assertNotRegex(done.stderr, r"\nGPU 0: ")

    def test_a_child_that_imports_pytorch_after_the_fork(self):
        self.run_job(
            """
            import multiprocessing

            def work():
                import torch
                torch.empty(1000, dtype=torch.uint8)

            multiprocessing.get_context("fork").Process(target=work).start()
            """,
            launcher=[*RUN, "--"],
            cuda=False,
        )
        self.assertEqual(self.peaks(), [("rank0", "cpu", 1000)])


if __name__ == "__main__":
    tap.main()

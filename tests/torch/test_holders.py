"""The searches for holders that a recording makes, and what `whyoom` says of them."""

import json
import os
import signal
import subprocess
import textwrap
import time

from attaching import ALLOW_TRACING, require_tracing
from command import whyoom
from harness import MIB, PYTHON, job_environment, reported
from recording_case import PRELUDE, Recording, RecordingCase, said, succeed
from tap import main

# Gives the job a device of about a GiB.
BEGINNING = """
whyoom.start(OPTIONS)
if torch.cuda.is_available():
    capacity = torch.cuda.mem_get_info()[1]
    torch.cuda.set_per_process_memory_fraction(1024 * MIB / capacity)
"""


class HolderCase(RecordingCase):
    def record(self, lines, status=0, options=""):
        job = BEGINNING.replace("OPTIONS", options) + textwrap.dedent(lines)
        done = self.run_lines(job, status)
        self.assertEqual([line for line in said(done) if "holders" in line], [])
        return self.only_recording()

    def assert_first(self, recording, path, kind):
        first = recording.explanation["holders"][0]
        self.assertEqual((first["path"], first["kind"]), (path, kind))
        return first

    def exemptions(self, recording):
        return [
            each["rule"] for each in recording.explanation["devices"][0]["leak_exemption_rules"]
        ]


class AtAnOom(HolderCase):
    def test_a_growing_local_is_named_before_the_stack_unwinds(self):
        recording = self.record(
            """
            def train():
                trainer, outputs = Trainer(), []
                while True:
                    trainer.step()
                    outputs.append(allocate(40 * MIB))
            train()
            """,
            status=1,
        )
        first = self.assert_first(recording, "outputs", "container")
        self.assertEqual((first["scope"], first["function"]), ("local", "train"))
        self.assertEqual(first["bytes_per_step"], 40 * MIB)
        self.assertEqual(first["retained_bytes"], first["count"] * 40 * MIB)
        self.assertEqual(first["search"], "oom")
        (oom,) = recording.explanation["ooms"]
        self.assertIn("a leak in outputs (train, job.py:", oom["headline"])
        self.assertIn("outputs (train, job.py:", oom["advice"][0])
        (leak,) = recording.explanation["leaks"]
        self.assertEqual(leak["holder"], "outputs")
        self.assertIn("leaks 40 MiB per step into outputs", leak["headline"])

    def test_garbage_is_not_called_a_working_set(self):
        recording = self.record(
            """
            import gc
            class Fold:
                def __init__(self):
                    self.weights = allocate(300 * MIB)
                    self.callbacks = [self]
            gc.disable()
            while True:
                Fold()
            """,
            status=1,
        )
        first = self.assert_first(recording, "Fold.callbacks[*] -> Fold", "garbage")
        self.assertEqual(first["retained_bytes"], 900 * MIB)
        (oom,) = recording.explanation["ooms"]
        self.assertIn("garbage in the cycle Fold.callbacks[*] -> Fold", oom["headline"])
        self.assertIn("gc.collect()", oom["advice"][0])
        self.assertNotIn("no_grad", " ".join(oom["advice"]))

    def test_a_retry_inside_except_is_blamed_on_the_exception(self):
        recording = self.record(
            """
            def attempt(count):
                parts = []
                for _ in range(count):
                    parts.append(allocate(100 * MIB))
            try:
                attempt(20)
            except torch.cuda.OutOfMemoryError:
                attempt(5)
            """,
            status=1,
        )
        first = recording.explanation["holders"][0]
        self.assertEqual((first["kind"], first["scope"]), ("exception", "handled"))
        self.assertIn("Leave the except block", recording.explanation["ooms"][-1]["advice"][0])

    def test_graphs_that_pile_up_are_a_mistake_but_one_is_the_step(self):
        job = """
            model = torch.nn.Sequential(torch.nn.Linear(1024, 1024), torch.nn.Tanh()).cuda()
            total = 0
            for _ in range(PASSES):
                total = total + model(torch.ones(ROWS, 1024, device="cuda")).sum()
            allocate(700 * MIB)
            """
        recording = self.record(job.replace("PASSES", "6").replace("ROWS", "10_000"), status=1)
        self.assert_first(recording, "total", "graph")
        self.assertIn(".detach()", recording.explanation["ooms"][0]["advice"][0])
        recording.path.unlink()

        recording = self.record(job.replace("PASSES", "1").replace("ROWS", "60_000"), status=1)
        (oom,) = recording.explanation["ooms"]
        self.assertIn("the working set is too large", oom["headline"])
        self.assertNotIn(".detach()", " ".join(oom["advice"]))

    def test_an_old_checkpoint_comes_before_the_larger_model(self):
        recording = self.record(
            """
            model = torch.nn.Linear(8192, 16384, device="cuda")
            saved = [allocate(200 * MIB), allocate(100 * MIB)]
            model(torch.ones(5000, 8192, device="cuda"))
            """,
            status=1,
        )
        self.assert_first(recording, "saved", "container")
        self.assertIn("model", [each["kind"] for each in recording.explanation["holders"]])
        self.assertIn("frees 300 MiB", recording.explanation["ooms"][0]["advice"][0])

    def test_hundreds_of_caught_ooms_make_few_searches(self):
        done = self.run_lines(
            """
            from whyoom import _holder_search, _holder_watch
            now, costs, search = [0.0], [], _holder_search.search
            def search_for_a_second(*arguments):
                now[0] += 1
                costs.append(1)
                return search(*arguments)
            _holder_search.search = search_for_a_second
            _holder_watch.time = type("Clock", (), {"monotonic": lambda: now[0]})
            whyoom.start()
            kept = allocate(MIB)
            for _ in range(500):
                survive_oom()
                now[0] += 1
            report(cost=sum(costs), duration=now[0])
            """
        )
        figures = reported(done)
        self.assertGreater(figures["cost"], 1)
        self.assertLessEqual(figures["cost"], figures["duration"] / 100)


class SettlingLeaks(HolderCase):
    QUEUE = """
        import collections
        trainer, recent = Trainer(), collections.deque(maxlen=BOUND)
        for _ in range(20):
            trainer.step()
            recent.append(allocate(4 * MIB))
        whyoom.holders()
        """

    def test_a_bounded_queue_that_will_fit_is_no_leak(self):
        recording = self.record(self.QUEUE.replace("BOUND", "50"))
        self.assertEqual(recording.explanation["leaks"], [])
        self.assertEqual(self.exemptions(recording), ["bounded_holder"])

    def test_one_that_will_not_fit_is(self):
        recording = self.record(self.QUEUE.replace("BOUND", "1_000_000"))
        (leak,) = recording.explanation["leaks"]
        self.assertIn("may grow to 1,000,000 items", leak["details"][-1])

    PREDICTING = """
        model = torch.nn.Linear(512, 512).cuda()
        @torch.no_grad()
        def predict():
            outputs = []
            for batch in range(30):
                outputs.append(model(torch.ones(512, 512, device="cuda")))
                if batch == 20:
                    whyoom.holders()
            return outputs
        """

    def test_a_result_that_was_returned_is_no_leak(self):
        recording = self.record(self.PREDICTING + "results = predict(); whyoom.stop()")
        self.assertEqual(recording.explanation["leaks"], [])
        self.assertEqual(self.exemptions(recording), ["returned_to_caller"])

    def test_results_that_the_caller_piles_up_are(self):
        lines = "history = [predict() for _ in range(3)]; whyoom.stop()"
        recording = self.record(self.PREDICTING + lines)
        (leak,) = recording.explanation["leaks"]
        self.assertRegex(leak["holder"], "^history")


class Options(HolderCase):
    LEAKING = """
        trainer, losses = Trainer(), []
        for _ in range(20):
            trainer.step()
            losses.append(allocate(4096))
        """

    def test_no_holders_makes_no_search(self):
        recording = self.record(self.LEAKING, options="holders=False")
        self.assertEqual(recording.explanation["holders"], [])
        self.assertIsNone(recording.explanation["leaks"][0]["holder"])
        done = whyoom("holders", recording.path)
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertIn("--no-holders", done.stderr)

    def test_holders_outlast_thinning(self):
        lines = """
            early = [allocate(3 * MIB) for _ in range(5)]
            survive_oom()
            del early
            for _ in range(60_000):
                allocate(512)
            """
        recording = self.record(lines, options="max_size='1MiB'")
        self.assertIn("thinned", " ".join(recording.warnings))
        self.assertEqual(self.assert_first(recording, "early", "container")["count"], 5)


class RunningJobs(HolderCase):
    TRAINING = """
        import time
        trainer, outputs = Trainer(), []
        print("ready", flush=True)
        while True:
            trainer.step()
            outputs.append(allocate(4096))
            time.sleep(0.02)
        """
    WAITING = """
        outputs = [allocate(MIB) for _ in range(7)]
        print("ready", flush=True)
        input()
        """

    def start(self, beginning, lines):
        script = self.write_job(ALLOW_TRACING + PRELUDE + beginning + textwrap.dedent(lines))
        job = subprocess.Popen(
            [PYTHON, script],
            cwd=self.folder,
            env=job_environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.addCleanup(job.communicate)
        self.addCleanup(job.kill)
        self.assertEqual(job.stdout.readline(), "ready\n")
        return job

    def ask(self, operand):
        return json.loads(succeed("holders", "--json", "--timeout=200", str(operand)))["holders"]

    def find_outputs(self, holders):
        (holder,) = (each for each in holders if each["path"] == "outputs")
        return holder

    def test_a_killed_job_has_its_holder_in_the_file(self):
        job = self.start("whyoom.start()\n", self.TRAINING)
        (path,) = self.folder.glob("*.whyoom")
        deadline = time.monotonic() + 200
        while not Recording(path).explanation["holders"] and time.monotonic() < deadline:
            time.sleep(0.2)
        os.kill(job.pid, signal.SIGKILL)
        job.wait()
        first = self.assert_first(Recording(path), "outputs", "container")
        self.assertEqual((first["search"], first["bytes_per_step"]), ("growth", 4096))

    def test_a_job_answers_while_its_main_thread_waits(self):
        job = self.start("whyoom.start()\n", self.WAITING)
        for operand in (job.pid, *self.folder.glob("*.whyoom")):
            holder = self.find_outputs(self.ask(operand))
            self.assertEqual((holder["retained_bytes"], holder["search"]), (7 * MIB, "request"))

    def test_a_job_without_searches_says_so_at_once(self):
        job = self.start("whyoom.start(holders=False)\n", self.WAITING)
        done = whyoom("holders", "--timeout=200", str(job.pid))
        self.assertEqual(done.returncode, 1)
        self.assertIn("does not search for holders", done.stderr)

    def test_an_unrecorded_job_answers_and_is_left_unrecorded(self):
        require_tracing(self)
        job = self.start("", self.TRAINING)
        for _ in range(2):
            holder = self.find_outputs(self.ask(job.pid))
            self.assertEqual(holder["retained_bytes"], 4096 * holder["count"])
        jobs = json.loads(succeed("jobs", "--json"))["jobs"]
        (listed,) = (each for each in jobs if each["pid"] == job.pid)
        self.assertIsNone(listed["recording"])


if __name__ == "__main__":
    main()

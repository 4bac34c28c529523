"""The stacks that the library reads from CPython's frames equal those that Python reports."""

import json
from pathlib import Path

from harness import PACKAGE, PYTHONS, CaptureTest
from recording import ALLOC, Recording
from tap import main

STACKS_JOB = Path(__file__).absolute().with_name("stacks_job.py")
MAX_DEPTH = 512


def encode(frames):
    return [
        (file.encode("utf-8", "surrogateescape"), function.encode(), -1 if line is None else line)
        for file, function, line in frames[:MAX_DEPTH]
    ]


class Stacks(CaptureTest):
    def compare(self, python, case, n_least):
        command = [python, STACKS_JOB, case, self.folder]
        done = self.run_command(command, PYTHONPATH=str(PACKAGE.parent))
        self.assertEqual(done.stderr, "")
        path, expected = json.loads(done.stdout)
        recording = Recording(Path(path))
        stacks = {event.address: event.stack for event in recording.events if event.type == ALLOC}
        self.assertGreaterEqual(len(stacks), n_least)
        self.assertEqual(len(stacks), len(expected))
        for address, frames in expected:
            self.assertEqual(recording.frames(stacks[address]), encode(frames))

    def check(self, case, n_least):
        for python in PYTHONS:
            with self.subTest(python):
                self.compare(python, case, n_least)

    def test_calls(self):
        self.check("calls", 1600)

    def test_threads(self):
        self.check("threads", 600)

    def test_generators(self):
        self.check("generators", 350)

    def test_coroutines(self):
        self.check("coroutines", 42)

    def test_finalizers_in_the_collector(self):
        self.check("collection", 300)

    def test_code_at_a_reused_address(self):
        self.check("reused_code", 150)

    def test_names_beyond_ascii(self):
        self.check("names", 5)

    def test_deep_recursion(self):
        self.check("recursion", 4)

    def test_under_a_tracer(self):
        self.check("tracing", 350)

    def test_a_frames_first_local_is_found(self):
        self.check("first_local", 1)


if __name__ == "__main__":
    main()

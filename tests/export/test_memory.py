"""An export that memory is too short for is refused, and leaves nothing behind."""

import os
import random
import resource
from pathlib import Path

import tap
from command import whyoom
from exporting import ExportCase, frame, snapshot_of
from pickles import MIB

IS_SANITIZED = b"__asan_init" in Path(os.environ["WHYOOM_CLI"]).read_bytes()
FRAMES = [frame(f"function{i}", "model.py", i) for i in range(1000)]


def distinct_stacks(count, depth):
    """They share next to nothing, so a flame graph has a node for each frame of each."""
    generator = random.Random(1)
    return snapshot_of([generator.choices(FRAMES, k=depth) for _ in range(count)])


def limit_address_space(mebibytes):
    return lambda: resource.setrlimit(resource.RLIMIT_AS, (mebibytes * MIB,) * 2)


def lowest_limit_to_start():
    """The mebibytes that the program's libraries take, and some for its threads' stacks."""
    mebibytes = 48
    while whyoom("--version", preexec_fn=limit_address_space(mebibytes)).returncode == 127:
        mebibytes += 16
    return mebibytes + 16


class ShortOfMemory(ExportCase):
    def setUp(self):
        if IS_SANITIZED:
            self.skipTest("a sanitizer reserves terabytes of address space")
        super().setUp()

    def assert_refused_until_it_fits(self, *arguments):
        """Raises the limit until the export works, and then a little more."""
        n_refusals = n_successes = 0
        for mebibytes in range(lowest_limit_to_start(), 1024, 16):
            done = whyoom(*arguments, cwd=self.folder, preexec_fn=limit_address_space(mebibytes))
            self.assertEqual(list(self.folder.glob(".whyoom-*")), [])
            if done.returncode == 0:
                n_successes += 1
            else:
                self.assertEqual(done.returncode, 1, f"{mebibytes} MiB: {done.stderr}")
                self.assertIn("not enough free memory", done.stderr)
                n_refusals += 1
            if n_successes == 3:
                break
        self.assertEqual(n_successes, 3)
        self.assertGreater(n_refusals, 0)

    def test_pictures_of_a_small_file(self):
        source = self.save(distinct_stacks(10, 10))
        for output in (["x.svg"], ["x.png", "--view=segments"], ["x.png", "--size=3000x2000"]):
            with self.subTest(output):
                self.assert_refused_until_it_fits("export", source, "-o", *output)

    def test_flame_graphs(self):
        source = self.save(distinct_stacks(2000, 200))
        self.assert_refused_until_it_fits("export", source, "-o", "x.svg", "--view=flame")
        self.assert_refused_until_it_fits("memory", source)

    def test_reports_and_copies(self):
        source = self.save(distinct_stacks(3000, 300))
        for output in (["x.html"], ["x.html", "--redact"], ["x.pickle", "--redact"]):
            with self.subTest(output):
                self.assert_refused_until_it_fits("export", source, "-o", *output)


if __name__ == "__main__":
    tap.main()

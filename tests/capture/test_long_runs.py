"""The analysis and the commands on recordings that are thinned, or of the CPU."""

import pickle
import re
import xml.etree.ElementTree as ElementTree

from command import whyoom
from harness import JOB, MIB, CaptureTest
from tap import main

FIGURES = [
    f"{when}_{what}_bytes"
    for when in ("peak", "final")
    for what in ("requested", "allocated", "reserved")
]
PEAK = "peak_allocated_bytes"
HABIT_LINE = 30


class Leaks(CaptureTest):
    def leaks(self, *arguments, **options):
        report = self.ask("explain", self.record(*arguments, **options))
        self.assertEqual({warning["code"] for warning in report["warnings"]}, {"history_thinned"})
        return report["leaks"]

    def assert_leak(self, leaks, bytes_per_step, leaked_bytes):
        found = [(leak["line"], leak["bytes_per_step"], leak["leaked_bytes"]) for leak in leaks]
        self.assertEqual(found, [(HABIT_LINE, bytes_per_step, leaked_bytes)])

    def assert_healthy(self, habit):
        # These end at different points of the habit's cycle.
        for steps, max_size in [(20000, MIB), (23900, MIB), (27500, 2 * MIB)]:
            with self.subTest(steps=steps):
                self.assertEqual(self.leaks(habit, steps, max_size), [])

    def test_one_block_in_fifty_steps_for_hours(self):
        leaks = self.leaks("leak", 200_000)
        self.assert_leak(leaks, 100, 4000 * 5000)
        self.assertGreater(leaks[0]["steps_observed"], 199_000)

    def test_on_the_cpu(self):
        self.assert_leak(self.leaks("leak", 20000, devices=["cpu"]), 100, 400 * 5000)

    def test_on_one_of_two_devices(self):
        leaks = self.leaks("leak", 10000, devices=["1", "0"])
        self.assert_leak(leaks, 100, 200 * 5000)
        self.assertEqual(leaks[0]["device"], 1)

    def test_on_a_line_with_healthy_blocks_of_varying_size(self):
        self.assert_leak(self.leaks("shared-leak", 20000), 100, 400 * 5000)

    def test_from_the_middle_of_the_run(self):
        self.assert_leak(self.leaks("late-leak", 20000), 100, 199 * 5000)

    def test_a_queue_that_falls_behind(self):
        (leak,) = self.leaks("backlog", 20000, 2 * MIB)
        self.assertEqual(leak["line"], HABIT_LINE)
        self.assertAlmostEqual(leak["bytes_per_step"], 50, delta=5)

    def test_as_the_cause_of_an_oom(self):
        report = self.ask("explain", self.record("oom", 20000))
        self.assertEqual([oom["cause"] for oom in report["ooms"]], ["leak"])
        self.assert_leak(report["leaks"], 10000, 400 * 500_000)

    def test_none_in_a_steady_run(self):
        self.assertEqual(self.leaks("healthy", 20000), [])

    def test_none_with_varying_batches(self):
        self.assert_healthy("varying")

    def test_none_in_a_long_queue(self):
        self.assert_healthy("queue")

    def test_none_in_a_cache_that_evicts_at_random(self):
        self.assert_healthy("cache")

    def test_none_in_a_list_that_each_epoch_clears(self):
        self.assert_healthy("epochs")


class Commands:
    """Each command says of a thinned recording what it says of the whole one."""

    def setUp(self):
        super().setUp()
        self.thinned = self.record("shared-leak", 2000, devices=[self.device])
        self.whole = self.record("shared-leak", 2000, 64 * MIB, devices=[self.device])

    def figures(self, path):
        (device,) = self.ask("summary", path)["devices"]
        return {name: device[name] for name in FIGURES}

    def assert_same(self, question):
        self.assertEqual(question(self.thinned), question(self.whole))

    def test_summary(self):
        self.assertEqual(self.warnings(self.thinned), ["history_thinned"])
        self.assertEqual(self.warnings(self.whole), [])
        self.assert_same(self.figures)

    def test_steps_and_roles(self):
        def describe(path):
            (device,) = self.ask("explain", path)["devices"]
            self.assertGreater(device["peak"]["roles"]["activations"], 0)
            return device["steps"], device["peak"]["roles"], device["peak"]["top"]

        self.assert_same(describe)

    def test_top(self):
        self.assert_same(lambda path: self.output("top", "--csv", "--at=peak", path))
        self.assert_same(lambda path: self.output("top", "--csv", "--at=end", path))

    def test_diff(self):
        healthy = self.record("varying", 2000, devices=[self.device])
        self.assert_same(lambda path: self.ask("diff", "--at=end", healthy, path)["groups"])
        sites = self.ask("diff", "--at=end", healthy, self.thinned)["groups"]
        self.assertEqual([site["line"] for site in sites if site["delta_bytes"]], [HABIT_LINE])

    def test_a_step_that_was_thinned_away(self):
        refusal = whyoom("top", "--at=step:3", self.thinned).stderr
        first = re.search(r"did not keep the end of step 3; it has steps (\d+) to", refusal)[1]
        self.assert_same(lambda path: self.output("top", "--csv", f"--at=step:{first}", path))

    def test_pictures(self):
        picture = self.folder / "picture"
        for view in ("trace", "segments", "cache", "flame"):
            export = ["export", self.thinned, "-o", picture, "--view", view, "--size=600x400"]
            self.output(*export, "--format=png")
            self.assertTrue(picture.read_bytes().startswith(b"\x89PNG"))
            self.output(*export, "--format=svg")
            self.assertGreater(len(list(ElementTree.parse(picture).iter())), 20)

    def test_reports(self):
        page = self.folder / "page.html"
        for command in ("export", "trace_plot", "segment_plot"):
            self.output(command, self.thinned, "-o", page)
            self.assertIn("train.py:30 main leaks 100", page.read_text())
            page.unlink()

    def test_pickle(self):
        copy = self.folder / "copy.pickle"
        self.output("export", self.thinned, "-o", copy)
        self.assertIn("segments", pickle.loads(copy.read_bytes()))
        self.assertEqual(self.warnings(copy), [])
        # A pickle has no place for the block size of what was freed.
        found, expected = self.figures(copy), self.figures(self.thinned)
        self.assertAlmostEqual(found.pop(PEAK) / expected.pop(PEAK), 1, delta=0.01)
        self.assertEqual(found, expected)

    def test_aliases(self):
        self.assert_same(lambda path: self.output("stats", path))
        self.assertIn("total_allocated: 15.3MiB", self.output("stats", self.thinned))
        self.assertIn("MiB", self.output("trace", self.thinned))
        graph = self.folder / "graph.svg"
        short = self.record("healthy", 1, devices=[self.device])
        for command in (["segments"], ["memory"], ["compare", short]):
            self.output(*command, self.thinned, "-o", graph)
            self.assertIn("train.py", graph.read_text())
            graph.unlink()


class OfGpu(Commands, CaptureTest):
    device = "0"


class OfCpu(Commands, CaptureTest):
    device = "cpu"


class Ranks(CaptureTest):
    def test_a_folder_lists_the_failed_rank_first(self):
        for rank, habit in [(10, "healthy"), (2, "oom"), (0, "healthy")]:
            self.run_command([JOB, habit, "run", "2000", str(MIB), "0"], RANK=str(rank))
        ranks = self.ask("summary", self.folder / "run")["ranks"]
        self.assertEqual([rank["rank"] for rank in ranks], [2, 0, 10])
        self.assertIn("Rank 2", self.output("explain", self.folder / "run"))


if __name__ == "__main__":
    main()

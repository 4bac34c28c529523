"""What SnapshotProfiler and check_profiler decide before they need PyTorch."""

import inspect
import itertools
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from types import SimpleNamespace

import tap
import whyoom

PROFILER_OPTIONS = ("record_shapes", "profile_memory", "with_stack")


class Package(unittest.TestCase):
    def test_importing_it_does_not_import_torch(self):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "torch.py").write_text("raise SystemExit('torch was imported')")
            done = subprocess.run([sys.executable, "-c", "import whyoom"], cwd=folder)
        self.assertEqual(done.returncode, 0)


class SnapshotProfilerArguments(unittest.TestCase):
    def assert_names(self, expected, kind=ValueError, **arguments):
        with self.assertRaises(kind) as caught:
            whyoom.SnapshotProfiler("unused", **arguments)
        parameters = inspect.signature(whyoom.SnapshotProfiler).parameters
        self.assertEqual([name for name in parameters if name in str(caught.exception)], expected)

    def test_negative_start(self):
        self.assert_names(["start_step"], start_step=-1, stop_step=5)

    def test_start_without_stop(self):
        self.assert_names(["start_step", "stop_step"], start_step=0)
        self.assert_names(["start_step", "stop_step"], start_step=3)

    def test_start_not_before_stop(self):
        self.assert_names(["start_step", "stop_step"], start_step=5, stop_step=5)
        self.assert_names(["start_step", "stop_step"], start_step=6, stop_step=5)

    def test_stop_not_positive(self):
        self.assert_names(["stop_step"], stop_step=0)
        self.assert_names(["stop_step"], start_step=0, stop_step=-2)

    def test_max_entries_not_positive(self):
        self.assert_names(["max_entries"], max_entries=0)
        self.assert_names(["max_entries"], max_entries=-1)

    def test_nothing_enabled(self):
        self.assert_names(["stop_step", "enable_oom_observer"], enable_oom_observer=False)

    def test_counts_are_whole_numbers(self):
        self.assert_names(["start_step"], TypeError, start_step=1.5, stop_step=3)
        self.assert_names(["stop_step"], TypeError, stop_step="3")
        self.assert_names(["max_entries"], TypeError, max_entries=True)

    def test_defaults(self):
        parameters = inspect.signature(whyoom.SnapshotProfiler).parameters
        defaults = [parameter.default for parameter in parameters.values()]
        self.assertEqual(defaults[1:], [None, None, 100000, True])

    def test_is_no_context_manager(self):
        profiler = whyoom.SnapshotProfiler("unused", 1, 2, enable_oom_observer=False)
        with self.assertRaises((TypeError, AttributeError)), profiler:
            pass


class ProfilerOptions(unittest.TestCase):
    def test_exactly_the_missing_options_are_named(self):
        functions = (
            whyoom.check_profiler,
            lambda profiler: whyoom.save_profile(profiler, "unused"),
        )
        for values, function in itertools.product(itertools.product((0, 1), repeat=3), functions):
            options = dict(zip(PROFILER_OPTIONS, values, strict=True))
            missing = [name for name, value in options.items() if not value]
            if missing:
                with self.assertRaises(ValueError) as caught:
                    function(SimpleNamespace(**options))
                named = re.findall("|".join(PROFILER_OPTIONS), str(caught.exception))
                self.assertEqual(named, missing)

    def test_a_complete_profiler_passes_but_cannot_be_saved_before_it_has_run(self):
        profiler = SimpleNamespace(**dict.fromkeys(PROFILER_OPTIONS, True), profiler=None)
        whyoom.check_profiler(profiler)
        with self.assertRaisesRegex(RuntimeError, "no finished run"):
            whyoom.save_profile(profiler, "unused")


if __name__ == "__main__":
    tap.main()

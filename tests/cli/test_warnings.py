"""Each warning comes when it should, alone, and says how to record a better snapshot."""

import pickle
import unittest

import tap
from command import FIXTURES, summarise, whyoom
from pickles import BASE, event
from plain import plain


class Warnings(unittest.TestCase):
    def assert_warns(self, source, code, advice):
        warnings = summarise(source)["warnings"]
        self.assertEqual([warning["code"] for warning in warnings], [code])
        self.assertIn(advice, warnings[0]["message"])

    def test_complete_recording_has_none(self):
        self.assertEqual(summarise(FIXTURES / "train_python.pickle")["warnings"], [])

    def test_no_trace(self):
        self.assert_warns(plain()["segments"], "no_trace", "_record_memory_history")

    def test_empty_snapshot(self):
        for snapshot in ([], {"segments": [], "device_traces": [[]]}):
            with self.subTest(snapshot):
                self.assert_warns(snapshot, "no_trace", "_record_memory_history")

    def test_starts_mid_run(self):
        for name in ("late_start.pickle", "ring_wrapped.pickle"):
            with self.subTest(name):
                self.assert_warns(FIXTURES / name, "starts_mid_run", "max_entries")

    def test_no_stacks(self):
        snapshot = plain()
        for each in snapshot["device_traces"][0] + snapshot["segments"][0]["blocks"]:
            each["frames"] = []
        self.assert_warns(snapshot, "no_stacks", "stacks=")

    def test_trace_mismatch(self):
        contradictions = [
            event("alloc", BASE + 4096, 8),
            event("alloc", BASE, 100),
            event("segment_alloc", 2 * BASE, 4096),
        ]
        for contradiction in contradictions:
            with self.subTest(contradiction):
                snapshot = plain()
                snapshot["device_traces"][0].append(contradiction)
                self.assert_warns(snapshot, "trace_mismatch", "skip_actions")

    def test_no_free_completed(self):
        snapshot = plain()
        del snapshot["device_traces"][0][4]
        self.assert_warns(snapshot, "no_free_completed", "skip_actions")

    def test_text_shows_them_and_still_succeeds(self):
        done = whyoom("summary", "-", stdin=pickle.dumps(plain()["segments"]))
        self.assertEqual(done.returncode, 0)
        self.assertIn("Warning: GPU 0 has no trace", done.stdout)


if __name__ == "__main__":
    tap.main()

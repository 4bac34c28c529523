"""A dump that was cut off opens as far as it goes, and says which figures cannot be trusted."""

import json
import pickle

import tap
from command import FIXTURES, summarise, whyoom
from pickles import BASE
from profiles import memory, trace
from refusal import Case
from wrappers import WRAPPERS

DATA = (FIXTURES / "oom_leak.pickle").read_bytes()
FINALS = ["final_requested_bytes", "final_allocated_bytes", "final_reserved_bytes"]
PEAKS = ["peak_requested_bytes", "peak_allocated_bytes", "peak_reserved_bytes"]


class Truncated(Case):
    def open_cut(self, data, phrase):
        summary = summarise(data)
        (warning,) = [each for each in summary["warnings"] if each["code"] != "no_stacks"]
        self.assertEqual(warning["code"], "truncated")
        self.assertIn(phrase, warning["message"])
        return summary["devices"]

    def assert_cut_in_trace(self, data):
        (whole,) = summarise(DATA)["devices"]
        (part,) = self.open_cut(data, "The final figures hold")
        self.assertEqual([part[key] for key in FINALS], [whole[key] for key in FINALS])
        self.assertTrue(whole["events"] / 10 < part["events"] < whole["events"])
        self.assertTrue(part["peak_allocated_is_estimate"])
        for peak, final in zip(PEAKS, FINALS, strict=True):
            self.assertTrue(whole[final] <= part[peak] <= whole[peak])

    def test_in_the_trace(self):
        self.assert_cut_in_trace(DATA[: len(DATA) // 2])

    def test_as_json(self):
        data = json.dumps(pickle.loads(DATA)).encode()
        self.assert_cut_in_trace(data[: len(data) // 2])

    def test_in_every_wrapper(self):
        for name, wrap in WRAPPERS.items():
            with self.subTest(name):
                data = wrap(DATA)
                # The first of bzip2's two blocks must be whole.
                self.assert_cut_in_trace(data[: len(data) * 9 // 10])

    def test_in_the_segments(self):
        (whole,) = summarise(DATA)["devices"]
        (part,) = self.open_cut(DATA[: DATA.index(b"device_traces") // 2], "too low")
        self.assertTrue(0 < part["final_reserved_bytes"] < whole["final_reserved_bytes"])

    def test_after_the_trace(self):
        devices = self.open_cut(DATA[:-1], "trace and final state are whole")
        self.assertEqual(devices, summarise(DATA)["devices"])

    def test_earlier_devices_are_whole(self):
        data = (FIXTURES / "two_devices.pickle").read_bytes()
        first, second = self.open_cut(data[: data.index(b"allocator_settings") - 2000], "hold")
        self.assertEqual(first, summarise(data)["devices"][0])
        self.assertTrue(second["peak_allocated_is_estimate"])

    def test_profiler_trace(self):
        data = json.dumps(trace([memory(i, 512, BASE + 512 * i) for i in range(100)])).encode()
        summary = summarise(data[: data.index(b'"ts": 60')])
        self.assertEqual(summary["devices"][0]["final_allocated_bytes"], 60 * 512)
        self.assertIn("the final figures are those at the cut", summary["warnings"][0]["message"])

    def test_explain_does_not_give_the_all_clear(self):
        done = whyoom("explain", "-", stdin=DATA[: len(DATA) // 2])
        self.assertIn("The file was cut off", done.stdout)

    def test_too_little_to_open(self):
        for name, wrap in WRAPPERS.items():
            with self.subTest(name):
                self.assert_refused(wrap(DATA)[: 600 if name == "tar" else 200], "ends too early")


if __name__ == "__main__":
    tap.main()

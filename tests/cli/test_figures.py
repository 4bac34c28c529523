"""`whyoom summary` against PyTorch's own figures, and against a plain reference in Python."""

import json
import random
import runpy
import unittest

import tap
from command import FIXTURES, SHARED, summarise, whyoom
from pickles import BASE, MIB, WRITERS, block, event, segment
from recordings import ALLOC, FREE, record, recording

TRUTH = json.loads((FIXTURES / "truth.json").read_text(encoding="utf-8"))
ACTIONS = ["alloc", "alloc", "free_requested", "free_completed", "free", "oom", "snapshot", "new"]
ACTIONS += ["segment_alloc", "segment_free", "segment_map", "segment_unmap"]
SIZES = [0, 1, 512, 70_000, MIB, 3 * MIB + 1, 2**33]


def assert_devices(case, summary, expected_devices):
    devices = [device for device in summary["devices"] if device["kind"] == "gpu"]
    case.assertEqual(len(devices), len(expected_devices))
    for device, expected in zip(devices, expected_devices, strict=True):
        case.assertEqual({key: device[key] for key in expected}, expected)


class Recorded(unittest.TestCase):
    def test_figures_equal_pytorchs(self):
        self.assertEqual(set(TRUTH), {path.name for path in FIXTURES.glob("*.pickle")})
        for name, truth in TRUTH.items():
            with self.subTest(name):
                summary = summarise(FIXTURES / name)
                self.assertEqual(summary["schema"], 1)
                assert_devices(self, summary, truth["devices"])

    def test_peak_allocated_is_exact_or_marked(self):
        for name, truth in TRUTH.items():
            with self.subTest(name):
                devices = summarise(FIXTURES / name)["devices"]
                is_estimate = any(device["peak_allocated_is_estimate"] for device in devices)
                self.assertEqual(is_estimate, not truth["trace_is_complete"])
                if truth["trace_is_complete"]:
                    peaks = [device["peak_allocated_bytes"] for device in devices]
                    self.assertEqual(peaks, truth["peak_allocated_bytes"])

    def test_text(self):
        done = whyoom("summary", FIXTURES / "healthy_bounded_cache.pickle")
        self.assertIn("GPU 0: 4,288 events, 1,428 allocations", done.stdout)
        self.assertRegex(done.stdout, r"Reserved +262 MiB +262 MiB")


def random_address(rng):
    return BASE + rng.randrange(8) * MIB


def random_segment(rng, states):
    blocks = []
    for _ in range(rng.randrange(4)):
        sizes = rng.choices(SIZES, k=2)
        blocks.append(block(random_address(rng), *sizes, state=rng.choice(states)))
        for key in rng.sample(["address", "requested_size", "frames"], rng.randrange(3)):
            del blocks[-1][key]
    return segment(random_address(rng), blocks, device=rng.randrange(3))


def random_trace(rng):
    actions = rng.sample(ACTIONS, rng.randrange(1, len(ACTIONS) + 1))
    return [
        event(rng.choice(actions), random_address(rng), rng.choice(SIZES))
        for _ in range(rng.randrange(40))
    ]


def lacks_completions(trace):
    actions = {each["action"] for each in trace}
    return "free_requested" in actions and "free_completed" not in actions


def random_snapshot(rng):
    traces = [random_trace(rng) for _ in range(rng.randrange(4))]
    states = ["active_allocated", "inactive"]
    # Without completions the reference counts a block twice if it is still pending at the end.
    if not any(map(lacks_completions, traces)):
        states.append("active_pending_free")
    segments = [random_segment(rng, states) for _ in range(rng.randrange(6))]
    return {"segments": segments, "device_traces": traces}


class Reference(unittest.TestCase):
    def setUp(self):
        path = SHARED / "tools" / "expect.py"
        if not path.exists():
            self.skipTest("$WHYOOM_SHARED/tools/expect.py is absent")
        reference = runpy.run_path(str(path))
        self.load, self.figures = reference["load"], reference["figures"]

    def test_shared_files(self):
        paths = sorted(SHARED.glob("snapshots/*/*.pickle"))
        if not paths:
            self.skipTest("there are no pickles in $WHYOOM_SHARED/snapshots")
        for path in paths:
            with self.subTest(path.name):
                assert_devices(self, summarise(path), self.figures(self.load(path)))

    def test_inconsistent_snapshots(self):
        for seed in range(200):
            with self.subTest(seed=seed):
                rng = random.Random(seed)
                snapshot = random_snapshot(rng)
                dumps = rng.choice(list(WRITERS.values()))
                assert_devices(self, summarise(dumps(snapshot)), self.figures(snapshot))


class WithoutSegments(unittest.TestCase):
    def test_the_totals_differ_only_by_rounding(self):
        """Where no block is rounded up, the three totals are kept once."""
        for rounding in (0, 24):
            events = [
                record(ALLOC, BASE, 1000, slack=1 + rounding),
                record(ALLOC, BASE + MIB, 3000),
                record(FREE, BASE + MIB, 3000),
            ]
            expected = {"peak_requested_bytes": 4000, "final_requested_bytes": 1000}
            for total in ("allocated", "reserved"):
                expected[f"peak_{total}_bytes"] = 4000 + rounding
                expected[f"final_{total}_bytes"] = 1000 + rounding
            assert_devices(self, summarise(recording([], events)), [expected])


if __name__ == "__main__":
    tap.main()

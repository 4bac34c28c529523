"""A recording of each version of the format opens for good. Never replace one: a new version adds
its own.

Version 1's is job.c's `oom` habit for 1,500 steps on GPUs 0 and 1, under a file size limit of
512 KiB. Version 2's is from fixtures/programs/version2.py.
"""

import pickle

from command import FIXTURES
from harness import MIB, CaptureTest
from recording import ALLOC, STEP, Recording
from tap import main

FIXTURE = FIXTURES / "version1.whyoom"
N_STEPS = 1500
WEIGHTS_AND_STATE = 4 * 3 * MIB
FORWARD_PEAK = (1 + 4 + 4 + 16) * MIB
LEAKED = N_STEPS // 50 * 500_000


class VersionOne(CaptureTest):
    def test_figures(self):
        summary = self.ask("summary", FIXTURE)
        self.assertEqual({warning["code"] for warning in summary["warnings"]}, {"history_thinned"})
        names = ("device", "events", "peak_requested_bytes", "final_requested_bytes")
        found = [[device[name] for name in names] for device in summary["devices"]]
        base = WEIGHTS_AND_STATE
        expected = [
            [0, 1468, base + LEAKED + FORWARD_PEAK, base + LEAKED],
            [1, 1453, base + FORWARD_PEAK, base],
        ]
        self.assertEqual(found, expected)
        self.assertEqual(
            [device["peak_reserved_bytes"] for device in summary["devices"]], [62 * MIB, 46 * MIB]
        )

    def test_stacks_steps_and_samples(self):
        report = self.ask("explain", FIXTURE)
        (leak,) = report["leaks"]
        self.assertEqual((leak["label"], leak["bytes_per_step"]), ("train.py:30 main", 10000))
        self.assertEqual([device["steps"] for device in report["devices"]], [N_STEPS + 1, N_STEPS])
        self.assertEqual(report["devices"][1]["capacity_bytes"], (512 - 300) * MIB)

    def test_ranges_and_streams(self):
        self.output("export", FIXTURE, "-o", self.folder / "copy.pickle")
        snapshot = pickle.loads((self.folder / "copy.pickle").read_bytes())
        names = {mark["name"] for mark in snapshot["external_annotations"]}
        self.assertEqual(names, {"Optimizer.step#Adam.step"})
        self.assertEqual({event["stream"] for event in snapshot["device_traces"][1]}, {0x1000})

    def test_as_documented(self):
        recording = Recording(FIXTURE)
        self.assertEqual((recording.magic, recording.version), (b"\x89WHYOOM\n", 1))
        self.assertEqual((recording.n_steps, recording.n_ooms, recording.n_lost), (N_STEPS, 1, 0))
        self.assertEqual(recording.properties()["host"], "node1")
        self.assertIn(STEP, [record.type for record in recording.history])
        n_whole = sum(record.type < STEP for record in recording.events)
        self.assertEqual(recording.n_folded + n_whole, recording.n_events)


class VersionTwo(CaptureTest):
    PATH = FIXTURES / "version2.whyoom"

    def test_figures(self):
        summary = self.ask("summary", self.PATH)
        self.assertEqual({warning["code"] for warning in summary["warnings"]}, {"history_thinned"})
        names = ("kind", "ooms", "peak_requested_bytes")
        found = [[device[name] for name in names] for device in summary["devices"]]
        self.assertEqual(found, [["gpu", 1, 520_815_104], ["pinned", 0, 256 * 256 * 4]])

    def test_facts_of_the_request_that_failed(self):
        report = self.ask("explain", self.PATH)
        expected = {
            "shape": [400_000, 96],
            "dtype": "float32",
            "module": "layers.1",
            "module_class": "Block",
            "operator": "aten::tanh",
            "phase": "forward",
            "range": "compute loss",
        }
        self.assertEqual({key: report["ooms"][0][key] for key in expected}, expected)
        (tensor,) = report["devices"][0]["inputs"][-1]["tensors"]
        self.assertEqual(tensor["shape"], [400_000, 64])

    def test_names_and_source_from_the_thinned_part(self):
        blocks = self.ask("blocks", self.PATH, "--at", "oom")["blocks"]
        (weight,) = (block for block in blocks if block["name"] == "layers.1.up.weight")
        found = (weight["role"], weight["shape"], weight["source"])
        self.assertEqual(found, ("parameters", [96, 64], "model = Net().cuda()"))

    def test_as_documented(self):
        recording = Recording(self.PATH)
        self.assertEqual((recording.version, recording.n_steps, recording.n_ooms), (2, 200, 1))
        last = [record for record in recording.events if record.type == ALLOC and record.shape][-1]
        self.assertEqual(recording.shape(last.shape), (b"float32", [400_000, 96]))
        self.assertEqual(recording.module(last.module), (b"Linear", b"layers.1.up"))
        self.assertIn((b"/home/user/work/train.py", b"forward", 24), recording.frames(last.stack))


if __name__ == "__main__":
    main()

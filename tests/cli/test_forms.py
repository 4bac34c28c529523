"""Every form that a snapshot takes, from PyTorch 1.13 on, and what users add to one."""

import argparse
import collections
import datetime
import os
import pickle
import tempfile
from pathlib import Path

import tap
from command import summarise
from pickles import BASE, FRAMES, MIB, WRITERS, block, event, segment
from plain import Case, plain


class Containers(Case):
    def test_every_writer(self):
        for name, dumps in WRITERS.items():
            with self.subTest(name):
                self.assert_plain(dumps(plain()))

    def test_bytes_after_the_end(self):
        self.assert_plain(pickle.dumps(plain()) + b"\0\0\0")

    def test_nine_byte_integers(self):
        self.assert_plain(plain(base=0xFFFF_8000_0000_0000))

    def test_ordered_dicts_and_tuples(self):
        snapshot = collections.defaultdict(list, plain())
        events = map(collections.OrderedDict, snapshot["device_traces"][0])
        snapshot["device_traces"] = (tuple(events),)
        for protocol in (2, 4):
            with self.subTest(protocol=protocol):
                self.assert_plain(pickle.dumps(snapshot, protocol))

    def test_string_longer_than_the_read_buffer(self):
        snapshot = plain()
        snapshot["device_traces"][0][1]["user_metadata"] = "x" * MIB
        self.assert_plain(snapshot)


class Versions(Case):
    def test_bare_list_of_1_13(self):
        blocks = [{"size": 512, "state": "active_allocated"}, {"size": 1536, "state": "inactive"}]
        figures = {"final_requested_bytes": 512, "peak_reserved_bytes": 2048}
        self.assert_figures([segment(BASE, blocks, device=3)], device=3, events=0, **figures)

    def test_history_of_2_0(self):
        snapshot = plain()
        history = [{"addr": BASE, "real_size": size, "frames": FRAMES} for size in (100, 7)]
        snapshot["segments"][0]["blocks"] = [
            {"size": 512, "state": "active_allocated", "history": history},
            {"size": 2 * MIB - 512, "state": "inactive", "history": history[1:]},
        ]
        self.assert_plain(snapshot)

    def test_blocks_without_address(self):
        trace = [event("segment_alloc", BASE, 2 * MIB), event("alloc", BASE + MIB, 100)]
        blocks = [block(None, MIB, 0, "inactive"), block(None, 512, 100)]
        for each in blocks:
            del each["address"]
        segments = [segment(BASE, blocks, total_size=2 * MIB)]
        snapshot = {"segments": segments, "device_traces": [trace]}
        self.assert_figures(snapshot, peak_requested_bytes=100, peak_allocated_is_estimate=False)

    def test_pinned_host_memory(self):
        snapshot = plain()
        snapshot["host_segments"] = [segment(4096, [block(4096, 64, 64)], device=-1)]
        snapshot["host_traces"] = [event("segment_alloc", 4096, 64), event("alloc", 4096, 64)]
        summary = summarise(snapshot)
        gpu, pinned = summary["devices"]
        self.assertEqual((gpu["kind"], pinned["kind"], pinned["device"]), ("gpu", "pinned", -1))
        self.assertEqual((pinned["events"], pinned["peak_allocated_bytes"]), (2, 64))
        self.assertEqual(summary["warnings"], [])

    def test_only_pinned_host_memory(self):
        self.assert_figures({"host_traces": [event("alloc", 4096, 64)]}, kind="pinned", events=1)

    def test_devices_with_only_a_trace_or_only_segments(self):
        snapshot = plain()
        snapshot["segments"][0]["device"] = 5
        snapshot["device_traces"][:0] = [[], []]
        devices = summarise(snapshot)["devices"]
        self.assertEqual([(each["device"], each["events"]) for each in devices], [(2, 5), (5, 0)])


class Actions(Case):
    def test_free_is_both_events(self):
        snapshot = plain()
        snapshot["device_traces"][0][3:] = [event("free", BASE + 512, 1000)]
        self.assert_plain(snapshot, events=4)

    def test_skipped_free_requested(self):
        snapshot = plain()
        del snapshot["device_traces"][0][3]
        self.assert_plain(snapshot, events=4)

    def test_skipped_free_completed(self):
        snapshot = plain()
        trace = snapshot["device_traces"][0]
        trace[2:] = trace[2:4] * 3
        self.assert_figures(snapshot, allocations=4, peak_requested_bytes=1100)

    def test_only_free_is_still_pending(self):
        snapshot = plain()
        del snapshot["device_traces"][0][4]
        snapshot["segments"][0]["blocks"][1] = block(BASE + 512, 1024, 1000, "active_pending_free")
        self.assert_plain(snapshot, events=4, final_requested_bytes=1100)

    def test_actions_that_move_no_memory(self):
        snapshot = plain()
        snapshot["device_traces"][0] += [
            event("annotate", BASE, 100, user_metadata="weights"),
            {"action": "snapshot", "addr": 0, "size": 512},
            {"action": "oom", "size": 2**64 - 512, "device_free": 0},
            event("defragment", "somewhere", -1.5),
            {},
        ]
        self.assert_plain(snapshot, events=10, ooms=1)


class RunsCommand:
    def __init__(self, command):
        self.command = command

    def __reduce__(self):
        return os.system, (self.command,)


class Extras(Case):
    def test_unknown_keys_everywhere(self):
        snapshot = plain()
        (first_segment,) = snapshot["segments"]
        dicts = [snapshot, first_segment, *first_segment["blocks"], *snapshot["device_traces"][0]]
        for each in dicts:
            each |= {"future": {"nested": [1.5, None]}, 7: True, "name": "x", "line": 1}
        self.assert_plain(snapshot)

    def test_shared_event_dicts(self):
        snapshot = plain()
        trace = snapshot["device_traces"][0]
        trace += trace[2:] * 2
        self.assert_plain({"last": trace[-1], **snapshot}, events=11, allocations=4)

    def test_one_trace_for_two_devices(self):
        snapshot = plain()
        snapshot["device_traces"] *= 2
        devices = summarise(snapshot)["devices"]
        self.assertEqual([device["peak_requested_bytes"] for device in devices], [1100, 1100])

    def test_the_users_own_objects(self):
        snapshot = plain()
        cycle = []
        cycle.append((cycle, snapshot))
        extras = [{1, 2}, frozenset("ab"), b"raw", bytearray(300), 2**200, 1j, range(3), cycle]
        extras += [datetime.date(2020, 1, 1), collections.deque([1]), Path("a"), int]
        extras += [argparse.Namespace(frames=FRAMES), {"action": "alloc", "size": 5}]
        snapshot = {"extras": extras, **snapshot}
        for protocol in (2, 3, 4, 5):
            with self.subTest(protocol=protocol):
                self.assert_plain(pickle.dumps(snapshot, protocol))

    def test_nothing_is_run(self):
        with tempfile.TemporaryDirectory() as folder:
            witness = Path(folder) / "ran"
            for protocol in (2, 4):
                data = pickle.dumps(plain() | {"x": RunsCommand(f"touch '{witness}'")}, protocol)
                self.assert_plain(data)
            self.assertFalse(witness.exists())
            pickle.loads(data)
            self.assertTrue(witness.exists(), "the pickle is meant to run a command in Python")


if __name__ == "__main__":
    tap.main()

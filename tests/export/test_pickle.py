"""Exported snapshots, read back by Python and by whyoom."""

import itertools

import tap
from command import FIXTURES, SHARED, summarise, whyoom
from exporting import ExportCase, fixture, frame, load, snapshot_of
from pickles import BASE, MIB, block, event, segment

EVENT_KEYS = ("action", "addr", "device_free", "size", "stream", "time_us", "frames", "pool_id")
SEGMENT_KEYS = (
    *("device", "address", "total_size", "allocated_size", "active_size", "requested_size"),
    *("stream", "segment_type", "segment_pool_id", "is_expandable"),
)


def only(keys, records):
    return [[record.get(key) for key in keys] for record in records]


def live_blocks(snapshot):
    blocks = (each for segment in snapshot["segments"] for each in segment["blocks"])
    keys = ("address", "size", "requested_size", "state", "frames")
    return only(keys, (each for each in blocks if each["state"] != "inactive"))


def running_total(trace, changes):
    """For a trace that starts with nothing, the total after each event."""
    return list(itertools.accumulate(changes.get(e["action"], 0) * e["size"] for e in trace))


class Pickle(ExportCase):
    def assert_blocks_tile_their_segments(self, snapshot):
        for each in snapshot["segments"]:
            sizes = (block["size"] for block in each["blocks"])
            *starts, end = itertools.accumulate(sizes, initial=each["address"])
            self.assertEqual([block["address"] for block in each["blocks"]], starts)
            self.assertEqual(end, each["address"] + each["total_size"])

    def test_every_fixture_reads_back_with_the_same_figures(self):
        for source in sorted(FIXTURES.glob("*.pickle")):
            self.assertEqual(summarise(self.export(source, "x.pickle")), summarise(source), source)

    def test_every_public_snapshot_reads_back_with_the_same_figures(self):
        sources = sorted((SHARED / "snapshots" / "public").glob("*.pickle"))
        if not sources:
            self.skipTest("the public snapshots are not here")
        for source in sources:
            if whyoom("summary", source).returncode == 0:
                copy = self.export(source, "x.pickle")
                self.assertEqual(summarise(copy), summarise(source), source)

    def test_python_finds_the_same_records(self):
        for name in ("annotations", "cuda_graph", "expandable", "oom_fragmentation", "streams"):
            original, copy = load(fixture(name)), load(self.export(fixture(name), "x.pickle"))
            trace, copied_trace = original["device_traces"][0], copy["device_traces"][0]
            self.assertEqual(only(EVENT_KEYS, copied_trace), only(EVENT_KEYS, trace))
            self.assertEqual(
                only(SEGMENT_KEYS, copy["segments"]), only(SEGMENT_KEYS, original["segments"])
            )
            self.assertEqual(live_blocks(copy), live_blocks(original))
            for key in ("allocator_settings", "external_annotations"):
                self.assertEqual(copy[key], original[key])

    def test_blocks_get_the_addresses_that_old_files_lack(self):
        history = [{"addr": BASE, "real_size": 100, "frames": [frame("f", "job.py")]}]
        blocks = [
            {"size": 512, "state": "active_allocated", "history": history},
            {"size": 2 * MIB - 512, "state": "inactive"},
        ]
        copy = load(self.export(self.save([segment(BASE, blocks)]), "x.pickle"))
        self.assert_blocks_tile_their_segments(copy)
        expected = [BASE, 512, 100, "active_allocated", [frame("f", "job.py")]]
        self.assertEqual(live_blocks(copy), [expected])

    def test_rare_fields_survive(self):
        fx = {"fx_node_op": "call", "fx_node_name": "mm", "fx_original_trace": "a\nb"}
        notes = {"user_metadata": "é", "compile_context": "0/1", "forward_frames": ["f\n"]}
        original = snapshot_of([[{**frame("f", "job.py"), **fx}]], stream=2**64 - 1, **notes)
        original["device_traces"][0].append(event("teleport", 2**63, 5))
        original["host_traces"] = [event("alloc", 4096, 64)]
        original["host_segments"] = [segment(4096, [block(4096, 64, 64)], device=-1)]

        source = self.save(original)
        path = self.export(source, "x.pickle")
        for key in ("device_traces", "host_traces"):
            self.assertEqual(load(path)[key], original[key])
        self.assertEqual(summarise(path), summarise(source))

    def test_one_device_keeps_its_number(self):
        path = self.export(fixture("two_devices"), "x.pickle", "--device", "1")
        self.assertEqual(
            summarise(path)["devices"], summarise(fixture("two_devices"))["devices"][1:]
        )
        self.assertEqual(load(path)["device_traces"][0], [])

    def test_a_range_ends_in_the_state_after_its_last_event(self):
        growth = {"segment_alloc": 1, "segment_map": 1, "segment_free": -1, "segment_unmap": -1}
        cases = itertools.product(("expandable", "streams"), ((0, 0), (700, 2001), (3000, 10**9)))
        for name, (first, last) in cases:
            trace = load(fixture(name))["device_traces"][0]
            path = self.export(fixture(name), "x.pickle", "--range", f"{first}:{last}")
            copy = load(path)
            self.assertEqual(
                only(EVENT_KEYS, copy["device_traces"][0]),
                only(EVENT_KEYS, trace[first : last + 1]),
            )
            self.assert_blocks_tile_their_segments(copy)

            [figures] = summarise(path)["devices"]
            requested = [0, *running_total(trace, {"alloc": 1, "free_completed": -1})]
            reserved = [0, *running_total(trace, growth)]
            for kind, totals in (("requested", requested), ("reserved", reserved)):
                self.assertEqual(figures[f"peak_{kind}_bytes"], max(totals[first : last + 2]))
                self.assertEqual(figures[f"final_{kind}_bytes"], totals[first : last + 2][-1])

    def test_a_range_keeps_the_annotation_that_encloses_it(self):
        snapshot = snapshot_of([[frame("f", "job.py")]] * 9)
        for number, each in enumerate(snapshot["device_traces"][0]):
            each["time_us"] = 100 + 10 * number
        marks = [("early", "START", 101), ("early", "END", 102), ("outer", "START", 103)]
        snapshot["external_annotations"] = [
            {"name": name, "stage": stage, "device": 0, "time_us": time}
            for name, stage, time in marks
        ]
        copy = load(self.export(self.save(snapshot), "x.pickle", "--range", "4:6"))
        self.assertEqual(copy["external_annotations"], snapshot["external_annotations"][2:])


if __name__ == "__main__":
    tap.main()

"""The commands that stand in for `python -m torch.cuda._memory_viz`."""

import re

import tap
from exporting import MARKUP, ExportCase, fixture, flame_boxes, load, report_data
from pickles import BASE, MIB, block, event, segment

OTHER = BASE + 64 * MIB
FIRST = segment(
    BASE,
    [
        block(BASE, 6 * MIB, 5 * MIB),
        block(BASE + 6 * MIB, 4 * MIB, 4 * MIB, "active_pending_free"),
        block(BASE + 10 * MIB, 10 * MIB, 3 * MIB, "inactive"),
    ],
    stream=0,
)
SECOND = segment(OTHER, [block(OTHER, 2 * MIB, 2 * MIB)], stream=7, device=1)


class Aliases(ExportCase):
    def test_stats_adds_up_all_gpus_and_counts_pending_frees_as_free(self):
        pinned = segment(4096, [block(4096, MIB, MIB)], device=-1)
        source = self.save({"segments": [FIRST, SECOND], "host_segments": [pinned]})
        printed = self.succeed("stats", source)
        totals = [
            "segments: 2",
            "total_reserved: 22.0MiB",
            "total_allocated: 7.0MiB",
            "total_free: 15.0MiB (6.7% internal)",
        ]
        self.assertIn("\n".join(totals), printed)
        self.assertEqual(re.findall(r"\[.*\]", printed), [f"[{'#' * 9}+{'.' * 22}]"])

    def test_trace_has_a_line_for_each_event(self):
        trace = [
            event("segment_alloc", BASE, 20 * MIB),
            event("alloc", BASE + 512, 1536),
            event("annotate", BASE + 512, 0, user_metadata="kv cache\x1b"),
            event("free_requested", BASE + 512, 1536),
            event("free_completed", BASE + 512, 1536),
            {"action": "oom", "size": 3 * MIB, "device_free": 100},
            event("segment_free", BASE, 20 * MIB),
            event("\x1b[2J", 0, 0),
        ]
        expected = [
            "# Device 1",
            "8 entries",
            f"seg0 = cudaMalloc({BASE}, 20.0MiB)",
            "t0 = seg0[512:1.5KiB]",
            "# annotate t0: kv cache\\x1b",
            "del t0 # 1.5KiB",
            "# t0 is reusable: 1.5KiB",
            "raise OutOfMemoryError # asked for 3.0MiB with 100.0B free",
            "cudaFree(seg0) # 20.0MiB",
            "# \\x1b[2J: 0.0B",
            "# still requested at the end: 0.0B",
        ]
        source = self.save({"segments": [], "device_traces": [[], trace]})
        self.assertEqual(self.succeed("trace", source).splitlines(), expected)

    def test_trace_places_every_allocation_of_a_real_run_in_a_segment(self):
        for name in ("expandable", "ring_wrapped"):
            trace = load(fixture(name))["device_traces"][0]
            placed = re.findall(r"^t\d+ = seg\d+\[", self.succeed("trace", fixture(name)), re.M)
            self.assertEqual(len(placed), sum(each["action"] == "alloc" for each in trace))

    def test_memory_splits_reserved_bytes_by_stream_state_and_stack(self):
        self.succeed("memory", self.save([FIRST]))
        expected = [
            ("All reserved memory", 20),
            ("stream_0", 20),
            ("inactive", 10),
            ("active_allocated", 6),
            ("train.py:20 main", 5),
            ("model.py:10 forward", 5),
            ("Rounding", 1),
            ("active_pending_free", 4),
            ("train.py:20 main", 4),
            ("model.py:10 forward", 4),
        ]
        boxes = flame_boxes(self.folder / "output.svg")
        self.assertEqual(boxes, [(label, size * MIB) for label, size in expected])

    def test_segments_has_a_box_for_each_segment(self):
        self.succeed("segments", "-", "-o", "any.name", stdin=fixture("two_devices").read_bytes())
        boxes = flame_boxes(self.folder / "any.name")
        segments = load(fixture("two_devices"))["segments"]
        self.assertCountEqual(
            [box for box in boxes if box[0].startswith("seg_")],
            [(f"seg_{each['address']}", each["total_size"]) for each in segments],
        )

    def test_compare_shows_the_segments_that_only_one_side_has(self):
        shared = segment(4096, [block(4096, MIB, MIB)], stream=0)
        before = self.save([shared, FIRST], "before.pickle")
        after = self.save({"segments": [SECOND, shared]}, "after.pickle")
        printed = self.succeed("compare", before, after)
        self.assertEqual(printed, f"only_before = [{BASE}]\nonly_after = [{OTHER}]\n")
        boxes = dict(flame_boxes(self.folder / "output.svg"))
        self.assertEqual((boxes["only_before"], boxes["only_after"]), (20 * MIB, 2 * MIB))

        self.assertEqual(
            self.succeed("compare", after, after), "only_before = []\nonly_after = []\n"
        )
        self.assertIn("Nothing to show", (self.folder / "output.svg").read_text())

    def test_markup_in_a_flame_graph_stays_text(self):
        frames = [{"name": MARKUP, "filename": "job.py", "line": 1}]
        self.succeed("memory", self.save([segment(BASE, [block(BASE, MIB, MIB, frames=frames)])]))
        self.assertIn((f"job.py:1 {MARKUP}", MIB), flame_boxes(self.folder / "output.svg"))

    def test_the_plot_commands_say_where_the_report_opens(self):
        cases = {
            "trace_plot -d 0": ("trace", 0, False),
            "trace_plot --device 1 -s": ("cache", 1, False),
            "trace_plot -d 1 --segments --filter_freed": ("cache", 1, True),
            "trace_plot -f -d 0": ("trace", 0, True),
            "segment_plot -d 1": ("segments", 1, False),
        }
        for command, expected in cases.items():
            self.succeed(*command.split(), fixture("two_devices"))
            data = report_data(self.folder / "output.html")
            opening = tuple(data["opening"][key] for key in ("view", "device", "hideFreed"))
            self.assertEqual(opening, expected)
            self.assertEqual(len(data["devices"]), 2)

    def test_wrong_arguments_are_usage_errors(self):
        for command in ("stats", "compare a", "segment_plot a -s", "trace_plot a -d first"):
            self.refuse(2, *command.split())


if __name__ == "__main__":
    tap.main()

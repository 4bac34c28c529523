"""The HTML report, opened from file:// in headless Chromium."""

import json
import random
import re

import tap
from browser import SHIFT
from command import FIXTURES, summarise, whyoom
from exporting import MARKUP, fixture, frame, load, snapshot_of
from pickles import BASE, MIB, block, event, segment
from reporting import TOP_ROWS, ReportCase, numbers_in

TRACE_TAB, SEGMENTS_TAB, CACHE_TAB = (f"#views :nth-child({n})" for n in (1, 2, 3))
FIGURES = {
    "peakRequested": "peak_requested_bytes",
    "peakAllocated": "peak_allocated_bytes",
    "peakReserved": "peak_reserved_bytes",
    "finalRequested": "final_requested_bytes",
}


def bulky_snapshot(count):
    """Too much for one report: each allocation has a long name of its own. Half are freed."""
    chance = random.Random(1)
    stacks = [[frame(chance.randbytes(1500).hex(), "job.py", i)] for i in range(count)]
    snapshot = snapshot_of(stacks)
    for each in snapshot["segments"][0]["blocks"][::2]:
        each["state"] = "inactive"
        snapshot["device_traces"][0].append(event("free", each["address"], MIB))
    return snapshot


class Report(ReportCase):
    def drawn_count(self):
        return numbers_in(self.page.text("#status"))[2]

    def assert_figures(self, expected):
        for name, key in FIGURES.items():
            self.assertEqual(self.column_of_bytes(f"[data-figure={name}]"), [expected[key]])

    def test_a_setting_is_recommended_only_with_its_saving(self):
        for name, saving in [("healthy_varying", "506 MiB"), ("oom_fragmentation", "496 MiB")]:
            overview = self.open(fixture(name)).text("#overview")
            self.assertRegex(overview, f"expandable_segments:True.*{saving}")
        self.assertNotIn("ALLOC_CONF", self.open(fixture("working_set")).text("#overview"))

    def test_the_remedies_are_those_of_whatif(self):
        source = FIXTURES / "holders.whyoom"
        page = self.open(source)
        [job] = json.loads(self.succeed("whatif", source, "--json"))["devices"]
        rows = [job, *job["remedies"]]
        peaks = [row["peak_allocated_bytes"] for row in rows]
        self.assertEqual(self.column_of_bytes("#remedies tbody tr"), peaks)
        largest = [row["largest_batch"] for row in rows]
        batches = ["\N{EN DASH}" if batch is None else f"{batch:,}" for batch in largest]
        self.assertEqual(page.get_all("#remedies .largest", "textContent"), batches)
        bases = [row["basis"] for row in rows]
        self.assertEqual(page.get_all("#remedies td:last-child", "textContent"), bases)
        self.assertIn("does not fit in the 500 MiB", page.text("#remedies strong"))
        self.assertIn("results['<b>", page.text("#remedies table"))
        self.assertEqual(page.get_all("#what-if b", "tagName"), [])

    def test_each_largest_batch_lies_under_the_capacity_line(self):
        page = self.open(FIXTURES / "version2.whyoom")
        limit = page.get("#batch-plot line.limit", "y1.baseVal.value")
        dots = page.get_all("#batch-plot circle", "cy.baseVal.value")
        self.assertEqual(len(dots), len(page.get_all("#remedies tbody tr", "tagName")))
        self.assertGreater(min(dots), limit)
        page.hover(page.point("#remedies tbody tr:last-child"))
        picked = page.get_all("#batch-plot .picked title", "textContent")
        self.assertEqual(picked, ["Checkpointing layers.*"])

    def test_only_letting_go_fits_a_leak(self):
        page = self.open(FIXTURES / "holders.whyoom")
        self.assertIn("Leaks on", page.text("#remedies table"))
        self.assertEqual(page.text("#remedies table").count("Fits"), 1)
        self.assertEqual(len(page.get_all("#batch-plot circle", "tagName")), 1)

    def test_a_snapshot_has_no_table_of_remedies(self):
        self.assertTrue(self.open(fixture("oom_leak")).get("#what-if", "hidden"))

    def test_zoom_slider_and_click_work_offline_and_the_peak_is_that_of_summary(self):
        page = self.open(fixture("oom_leak"), "--stack=single")
        [expected] = summarise(fixture("oom_leak"))["devices"]
        self.assert_figures(expected)
        self.assertEqual(self.events_in_view(), (0, expected["events"] - 1))

        whole = self.pixels()
        page.wheel(page.point("#canvas", 0.6, 0.5), -480)
        first, last = self.events_in_view()
        self.assertAlmostEqual(last - first, expected["events"] / 4, delta=2)
        self.assertNotEqual(self.pixels(), whole)

        zoomed, drawn = self.pixels(), self.drawn_count()
        page.drag(page.point("#detail", 0.98), page.point("#detail", 0.5))
        self.assertLess(self.drawn_count(), drawn)
        self.assertEqual([self.drawn_count()], numbers_in(page.text("#detail-value")))
        self.assertNotEqual(self.pixels(), zoomed)

        page.click(page.point("#canvas", 0.5, 0.8))
        page.hover(page.point("#title"))
        self.assert_details_describe_an_allocation_of(fixture("oom_leak"))

    def assert_details_describe_an_allocation_of(self, source):
        details = self.page.text("#details")
        birth = numbers_in(re.search(r"From event [\d,]+", details).group())[0]
        allocation = load(source)["device_traces"][0][birth]
        self.assertEqual(allocation["action"], "alloc")
        self.assertIn(hex(allocation["addr"]), details)
        self.assertIn(f"{allocation['size']:,} bytes", details)
        places = [f"{each['filename']}:{each['line']}" for each in allocation["frames"]]
        self.assertEqual(self.page.get_all("#details .frame small", "textContent"), places)

    def test_hover_previews_the_stack(self):
        page = self.open(fixture("oom_leak"), "--stack=single")
        page.hover(page.point("#canvas", 0.9, 0.6))
        self.assertIn("model.py:31 forward", page.text("#tooltip"))
        self.assert_details_describe_an_allocation_of(fixture("oom_leak"))
        page.hover(page.point("#title"))
        self.assertTrue(page.get("#tooltip", "hidden"))

    def test_dragging_and_keys_pan_and_reset(self):
        page = self.open(fixture("oom_leak"), "--range", "4000:5000")
        self.assertEqual(self.events_in_view(), (4000, 5000))
        page.drag(page.point("#canvas", 0.7), page.point("#canvas", 0.3), SHIFT)
        dragged_to, _ = self.events_in_view()
        self.assertGreater(dragged_to, 4300)
        page.press("ArrowLeft")
        self.assertLess(self.events_in_view()[0], dragged_to)
        page.press("0")
        self.assertEqual(self.events_in_view(), (0, 12872))

    def test_explanation_and_blame_are_those_of_the_commands(self):
        page = self.open(fixture("oom_leak"))
        verdict = page.text("#overview h2")
        self.assertIn("model.py:31", verdict)
        self.assertIn(verdict, self.succeed("explain", fixture("oom_leak")))

        for index, at in enumerate(["peak", "oom", "end"]):
            page.choose("#blame-moment", index)
            rows = self.succeed("top", fixture("oom_leak"), "--at", at, "--json")
            expected = [group["bytes"] for group in json.loads(rows)["groups"]]
            if page.get_all("#tree .rest button", "id"):
                page.click(page.point("#tree .rest button"))
            self.assertEqual(self.column_of_bytes(f"{TOP_ROWS} [data-bytes]"), expected)
            self.assertEqual(self.column_of_bytes("#tree tfoot [data-bytes]"), [sum(expected)])

    def test_a_blamed_site_is_highlighted_in_the_plot(self):
        page = self.open(fixture("oom_leak"))
        plain = self.pixels()
        page.click(page.point("#tree tbody > :nth-child(2)"))
        self.assertNotEqual(self.pixels(), plain)
        self.assertIn(page.text("#details h2"), page.text("#tree .chosen"))
        page.click(page.point("#tree .chosen"))
        self.assertEqual(self.pixels(), plain)

    def test_a_holder_is_named_as_text_and_highlighted_in_the_plot(self):
        page = self.open(FIXTURES / "holders.whyoom")
        self.assertIn("results['<b>lovelace, a?']", page.text("#overview .holder"))
        plain = self.pixels()
        page.click(page.point("#overview .holder"))
        self.assertNotEqual(self.pixels(), plain)
        page.click(page.point("#overview .holder[aria-pressed=true]"))
        self.assertEqual(self.pixels(), plain)

    def test_redaction_takes_the_keys_out_of_holders(self):
        page = self.open(FIXTURES / "holders.whyoom", "--redact")
        self.assertIn("results[*] (train.py, global): 18 tensors", page.text("#overview .holder"))
        self.assertNotIn("lovelace", self.path.read_text())

    def test_segments_are_there_at_the_peak_each_oom_and_the_end(self):
        oom = {"action": "oom", "size": 64 * MIB, "device_free": MIB, "stream": 0}
        trace = [
            event("segment_alloc", BASE, 20 * MIB),
            event("alloc", BASE, 16 * MIB),
            oom,
            event("free", BASE, 16 * MIB),
            event("alloc", BASE, 4 * MIB),
            oom,
            event("free", BASE, 4 * MIB),
        ]
        final = segment(BASE, [block(BASE, 20 * MIB, 0, "inactive")])
        page = self.open(self.save({"segments": [final], "device_traces": [trace]}))
        page.click(page.point(SEGMENTS_TAB))

        labels = ["Peak", "Out of memory at event 2", "Out of memory at event 5", "End"]
        self.assertEqual(page.get_all("#map-moment option", "textContent"), labels)
        for index, live in enumerate(["16 MiB", "16 MiB", "4 MiB", "0 B"]):
            page.choose("#map-moment", index)
            self.assertIn(f"Live {live}", page.text("#legend"))

    def test_a_block_in_the_segments_plot_can_be_clicked_and_zoomed(self):
        page = self.open(fixture("oom_leak"), "--view", "segments", "--at", "peak")
        page.click(page.point("#canvas", 0.3, 0.05))
        self.assertIn("segment at 0x", page.text("#tooltip"))
        self.assert_details_describe_an_allocation_of(fixture("oom_leak"))
        scale = page.text("#status")
        page.click(page.point("#zoom-in"))
        self.assertNotEqual(page.text("#status"), scale)

    def test_a_segment_in_the_cache_plot_can_be_clicked(self):
        page = self.open(fixture("oom_leak"))
        page.click(page.point(CACHE_TAB))
        page.click(page.point("#canvas", 0.9, 0.7))
        address = int(re.search(r"0x\w+", page.text("#details h2")).group(), 16)
        self.assertIn(address, [each["address"] for each in load(fixture("oom_leak"))["segments"]])

    def test_every_device_has_its_own_figures(self):
        page = self.open(fixture("two_devices"))
        devices = summarise(fixture("two_devices"))["devices"]
        self.assertEqual(page.get_all("#devices button", "textContent"), ["GPU 0", "GPU 1"])
        for number, expected in enumerate(devices, start=1):
            page.click(page.point(f"#devices :nth-child({number})"))
            self.assert_figures(expected)
            self.assertEqual(self.events_in_view(), (0, expected["events"] - 1))

    def test_the_other_controls_change_the_plot(self):
        page = self.open(fixture("train_python"))
        pictures = [self.pixels()]
        for selector in ("#theme", "#hide-freed"):
            page.click(page.point(selector))
            pictures.append(self.pixels())
        page.choose("#coloring", 1)
        pictures.append(self.pixels())
        self.assertEqual(len(set(pictures)), len(pictures))

    def test_odd_snapshots_draw_every_view(self):
        no_trace = self.save(load(fixture("streams"))["segments"], "no-trace.pickle")
        no_segments = self.save({"device_traces": [[event("alloc", 2**64 - MIB, 0)]]})
        sources = map(fixture, ["expandable", "oversized", "private_pool", "ring_wrapped"])
        for source in (no_trace, no_segments, *sources):
            page = self.open(source)
            self.assert_figures(summarise(source)["devices"][0])
            for tab in (SEGMENTS_TAB, CACHE_TAB, TRACE_TAB):
                page.click(page.point(tab))
                page.click(page.point("#canvas", 0.5, 0.8))
                self.assertNotRegex(page.text("body"), "NaN|undefined|Infinity")

    def test_markup_in_a_snapshot_stays_text(self):
        stack = [frame(MARKUP, "job.py"), frame("main", f"{MARKUP}.py")]
        snapshot = snapshot_of([stack], user_metadata=MARKUP, forward_frames=[MARKUP])
        snapshot["allocator_settings"] = {MARKUP: MARKUP}
        page = self.open(self.save(snapshot, "<img src=x onerror=alert(1)>.pickle"))
        page.click(page.point("#canvas", 0.9, 0.6))

        for part in ("#details", "#tooltip", "#legend", "#tree", "#notes"):
            self.assertIn(MARKUP, page.get(part, "textContent"))
        self.assertEqual(page.get_all("img", "src"), [])
        self.assertNotIn("<img", self.path.read_text())

    def test_details_have_every_attribute_of_a_block(self):
        notes = {
            "category": "GRADIENT",
            "compile_context": "region 0/1",
            "user_metadata": "warm-up",
            "internal_metadata": "retried",
        }
        forward = ["first line\n", "second line\n"]
        snapshot = snapshot_of([[frame("main", "job.py")]], forward_frames=forward, **notes)
        page = self.open(self.save(snapshot))
        page.click(page.point("#canvas", 0.9, 0.6))

        labels = page.get_all("#details dt", "textContent")
        facts = dict(zip(labels, page.get_all("#details dd", "textContent"), strict=True))
        self.assertEqual(facts["Category"], "GRADIENT")
        self.assertEqual(facts["Compiled region"], "region 0/1")
        self.assertEqual(facts["Metadata"], "warm-up")
        self.assertEqual(facts["Internal metadata"], "retried")
        self.assertNotIn("Thread", facts)
        self.assertEqual(page.text("#details pre").splitlines(), ["first line", "second line"])

    def test_a_cut_off_file_shows_its_warning_once_and_no_all_clear(self):
        whole = fixture("train_python")
        page = self.open(whole)
        all_clear = page.text("#overview h2")
        self.assertEqual(page.get_all("#overview.none", "id"), ["overview"])

        source = self.folder / "cut.pickle"
        source.write_bytes(whole.read_bytes()[: whole.stat().st_size // 2])
        warnings = {each["code"]: each["message"] for each in summarise(source)["warnings"]}
        self.assertEqual(whyoom("export", source, "-o", self.folder / "cut.html").returncode, 0)
        page = self.show(self.folder / "cut.html")
        self.assertIn(warnings["truncated"], page.text("#overview"))
        for message in warnings.values():
            self.assertEqual(page.text("body").count(message), 1)
        self.assertEqual(page.get_all("#overview.unknown", "id"), ["overview"])
        self.assertNotIn(all_clear.partition(".")[0], page.text("#overview"))

    def open_summarised_weights(self, has_leak):
        """Eight weights, under just as many larger activations as are drawn one by one."""
        snapshot = snapshot_of([[frame("load", "model.py", 1)]] * 8)
        trace = snapshot["device_traces"][0]
        address = BASE + 64 * MIB
        leaked = [block(address + 8 * MIB + step * 8192, 8192, 8192) for step in range(1000)]
        if has_leak:
            snapshot["segments"].append(segment(leaked[0]["address"], leaked, stream=0))
        for each in leaked:
            trace.append(event("alloc", address, 8 * MIB, frames=[frame("relu", "model.py", 2)]))
            if has_leak:
                trace.append(event("alloc", each["address"], 8192))
            trace.append(event("free", address, 8 * MIB))
        return self.open(self.save(snapshot), "--detail", "1000")

    def test_summarised_weights_lie_under_the_larger_activations(self):
        page = self.open_summarised_weights(has_leak=False)
        page.hover(page.point("#canvas", 0.5, 0.3))
        self.assertIn("model.py:2 relu", page.text("#tooltip"))
        page.hover(page.point("#canvas", 0.5, 0.7))
        self.assertIn("8 MiB in smaller", page.text("#tooltip"))

    def test_a_summarised_leak_does_not_lift_the_weights(self):
        page = self.open_summarised_weights(has_leak=True)
        for right in (0.2, 0.25, 0.3):
            page.hover(page.point("#canvas", right, 0.8))
            self.assertIn("in smaller", page.text("#tooltip"))

    def test_a_bulky_snapshot_is_summarised_with_exact_totals(self):
        source = self.save(bulky_snapshot(5000))
        page = self.open(source)
        [expected] = summarise(source)["devices"]
        self.assertLessEqual(self.path.stat().st_size, 10_000_000)
        self.assertRegex(page.text("#notes"), r"Of 5,000 allocations, [\d,]+ of the largest")
        self.assert_figures(expected)
        peak = expected["peak_requested_bytes"]
        self.assertEqual(sum(self.column_of_bytes(f"{TOP_ROWS} [data-bytes]")), peak)

        # One MiB is allocated at each event from 1 on, so the total shown must equal the event.
        page.hover(page.point("#canvas", 0.15, 0.1))
        self.assertRegex(page.text("#tooltip"), r"^Event (\d+)\n\1 MiB requested")


if __name__ == "__main__":
    tap.main()

"""What the report's script works out again for each zoom, against the app's C on the same input."""

import itertools
import json
import os
import random
import subprocess
from pathlib import Path

import tap
from browser import Page, shared_browser
from command import FIXTURES, whyoom
from exporting import ExportCase, fixture, frame, report_data
from pickles import BASE, MIB, event

ANSWERS = Path(__file__).with_name("report-answers.js")
ALL_DETAIL = 2**32 - 1
LINE, ROLE, PHASE, MODULE, HOLDER = range(5)
TRACE, SURVIVORS, CACHE = range(3)


def around(values):
    return [value + offset for value in values for offset in (-1, 0, 1)]


def weights_under_activations(n_weights, leak_every):
    """More large activations than are drawn, over small weights. No two sizes are equal."""
    trace = []

    def allocate(size, line):
        address = BASE + len(trace) * 1024 * MIB
        size += len(trace)
        trace.append(event("alloc", address, size, frames=[frame("run", "model.py", line)]))
        return event("free", address, size)

    for index in range(n_weights):
        allocate(MIB, 1 + index % 2)
    for step in range(1200):
        free = allocate(n_weights * MIB, 3)
        if step % leak_every == 0:
            allocate(MIB // 8, 4)
        trace.append(free)
    return {"segments": [], "device_traces": [trace]}


class Agreement(ExportCase):
    def open(self, source, *options):
        """Return the data of the report's first device."""
        self.source = source
        path = self.folder / "report.html"
        self.assertEqual(whyoom("export", source, "-o", path, *options).returncode, 0)
        self.page = Page(shared_browser(), path)
        self.addCleanup(self.page.close)
        # A module's names are private to it, so its text is run again.
        script = self.page.get("script[type=module]", "textContent")
        self.page.evaluate(f"{{ {script}\n{ANSWERS.read_text()} }}")
        return report_data(path)["devices"][0]

    def assert_agree(self, name, inputs, tolerance=0):
        """Each input is the numbers of one question. Return the answers."""
        inputs = list(inputs)
        questions = [" ".join([name, *map(str, numbers)]) for numbers in inputs]
        program = os.environ["WHYOOM_REPORT_REFERENCE"]
        of_app = json.loads(subprocess.check_output([program, self.source, *questions]))
        of_page = self.page.evaluate(f"{json.dumps(inputs)}.map((it) => answers.{name}(...it))")
        for question, expected, actual in zip(questions, of_app, of_page, strict=True):
            self.assert_same(actual, expected, f"{self.source.name}: {question}", tolerance)
        return of_app

    def assert_same(self, actual, expected, where, tolerance):
        if isinstance(expected, list):
            for index, pair in enumerate(zip(actual, expected, strict=True)):
                self.assert_same(*pair, f"{where} [{index}]", tolerance)
        elif isinstance(expected, float):
            delta = tolerance or 1e-9 * max(expected, 1)
            self.assertAlmostEqual(actual, expected, delta=delta, msg=where)
        else:
            self.assertEqual(actual, expected, where)

    def test_numbers_and_colours(self):
        self.open(fixture("streams"))
        chance = random.Random(1)
        anything = [chance.randrange(2**bits) for bits in range(1, 51) for _ in range(4)]
        leads = (1, 1.125, 9.995, 10, 99.95, 100, 999.5, 1023.5)
        sizes = around(int(lead * 1024**unit) for unit in range(5) for lead in leads)
        times = around([1000, 999_500, 10**6, 120 * 10**6, 7200 * 10**6])
        self.assert_agree("bytes", zip(sizes + anything))
        self.assert_agree("count", zip(around([1, 1000, 10**6]) + anything))
        self.assert_agree("duration", zip(times + anything))
        self.assert_agree("share", [(0, 0), *((part, 400) for part in range(401))])

        steps = [2**bits for bits in range(0, 36, 3)]
        ticks = itertools.product(steps, [0, 1, 3, 12_345, 40_001])
        self.assert_agree("tick", [(n * step, step, (n + 5) * step) for step, n in ticks])

        colours = [chance.randrange(2**24) for _ in range(200)]
        self.assert_agree("contrasting", zip([0x8C8C8C, 0x8D8C8C, *colours]))
        self.assert_agree("mix", zip(colours, colours[1:], itertools.cycle([0.2, 0.35, 0.4])))

    def test_the_layout_of_segments(self):
        for name in ("oom_fragmentation", "oversized", "streams", "private_pool"):
            moments = [each["moment"] for each in self.open(fixture(name))["moments"]]
            self.assert_agree("map", itertools.product(moments, [300, 1001], [90, 600], [1, 7.5]))

    def test_zooming_and_the_byte_axis(self):
        for source in (fixture("oom_leak"), FIXTURES / "version1.whyoom"):
            device = self.open(source, "--axis=events")
            end = device["eventCount"] + 1
            ranges = [(0, end), (0, 8), (end // 3, end // 3 + 8), (end - 9, end)]
            self.assert_agree("top", ranges)
            zooms = itertools.product(ranges, [0.01, 0.5, 2, 10**6], [0, 0.25, 1])
            self.assert_agree("zoom", [(*ends, factor, at) for ends, factor, at in zooms])
        self.assertIn("capacityLegend", device)

    def test_the_stacked_picture(self):
        for name in ("oom_leak", "ring_wrapped", "streams"):
            end = self.open(fixture(name))["eventCount"] + 1
            views = itertools.product(
                [(0, end), (end // 2, end // 2 + 8)], [0, ALL_DETAIL], [(0, 0), (0, 1), (1, 0)]
            )
            self.assert_agree("picture", [(*ends, 64, n, *kind) for ends, n, kind in views])

    def test_the_long_lived_band(self):
        for n_weights, leak_every in [(8, 2000), (8, 3), (1100, 2000)]:
            source = self.save(weights_under_activations(n_weights, leak_every))
            end = self.open(source)["eventCount"] + 1
            views = [(0, end, 64, detail, 0, 0) for detail in (999, 1000, 1150)]
            _, at_limit, _ = self.assert_agree("picture", views)
            # From a detail of 1,000 on, the band with the weights lies lowest.
            self.assertEqual(at_limit[48][4], -1)

    def test_groups_in_the_plot_and_the_table(self):
        cases = {
            fixture("oom_leak"): [LINE, ROLE],
            FIXTURES / "holders.whyoom": [LINE, ROLE, PHASE, MODULE, HOLDER],
        }
        for source, attributes in cases.items():
            last = self.open(source)["eventCount"]
            ranges = [(0, last), (last // 3, last // 3 + 64), (last // 2, last)]
            styles = [(TRACE, 0), (TRACE, 0b101), (SURVIVORS, 0), (CACHE, 0), (CACHE, 0b1)]
            views = itertools.product(ranges, attributes, styles)
            self.assert_agree("groups", [(*ends, 64, by, *style) for ends, by, style in views])
            periods = itertools.product([*ranges, (last, last)], attributes[1:])
            self.assert_agree("period", [(*ends, by) for ends, by in periods])

    def test_a_thinned_recording_has_a_time_axis(self):
        last = self.open(FIXTURES / "version1.whyoom")["eventCount"]
        self.assert_agree("time", zip([0, *range(1, last, 13), last, last + 1]), tolerance=0.2)


if __name__ == "__main__":
    tap.main()

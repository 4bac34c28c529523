"""The report's tree, ranges and stacked groups, in headless Chromium."""

import itertools
import json
import struct
from dataclasses import dataclass

import recordings
import tap
from browser import SHIFT
from command import FIXTURES
from exporting import MARKUP, fixture, load
from pickles import BASE, MIB
from reporting import TOP_ROWS, ReportCase, numbers_in

RECORDING = FIXTURES / "version2.whyoom"
MEASURES = ["allocated", "freed", "stillAlive", "net", "peak"]
STEP_LANE_FROM_BOTTOM = 10
WEIGHTS_LINE, ACTIVATIONS_LINE, LEAK_LINE = 11, 12, 13
RECORDS_PER_CHUNK = 2000

# For each colour of the legend, how many pixels of a column of the canvas have it.
COUNT_PIXELS = """((right) => {
  const canvas = document.getElementById("canvas");
  const copy = new OffscreenCanvas(1, canvas.height).getContext("2d");
  copy.drawImage(canvas, -Math.round(canvas.width * right), 0);
  const column = copy.getImageData(0, 0, 1, canvas.height);
  const counts = {};
  for (const key of document.querySelectorAll("#legend button")) {
    const wanted = key.querySelector(".swatch").style.backgroundColor;
    counts[key.textContent] = 0;
    for (let i = 0; i < column.data.length; i += 4) {
      counts[key.textContent] += `rgb(${column.data.slice(i, i + 3).join(", ")})` === wanted;
    }
  }
  return counts;
})"""


def label_of(line):
    return f"train.py:{line} forward"


@dataclass
class Block:
    line: int
    size: int
    birth: int
    death: float = float("inf")


class LeakingJob:
    """Weights, activations that come and go, and a leak of blocks that are smaller than those."""

    def __init__(self, n_steps, n_activations, source=b""):
        self.source = source
        self.records = []
        self.blocks = []
        self.moment = 0
        self.step_ends = []
        self.allocate(WEIGHTS_LINE, 64 * MIB)
        for _ in range(n_steps):
            self.run_step(n_activations)

    def append(self, kind, address, size=0, line=WEIGHTS_LINE):
        stack = 2 + line - WEIGHTS_LINE
        self.records.append(recordings.record(kind, address, size, self.moment, stack=stack))

    def allocate(self, line, size):
        index = len(self.blocks)
        self.append(recordings.ALLOC, BASE + index * 64 * MIB, size, line)
        self.moment += 1
        self.blocks.append(Block(line, size, self.moment))
        return index

    def free(self, index):
        self.append(recordings.FREE_COMPLETED, BASE + index * 64 * MIB, self.blocks[index].size)
        self.moment += 1
        self.blocks[index].death = self.moment

    def run_step(self, n_activations):
        for _ in range(n_activations // 20):
            for index in [self.allocate(ACTIVATIONS_LINE, MIB + 512 * i) for i in range(20)]:
                self.free(index)
        self.allocate(LEAK_LINE, MIB // 2)
        self.step_ends.append(self.moment)
        self.append(recordings.STEP, len(self.step_ends))

    def save(self, path):
        lines = (WEIGHTS_LINE, ACTIVATIONS_LINE, LEAK_LINE)
        symbols = [(recordings.FRAME, struct.pack("<IIi", 1, 2, line)) for line in lines]
        symbols += [(recordings.STACK, struct.pack("<I", frame)) for frame in (2, 3, 4)]
        symbols.append((recordings.SOURCE, struct.pack("<II", 1, LEAK_LINE) + self.source + b"\n"))
        starts = range(0, len(self.records), RECORDS_PER_CHUNK)
        runs = [self.records[start : start + RECORDS_PER_CHUNK] for start in starts]
        parts = recordings.chunks([], *runs, more_symbols=symbols)
        path.write_bytes(b"".join(part.ljust(recordings.CHUNK_SIZE, b"\0") for part in parts))
        return path

    def find_peak(self, first, last):
        changes = [0] * (self.moment + 2)
        for block in self.blocks:
            changes[block.birth] += block.size
            changes[min(block.death, self.moment + 1)] -= block.size
        totals = list(itertools.accumulate(changes))
        return max(range(first, last + 1), key=totals.__getitem__)

    def figures(self, first, last):
        """For each line, the bytes of each of MEASURES between the two moments."""
        peak = self.find_peak(first, last)
        figures = {}
        for block in self.blocks:
            is_born = first < block.birth <= last
            is_freed = first < block.death <= last
            is_at_peak = block.birth <= peak < block.death
            signs = [is_born, is_freed, is_born and not is_freed, is_born - is_freed, is_at_peak]
            sums = figures.setdefault(label_of(block.line), [0] * len(signs))
            for index, sign in enumerate(signs):
                sums[index] += sign * block.size
        return figures


class Tree(ReportCase):
    def shown_figures(self):
        labels = self.page.get_all(f"{TOP_ROWS} .label", "textContent")
        columns = [self.column_of_bytes(f"{TOP_ROWS} [data-measure={it}]") for it in MEASURES]
        return {label: row for label, *row in zip(labels, *columns, strict=True)}

    def shown_period(self):
        first, last, _peak = numbers_in(self.page.get("#blame > p", "firstChild.textContent"))
        return first, last + 1

    def on_steps(self, right):
        down = 1 - STEP_LANE_FROM_BOTTOM / self.page.get("#canvas", "clientHeight")
        return self.page.point("#canvas", right, down)

    def chosen_option(self, selector):
        return self.page.get(selector, "selectedOptions[0].textContent")

    def count_pixels(self, right):
        return self.page.evaluate(f"{COUNT_PIXELS}({right})")

    def test_the_tree_leads_from_a_line_to_modules_and_blocks(self):
        page = self.open(RECORDING, "--at", "peak")
        page.click(page.point(f"{TOP_ROWS} .arrow"))
        page.click(page.point("#tree [aria-level='2'] .arrow"))
        for level in (1, 2):
            whole = self.column_of_bytes(f"#tree tbody [aria-level='{level}'] [data-bytes]")[0]
            parts = self.column_of_bytes(f"#tree [aria-level='{level + 1}'] [data-bytes]")
            self.assertEqual(sum(parts), whole)

        tensor = page.text("#tree .block .label")
        self.assertRegex(tensor, r"^\[[\d, ]+\] float32$")
        page.click(page.point("#tree .block"))
        self.assertIn(tensor.removesuffix(" float32"), page.text("#details dl"))

        names = page.get_all("#grouping option", "textContent")
        page.choose("#grouping", names.index("Role"))
        by_role = json.loads(self.succeed("top", RECORDING, "--at=peak", "--by=role", "--json"))
        expected = [group["bytes"] for group in by_role["groups"]]
        self.assertEqual(self.column_of_bytes(f"{TOP_ROWS} [data-bytes]"), expected)

    def test_steps_are_chosen_and_source_is_text(self):
        job = LeakingJob(10, 20, f"  kept.append('{MARKUP}')".encode())
        source = job.save(self.folder / "job.whyoom")
        page = self.open(source)
        self.assertEqual(page.get_all("#tree code", "textContent"), [f"kept.append('{MARKUP}')"])

        page.click(self.on_steps(0.3))
        self.assertEqual(self.chosen_option("#blame-moment"), "Step 3")
        self.assertEqual(self.shown_figures(), job.figures(job.step_ends[1], job.step_ends[2]))
        self.assertIn(MARKUP, page.text("#details .frame code"))
        self.assertEqual(page.get_all("img", "src"), [])

        page.click(self.on_steps(0.67), SHIFT)
        self.assertEqual(self.chosen_option("#blame-moment"), "Steps 3 to 7")
        page.click(page.point("#tree th[data-measure=freed] button"))
        self.assertEqual(page.text(f"{TOP_ROWS} .label"), label_of(ACTIVATIONS_LINE))
        page.click(page.point("#clear-period"))
        self.assertEqual(self.chosen_option("#blame-moment"), "Peak")

        for option in ("--redact", "--no-source"):
            path = self.export(source, "bare.html", option, "--highlight", "train.py -kept")
            self.assertNotRegex(path.read_text(), r"kept\.append|-kept")

    def test_an_excerpt_has_exact_figures_and_its_leak_grows_to_the_end(self):
        job = LeakingJob(400, 380)
        page = self.open(job.save(self.folder / "job.whyoom"))
        self.assertIn(f"Of {len(job.blocks):,} allocations", page.text("#notes"))
        self.assertEqual(page.text("#stacks [aria-pressed=true]"), "Groups")

        early, middle, late = (self.count_pixels(right) for right in (0.55, 0.75, 0.95))
        leak, weights = label_of(LEAK_LINE), label_of(WEIGHTS_LINE)
        self.assertGreater(middle[leak] - early[leak], 40)
        self.assertAlmostEqual(late[leak] - middle[leak], middle[leak] - early[leak], delta=6)
        self.assertEqual(late[weights], early[weights])

        page.drag(page.point("#canvas", 0.31, 0.2), page.point("#canvas", 0.77, 0.2))
        self.assertEqual(self.shown_figures(), job.figures(*self.shown_period()))
        page.click(page.point(f"{TOP_ROWS} .arrow"))
        parts = self.column_of_bytes("#tree [aria-level='2'] [data-measure=net]")
        self.assertEqual(sum(parts), self.shown_figures()[leak][MEASURES.index("net")])

        # Between kept moments, a group has what is known to be alive, and the page says so.
        page.wheel(page.point("#canvas", 0.9, 0.5), -2000)
        self.assertIn("groups may have more", page.text("#status"))
        page.hover(page.point("#canvas", 0.5, 0.5))
        label, amount, when, _totals = page.text("#tooltip").splitlines()
        n_leaked = sum(end <= numbers_in(when)[0] + 1 for end in job.step_ends)
        self.assertEqual(label, leak)
        self.assertRegex(amount, r"^At least \d+ MiB$")
        self.assertAlmostEqual(numbers_in(amount)[0], n_leaked / 2, delta=1)

    def test_the_legend_isolates_and_hides_groups(self):
        page = self.open(LeakingJob(10, 20).save(self.folder / "job.whyoom"), "--stack=groups")
        weights, leak, activations = page.get_all("#legend button", "textContent")
        self.assertEqual([weights, leak], [label_of(WEIGHTS_LINE), label_of(LEAK_LINE)])
        whole = self.count_pixels(0.9)

        page.click(page.point("#legend button:nth-child(2)"))
        alone = self.count_pixels(0.9)
        self.assertEqual([alone[weights], alone[activations]], [0, 0])
        self.assertGreater(alone[leak], 10 * whole[leak])
        page.click(page.point("#legend button:nth-child(2)"))
        self.assertEqual(self.count_pixels(0.9), whole)

        page.click(page.point("#legend button"), modifiers=SHIFT)
        self.assertEqual(page.get_all("#legend [aria-pressed=false]", "textContent"), [weights])

    def test_a_highlight_shows_at_any_detail(self):
        source = LeakingJob(40, 20).save(self.folder / "job.whyoom")
        self.open(source, "--detail=1", "--highlight=size<1MiB")
        heights = self.count_pixels(0.9)
        self.assertGreater(heights[label_of(LEAK_LINE)], 40)
        self.assertEqual(heights[label_of(WEIGHTS_LINE)], 0)

    def test_it_opens_on_what_the_options_ask_for(self):
        options = ["--range=1000:2999", "--color=role", "--stack=groups", "--axis=time"]
        page = self.open(fixture("train_python"), *options, "--highlight=size>1MiB")
        self.assertEqual(self.shown_period(), (1000, 3000))
        self.assertIn("Role", self.chosen_option("#grouping"))
        self.assertEqual(page.text("#stacks [aria-pressed=true]"), "Groups")
        self.assertTrue(page.get("#time", "checked"))
        self.assertEqual(page.text("#clear-highlight"), "size>1MiB")
        everything = self.column_of_bytes("#tree tfoot [data-measure=allocated]")
        page.click(page.point("#filter"))
        events = load(fixture("train_python"))["device_traces"][0][1000:3000]
        sizes = [each["size"] for each in events if each["action"] == "alloc"]
        self.assertEqual(everything, [sum(sizes)])
        large = self.column_of_bytes("#tree tfoot [data-measure=allocated]")
        self.assertEqual(large, [sum(size for size in sizes if size > MIB)])

        highlighted = self.pixels()
        page.click(page.point("#clear-highlight"))
        self.assertNotEqual(self.pixels(), highlighted)

    def test_a_highlight_that_finds_nothing_is_refused(self):
        export = ["export", fixture("train_python"), "-o", "x.html", "--highlight"]
        self.assertIn("no block matches", self.refuse(1, *export, "size>1TiB"))
        self.assertIn("size>big", self.refuse(1, *export, "size>big"))


if __name__ == "__main__":
    tap.main()

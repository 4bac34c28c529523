"""A notebook's recording, put together by hand, so that no kernel is needed."""

import json

import recordings as rec
import tap
from command_case import CommandTest
from simulation import MIB

BASE = 1 << 32
EVENTS = [
    rec.record(rec.SEGMENT_ALLOC, BASE, 64 * MIB, time=1, slack=0),
    rec.record(rec.ALLOC, BASE, 8 * MIB, time=10, slack=0),
    rec.record(rec.ALLOC, BASE + 8 * MIB, 20 * MIB, time=110, slack=0),
    rec.record(rec.ALLOC, BASE + 28 * MIB, 4 * MIB, time=120, slack=0),
    rec.record(rec.FREE, BASE + 8 * MIB, 20 * MIB, time=130, slack=0),
]


class Cells(CommandTest):
    def write(self, *cells):
        path = self.folder / "kernel.whyoom"
        parts = rec.chunks([], EVENTS, more_symbols=cells)
        path.write_bytes(b"".join(part.ljust(rec.CHUNK_SIZE, b"\0") for part in parts))
        return path

    def test_a_file_goes_by_its_latest_cell_and_that_cells_lines(self):
        path = self.write(rec.cell_symbol(0, 3), rec.cell_symbol(100, 7, n_lines_above=2))
        [site] = self.json("top", path)["groups"]
        self.assertEqual((site["file"], site["line"]), ("<cell 7>", 12))
        self.assertIn("cell 7, line 12 (forward)", self.run_command("top", path).stdout)

    def test_the_latest_cell_is_measured_from_its_start(self):
        path = self.write(rec.cell_symbol(0, 3), rec.cell_symbol(100, 7))
        [answer] = json.loads(self.run_command("cell", path, "--memory").stdout)["answers"]
        headline = "GPU 0: Cell 7 peaked at 32 MiB (+24 MiB) and ended at 12 MiB (+4 MiB)"
        self.assertEqual(answer["headline"], headline)
        self.assertEqual(answer["curve"][0], 8 * MIB)

    def test_a_cell_that_is_cut_short_or_has_no_number_is_skipped(self):
        kind, whole = rec.cell_symbol(0, 3)
        path = self.write((kind, whole[:8]), rec.cell_symbol(0, 0))
        self.assertEqual(self.json("top", path)["groups"][0]["file"], "train.py")
        self.assertEqual(
            json.loads(self.run_command("cell", path, "--memory").stdout)["answers"], []
        )


if __name__ == "__main__":
    tap.main()

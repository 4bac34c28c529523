"""A folder exports as one report or picture, in memory that does not grow with its files."""

import os
import subprocess

import tap
from exporting import MARKUP, report_data, svg_texts
from pickles import MIB
from ranks import LOAD, holding, snapshot_of, trained
from reporting import ReportCase
from test_memory import IS_SANITIZED


class Folder(ReportCase):
    def setUp(self):
        super().setUp()
        self.ranks = self.folder / "run"
        self.ranks.mkdir()

    def save_ranks(self, *gpus, name="rank{}.pickle"):
        for rank, gpu in enumerate(gpus):
            devices = gpu if isinstance(gpu, dict) else {rank: gpu}
            self.save(snapshot_of(devices), self.ranks / name.format(rank))

    def test_the_report_has_all_ranks_and_the_odd_one_in_full(self):
        odd = trained(kept=200 * MIB)
        odd.tensor(300 * MIB, f"train.py:50:{MARKUP}")
        self.save_ranks(trained(), odd, trained())
        page = self.open(self.ranks)
        self.assertEqual(page.text("#title"), "run")
        self.assertIn("Rank 1 stands out", page.text("#ranks h2"))
        self.assertIn(MARKUP, page.text("#ranks .rank-answer"))
        self.assertEqual(page.get_all("#ranks td:first-child", "textContent"), ["1", "0", "2"])
        self.assertEqual(page.text("#devices"), "GPU 1")
        self.assertGreater(page.get("#ranks img", "naturalWidth"), 1000)
        light = page.get("#ranks img", "src")
        page.click(page.point("#theme"))
        self.assertNotEqual(page.get("#ranks img", "src"), light)

    def test_a_picture_is_aligned_by_step_or_else_by_time(self):
        intruder = {0: holding(400 * MIB, *LOAD), 1: trained()}
        self.save_ranks(trained(), intruder)
        texts = svg_texts(self.export(self.ranks, "ranks.svg"))
        self.assertIn("Step", texts)
        self.assertIn("Rank 1 · Has memory on rank 0's GPU", texts)
        self.save_ranks(trained(), trained(steps=0))
        self.assertIn("Time", svg_texts(self.export(self.ranks, "ranks.svg")))
        self.assertEqual(self.export(self.ranks, "ranks.png").read_bytes()[:4], b"\x89PNG")

    def test_dumps_that_lost_their_start_count_back_from_their_step(self):
        for rank, sizes in enumerate(({}, {18: 64 * MIB})):
            snapshot = snapshot_of({rank: trained(steps=20, sizes=sizes)})
            del snapshot["device_traces"][rank][: 400 + 200 * rank]
            self.save(snapshot, self.ranks / f"rank{rank}_step1000.pickle")
        texts = svg_texts(self.export(self.ranks, "ranks.svg"))
        self.assertIn("1,000", texts)
        self.assertTrue(any(text.startswith("In step 998, rank 1") for text in texts), texts)

    def test_redaction_covers_every_rank(self):
        project = "/home/hildegard/project"
        intruder = {0: holding(400 * MIB, f"{project}/hildegard_tools.py:3:hildegard_load")}
        intruder[1] = trained(project=project)
        owner = trained(project=project, capacity=100 * MIB)
        self.save_ranks(owner, intruder, name="secret_rank{}.pickle")
        (self.ranks / "secret_rank2.pickle").write_bytes(b"\x80\x04")
        plain = self.export(self.ranks, "plain.html")
        self.assertIn("hildegard_load", report_data(plain)["ranks"]["reasons"][0])
        for name in ("redacted.html", "redacted.svg"):
            text = self.export(self.ranks, name, "--redact").read_text()
            self.assertNotIn("hildegard", text)
            self.assertNotIn("secret", text)
        redacted = report_data(self.folder / "redacted.html")["ranks"]
        self.assertEqual(redacted["fix"], report_data(plain)["ranks"]["fix"])
        self.assertEqual([row[0] for row in redacted["rows"]], ["1", "0", "2"])

    def test_refusals(self):
        self.assertIn("no snapshots", self.refuse(1, "export", self.ranks, "-o", "a.html"))
        self.save_ranks(trained(steps=1), trained(steps=1))
        self.assertIn("one rank", self.refuse(2, "export", self.ranks, "-o", "a.pickle"))
        other = self.ranks / "rank1.pickle"
        before = other.read_bytes()
        self.refuse(1, "export", self.ranks, "-o", other, "--format", "png")
        self.assertEqual(other.read_bytes(), before)

    def peak_of_export(self, n_ranks):
        for rank in range(len(os.listdir(self.ranks)), n_ranks):
            os.link(self.ranks / "rank0.pickle", self.ranks / f"rank{rank}.pickle")
        command = [os.environ["WHYOOM_CLI"], "export", self.ranks, "-o", self.folder / "a.html"]
        with subprocess.Popen(command) as process:
            _, status, usage = os.wait4(process.pid, 0)
        self.assertEqual(status, 0)
        return usage.ru_maxrss * 1024

    def test_256_ranks_take_little_more_memory_than_8(self):
        if IS_SANITIZED:
            self.skipTest("a sanitizer keeps freed memory")
        self.save_ranks(trained(steps=24))
        few, many = self.peak_of_export(8), self.peak_of_export(256)
        self.assertEqual(len(report_data(self.folder / "a.html")["ranks"]["rows"]), 256)
        self.assertLess(many - few, 256 * 80 * 1024)


if __name__ == "__main__":
    tap.main()

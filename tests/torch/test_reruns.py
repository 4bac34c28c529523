"""A user applies the advice and runs the job again."""

import json
import re
import shutil

import tap
from harness import SOURCE, TorchCase, require_standin
from recording_case import RUN, succeed

ACCUMULATING = """
    import sys, torch
    from model import LanguageModel, random_batch

    batch, n_passes = map(int, sys.argv[1:])
    model = LanguageModel()
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(4):
        for _ in range(n_passes):
            model(random_batch(batch, length=256)).backward()
        optimizer.step()
        optimizer.zero_grad()
"""
SIZED = """
    import sys, torch
    torch.empty(1 << 20, dtype=torch.uint8, device="cuda")
    torch.empty(int(sys.argv[1]) << 20, dtype=torch.uint8, device="cuda")
"""


class Reruns(TorchCase):
    def setUp(self):
        super().setUp()
        require_standin("needs a small device")

    def record(self, job, *arguments, status=0):
        launcher = [*RUN, "-o", "out", "--"]
        self.run_job(job, *arguments, launcher=launcher, status=status, STANDIN_CAPACITY_MIB=4096)

    def explain(self):
        return " ".join(succeed("explain", self.folder / "out").split())

    def test_the_batch_for_gradient_accumulation_fits_with_it(self):
        shutil.copy(SOURCE / "docs" / "guide" / "examples" / "model.py", self.folder)
        self.record(ACCUMULATING, "48", "1", status=1)
        fixes = json.loads(succeed("explain", "--json", self.folder / "out"))["fixes"]
        [change] = [fix["change"] for fix in fixes if fix["id"] == "smaller_batch"]
        plain, recorded, accumulating = re.findall(r"\d+", change)
        self.assertEqual(recorded, "48")
        self.record(ACCUMULATING, plain, "1")
        self.record(ACCUMULATING, plain, "2", status=1)
        self.record(ACCUMULATING, accumulating, "2")

    def test_an_earlier_run_in_the_folder_is_called_that(self):
        self.record(SIZED, "5000", status=1)
        self.assertNotIn("earlier run", self.explain())
        self.record(SIZED, "100")
        headline = r"^Rank 0 ran out of memory in an earlier run; the latest, \S+, shows no fatal"
        self.assertRegex(self.explain(), headline)

    def test_two_runs_are_not_compared_as_ranks(self):
        self.record(SIZED, "100")
        self.record(SIZED, "1000")
        self.assertRegex(self.explain(), "^No rank ran out of memory or stands out")


if __name__ == "__main__":
    tap.main()

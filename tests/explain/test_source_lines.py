"""`explain --verbose` quotes each line of its tables."""

import contextlib
import os

import tap
from command import whyoom
from command_case import CommandTest
from simulation import GIB, MIB, Gpu, OutOfMemory

CODE = "def main():\n    weights = load()\n"


class SourceLines(CommandTest):
    def explain(self, code, *options):
        gpu = Gpu(capacity=GIB)
        gpu.tensor(900 * MIB, "/no/such/job/train.py:2:main")
        with contextlib.suppress(OutOfMemory):
            gpu.tensor(900 * MIB, "/no/such/job/train.py:2:main")
        local = self.folder / "train.py"
        local.write_text(code)
        os.utime(local, (0, 0))
        rule = f"--source-path=/no/such/job={self.folder}"
        return self.run_command("explain", self.save(gpu.snapshot()), rule, *options).stdout

    def test_line_is_under_its_site(self):
        self.assertRegex(self.explain(CODE, "--verbose"), r"train.py:2 main\n +weights = load")

    def test_changed_file_is_not_quoted(self):
        self.assertNotIn("load()", self.explain(CODE.replace("main", "other"), "--verbose"))

    def test_markdown_has_no_local_text(self):
        self.assertNotIn("load()", self.explain(CODE, "--verbose", "--markdown"))

    def test_rule_needs_two_folders(self):
        done = whyoom("explain", "job.pickle", "--source-path=/job")
        self.assertEqual(done.returncode, 2)
        self.assertIn("FROM=TO", done.stderr)


if __name__ == "__main__":
    tap.main()

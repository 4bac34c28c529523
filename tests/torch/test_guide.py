"""Follows the README and each page of the guide, in a copy of the guide's examples.

A `console` block is run, and must print what it shows, where `...` stands for any text. A command
must succeed, unless its output shows an OOM or `echo $?` comes next. A `diff` block is applied.

test_notebook.py and test_remote.py follow the page that needs a kernel and an sshd. The blocks of
installing and of `./dev` are left out, since they would build the project again.
"""

import os
import re
import shutil
import subprocess
import unittest
from pathlib import Path

import tap
from harness import PYTHON, SOURCE, TorchCase, job_environment, require_standin

GUIDE = SOURCE / "docs" / "guide"
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
STATUS_COMMAND = "echo $?"
# Four cards of 16 GiB, as the guide says, and torchrun on a free port of the loopback.
MACHINE = {
    "STANDIN_DEVICES": 4,
    "STANDIN_CAPACITY_MIB": 16384,
    "PET_RDZV_BACKEND": "c10d",
    "PET_RDZV_ENDPOINT": "127.0.0.1:0",
    "PET_LOCAL_ADDR": "127.0.0.1",
}
# Now and then a thread of PyTorch aborts a rank while Python shuts down, with or without Whyoom.
ENDS_RANKS_EARLY = """
import atexit, os, sys

def end_rank():
    if "LOCAL_RANK" in os.environ and not hasattr(sys, "last_value"):
        import whyoom
        whyoom.stop()
        os._exit(0)

atexit.register(end_rank)
"""


def read_commands(block):
    """Each command of a console block, with its output and its exit status."""
    commands = []
    for command, shown in COMMAND.findall(block):
        if command == STATUS_COMMAND:
            commands[-1] = (*commands[-1][:2], int(shown))
        else:
            commands.append((command, shown, 1 if "OutOfMemoryError" in shown else 0))
    return commands


def is_shown(printed, shown):
    """Line breaks count as spaces, since a longer path or process id moves them."""
    parts = (re.escape(" ".join(part.split())) for part in shown.split("..."))
    return re.fullmatch(".*".join(parts), " ".join(printed.split())) is not None


def read_side(hunk, sign):
    """The lines of a hunk before the change, with "-", or after it, with "+"."""
    return "".join(f"\n{line[1:]}" for line in hunk.splitlines() if line[0] in (" ", sign)) + "\n"


class Matching(unittest.TestCase):
    def test_only_an_elision_stands_for_other_text(self):
        printed = "GPU 0: The peak\nis 4 GiB (1.5%)\n\nMore\n"
        self.assertTrue(is_shown(printed, "GPU 0: ... is 4 GiB (1.5%)\n...\n"))
        for shown in ("", "GPU 0: ... is 4 GiB (1.5%)\n", "... is 5 GiB ...", "The peak ..."):
            self.assertFalse(is_shown(printed, shown), shown)


class Following(TorchCase):
    def setUp(self):
        super().setUp()
        require_standin("the figures are for the stand-in's cards")
        shutil.copytree(GUIDE / "examples", self.folder, dirs_exist_ok=True)
        programs = (Path(os.environ["WHYOOM_CLI"]).parent, Path(PYTHON).parent, os.environ["PATH"])
        path = os.pathsep.join(map(str, programs))
        self.environment = job_environment(PATH=path, PYTHONPATH="", **MACHINE)

    def run_line(self, command, shown, status=0):
        done = subprocess.run(
            ["bash", "-c", command],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        account = f"\n$ {command}\n{done.stdout}\nThe page shows:\n{shown}"
        self.assertEqual(done.returncode, status, account)
        self.assertTrue(is_shown(done.stdout, shown), account)

    def apply_diff(self, block):
        hunks = [(read_side(hunk, "-"), read_side(hunk, "+")) for hunk in block.split("@@\n")]
        sources = {path: path.read_text() for path in self.folder.glob("*.py")}
        [path] = [path for path in sources if all(old in sources[path] for old, _ in hunks)]
        for old, new in hunks:
            path.write_text(path.read_text().replace(old, new))

    def follow(self, page):
        for language, block in BLOCK.findall(page.read_text()):
            if language == "console":
                for command, shown, status in read_commands(block):
                    self.run_line(command, shown, status)
            elif language == "diff":
                self.apply_diff(block)
        self.assertTrue(list(self.folder.rglob("*.whyoom")), "The page recorded nothing")

    def test_readme(self):
        self.follow(SOURCE / "README.md")

    def test_first_oom(self):
        self.follow(GUIDE / "first-oom.md")

    def test_find_a_leak(self):
        self.follow(GUIDE / "find-a-leak.md")

    def test_make_it_fit(self):
        self.follow(GUIDE / "make-it-fit.md")

    def test_fragmentation(self):
        self.follow(GUIDE / "fragmentation.md")

    def test_many_gpus(self):
        self.write_job(ENDS_RANKS_EARLY, "sitecustomize.py")
        self.environment["PYTHONPATH"] = str(self.folder)
        self.follow(GUIDE / "many-gpus.md")

    def test_ci(self):
        self.follow(GUIDE / "ci.md")

    def test_the_recipe_for_a_snapshot(self):
        recipe = dict(BLOCK.findall((GUIDE / "first-oom.md").read_text()))["python"]
        self.write_job(f"import torch\n\ndef train():\n    import validate\n\n{recipe}")
        self.run_line("python job.py", "... torch.OutOfMemoryError ...", status=1)
        self.run_line("whyoom explain snapshot.pickle", "GPU 0: Out of memory ... model.py ...")

    def test_no_page_with_commands_is_left_out(self):
        for page in GUIDE.glob("*.md"):
            if "```console" in page.read_text():
                self.assertTrue(hasattr(self, f"test_{page.stem.replace('-', '_')}"), page.name)


if __name__ == "__main__":
    tap.main()

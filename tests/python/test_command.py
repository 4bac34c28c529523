"""`python -m whyoom` finds the command, and hands it all that the package does not do itself."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import tap
from command import SOURCE, whyoom

BUILT_PACKAGES = Path(os.environ["WHYOOM_BUILD"]) / "libcapture" / "python"
PRINT_COMMAND = "from whyoom._command import find_command; print(find_command())"
# Not in Python, which would ignore the signals again.
REPORTING_COMMAND = """#!/bin/sh
printf '%s\\n' "$@"
while read -r name mask; do [ "$name" != SigIgn: ] || echo "$mask"; done </proc/$$/status
exit 7
"""


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()

    def add_package(self, where):
        left_out = shutil.ignore_patterns("*.so.p", "__pycache__")
        shutil.copytree(BUILT_PACKAGES / "whyoom", self.folder / where / "whyoom", ignore=left_out)
        return self.folder / where

    def add_command(self, where, text=REPORTING_COMMAND):
        path = self.folder / where / "whyoom"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)
        return path

    def python(self, packages, *arguments):
        environment = {**os.environ, "PYTHONPATH": str(packages), "PATH": f"{self.folder}/on-path"}
        command = [sys.executable, "-B", *arguments]
        return subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")


class Finding(Case):
    def found(self, packages):
        return self.python(packages, "-c", PRINT_COMMAND).stdout.strip()

    def test_its_own_command_comes_before_the_one_on_path(self):
        self.add_command("on-path")
        for packages, command in {
            "venv/lib/python3.9/site-packages": "venv/bin",
            "fedora/lib64/python3.13/site-packages": "fedora/bin",
            "wheel/libexec/whyoom/python": "wheel/bin",
            "meson/lib/x86_64-linux-gnu/whyoom/python": "meson/bin",
            "target": "target/bin",
            "build/libcapture/python": "build/app/cli",
        }.items():
            expected = self.add_command(command)
            self.assertEqual(self.found(self.add_package(packages)), str(expected))

    def test_a_command_above_the_prefix_is_not_its_own(self):
        packages = self.add_package("lib/venv/lib/python3.9/site-packages")
        self.add_command("bin")
        self.assertEqual(self.found(packages), "None")
        expected = self.add_command("on-path")
        self.assertEqual(self.found(packages), str(expected))


class Forwarding(Case):
    def test_the_built_command_answers(self):
        arguments = ["summary", "--json", SOURCE / "data" / "sample.pickle"]
        done = self.python(BUILT_PACKAGES, "-m", "whyoom", *arguments)
        self.assertEqual(json.loads(done.stdout), json.loads(whyoom(*arguments).stdout))

    def test_arguments_status_and_signals_are_as_without_python(self):
        packages = self.add_package("packages")
        command = self.add_command("on-path")
        for arguments in (
            [],
            ["--help"],
            ["new-subcommand", "--", "two words", "-h"],
            ["run", "--view", "--", "python", "train.py"],
        ):
            done = self.python(packages, "-m", "whyoom", *arguments)
            direct = subprocess.run([command, *arguments], capture_output=True, encoding="utf-8")
            self.assertEqual((done.returncode, done.stdout), (7, direct.stdout))

    def test_a_missing_command_is_explained(self):
        packages = self.add_package("packages")
        done = self.python(packages, "-m", "whyoom", "explain", "x.whyoom")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, r"\Awhyoom: .*not installed.*GLib.*pip install.*\n\Z")
        done = self.python(packages, "-m", "whyoom", "--help")
        self.assertEqual(done.returncode, 0)
        self.assertRegex(done.stdout, r"(?s)run\|doctor.*not\s+installed")

    def test_a_command_that_cannot_start_is_named(self):
        command = self.add_command("on-path", "for another machine")
        done = self.python(self.add_package("packages"), "-m", "whyoom", "explain")
        self.assertEqual(done.returncode, 1)
        self.assertEqual(done.stderr, f"whyoom: {command}: Exec format error\n")


if __name__ == "__main__":
    tap.main()

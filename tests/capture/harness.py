"""What the capture tests share: a folder for each test, and jobs that record into it."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from command import whyoom

BUILD = Path(os.environ["WHYOOM_BUILD"])
JOB = BUILD / "tests" / "capture" / "job"
PACKAGE = BUILD / "libcapture" / "python" / "whyoom"
MIB = 1 << 20

# The test's own, and any others, separated by spaces.
PYTHONS = [sys.executable, *os.environ.get("WHYOOM_TEST_PYTHONS", "").split()]


class CaptureTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        self.environment = {**os.environ, "XDG_RUNTIME_DIR": str(self.folder)}
        for name in ("RANK", "SLURM_PROCID", "OMPI_COMM_WORLD_RANK", "WHYOOM_SPOOL"):
            self.environment.pop(name, None)

    def run_command(self, command, status=0, preexec_fn=None, **variables):
        environment = {**self.environment, **variables}
        done = subprocess.run(
            command,
            env=environment,
            cwd=self.folder,
            capture_output=True,
            text=True,
            errors="replace",
            preexec_fn=preexec_fn,
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def record(self, habit, steps, max_size=MIB, devices=("0",)):
        """The path of a recording of job.c."""
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        done = self.run_command([JOB, habit, folder, str(steps), str(max_size), *devices])
        self.assertEqual(done.stderr, "")
        (path,) = folder.iterdir()
        return path

    def output(self, *arguments):
        done = whyoom(*arguments)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def ask(self, command, *arguments):
        return json.loads(self.output(command, "--json", *arguments))

    def warnings(self, path):
        return [warning["code"] for warning in self.ask("summary", path)["warnings"]]

"""Starts jobs that need no PyTorch. Other jobs may be running, so tests look only at their own."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import textwrap
import unittest
from pathlib import Path

from attaching import ALLOW_TRACING, read_status
from command import whyoom

PACKAGES = Path(os.environ["WHYOOM_BUILD"]) / "libcapture" / "python"
STUB = Path(__file__).parent / "stub"
NOBODY = 65534

# Keeps running bytecode, and answers each line of input with that expression's value.
IDLE = """
    import select, sys
    def answer_questions():
        print("ready", flush=True)
        while True:
            if select.select([0], [], [], 0.01)[0]:
                print(eval(input()), flush=True)
    answer_questions()
"""
UNPREPARED = "\n    import torch" + IDLE
# Through the C interface: 3000 bytes in a segment of 2 MiB on GPU 1.
RECORDING = (
    f"""
    import ctypes, sys
    from ctypes import c_size_t, c_uint64, c_void_p
    library = ctypes.CDLL({str(PACKAGES / "whyoom" / "libwhyoom-capture.so")!r})
    assert library.whyoom_start(b".", c_uint64(0)) == 0
    address = c_void_p(1 << 30)
    library.whyoom_record_segment_alloc(1, address, c_size_t(2 << 20), None, None)
    library.whyoom_record_alloc(1, address, c_size_t(3000), c_size_t(3072), None, None)
"""
    + IDLE
)


class JobCase(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name).resolve()
        self.links = self.folder / "run" / "whyoom"
        self.links.parent.mkdir()
        library = self.folder / "libtorch_python.so"
        library.write_bytes(b"stub")
        self.environment = {
            **os.environ,
            "XDG_RUNTIME_DIR": str(self.links.parent),
            "STUB_TORCH_LIBRARY": str(library),
            "PYTHONPATH": str(STUB),
        }
        for name in ("DISPLAY", "WAYLAND_DISPLAY", "RANK"):
            self.environment.pop(name, None)

    def write_script(self, source, name="job.py"):
        path = self.folder / name
        path.write_text(ALLOW_TRACING + textwrap.dedent(source))
        return path

    def start_command(self, command, user=None, **variables):
        """Waits for its first line. It and its children are killed at the end of the test."""
        job = subprocess.Popen(
            command,
            cwd=self.folder,
            env={**self.environment, **variables},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            user=user,
            start_new_session=True,
        )
        self.addCleanup(self.end, job)
        if not job.stdout.readline():
            self.fail(job.stderr.read())
        return job

    def start(self, source, *arguments, python=sys.executable, **variables):
        return self.start_command([python, self.write_script(source), *arguments], **variables)

    def start_unshared(self, options, source):
        if subprocess.run(["unshare", "--mount", "--pid", "true"], capture_output=True).returncode:
            self.skipTest("namespaces cannot be made here")
        return self.start_command(["unshare", *options, sys.executable, self.write_script(source)])

    def end(self, job):
        """Returns what the job has written to standard error."""
        if job.returncode is not None:
            return ""
        os.killpg(job.pid, signal.SIGKILL)
        return job.communicate()[1]

    def whyoom(self, *arguments, **variables):
        arguments = [str(argument) for argument in arguments]
        return whyoom(*arguments, cwd=self.folder, env={**self.environment, **variables})

    def listed(self, pid, **variables):
        """The entry for `pid` in `whyoom jobs --json`, or None."""
        done = self.whyoom("jobs", "--json", **variables)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        entries = [job for job in json.loads(done.stdout)["jobs"] if job["pid"] == pid]
        self.assertLessEqual(len(entries), 1)
        return entries[0] if entries else None

    def ask(self, job, expression):
        job.stdin.write(expression + "\n")
        job.stdin.flush()
        return job.stdout.readline().strip()

    def assert_runs_on(self, job):
        self.assertEqual(read_status(job.pid, "TracerPid"), "0")
        self.assertNotIn(read_status(job.pid, "State"), "tT")
        self.assertEqual(self.ask(job, "42"), "42")
        self.assertEqual(self.requests(job), [])

    def requests(self, job):
        return list(Path("/tmp").glob(f"whyoom-attach-{job.pid}-*"))

    def attach(self, job, *options, **variables):
        """Returns the recording's path."""
        done = self.whyoom("attach", job.pid, "--no-window", "--timeout=120", *options, **variables)
        self.assertEqual(done.returncode, 0, done.stderr)
        return Path(done.stdout.removesuffix("\n"))

    def start_attaching(self, job, **variables):
        command = [os.environ["WHYOOM_CLI"], "attach", str(job.pid), "--no-window", "--timeout=120"]
        process = subprocess.Popen(
            command,
            cwd=self.folder,
            env={**self.environment, **variables},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        self.addCleanup(self.end, process)
        return process

    def assert_refused(self, pid, message, *options, command="attach", **variables):
        done = self.whyoom(command, pid, *options, **variables)
        self.assertEqual((done.returncode, done.stdout), (1, ""), done.stderr)
        self.assertRegex(done.stderr, f"(?m)^whyoom: process {pid}: .*{message}")
        self.assertEqual(list(self.folder.glob("*.whyoom")), [])

    def require_root(self):
        if os.geteuid() != 0:
            self.skipTest("only root can act as another user")

"""What the tests that attach to a job have in common, with and without PyTorch."""

import functools
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

# A job's first line. Where Yama's ptrace_scope is 1, it lets any process of this user attach.
ALLOW_TRACING = "import ctypes; ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1), 0, 0, 0)\n"
PTRACE_SEIZE = 0x4206


@functools.cache
def may_trace():
    """Tries it on a child, without Whyoom, so that a fault of Whyoom's cannot pass for a skip."""
    script = f"{ALLOW_TRACING}print(flush=True); input()"
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **streams) as child:
        child.stdout.readline()
        seize = f"import ctypes; exit(ctypes.CDLL(None).ptrace({PTRACE_SEIZE}, {child.pid}, 0, 0))"
        is_allowed = subprocess.run([sys.executable, "-c", seize]).returncode == 0
        child.kill()
    return is_allowed


def require_tracing(case, needs_gdb=True):
    if not may_trace():
        case.skipTest("ptrace is forbidden here")
    if needs_gdb and shutil.which("gdb") is None:
        case.skipTest("gdb is not installed")


def find_python_with_remote_exec():
    """$WHYOOM_PYTHON314, or a Python of 3.14 or later on the path; or None."""
    names = [os.environ.get("WHYOOM_PYTHON314", ""), *(f"python3.{n}" for n in range(14, 20))]
    for path in filter(None, map(shutil.which, names)):
        command = [path, "-c", "import sys; sys.remote_exec"]
        if subprocess.run(command, capture_output=True).returncode == 0:
            return path
    return None


def read_status(pid, field):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(line.split()[1] for line in lines if line.startswith(f"{field}:"))


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError("the condition never came true")
        time.sleep(0.02)

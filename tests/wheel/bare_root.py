"""A root with an old glibc and a Python, and no shell, fonts, locales or other libraries."""

import os
import subprocess
from pathlib import Path

SYSROOT = Path(os.environ["WHYOOM_SYSROOT"])
PYTHON_PREFIX = Path(os.environ["WHYOOM_BARE_PYTHON"])
[TORCH] = Path(os.environ["WHYOOM_TORCH_PYTHON"]).parents[1].glob("lib/python3*/site-packages")
SANDBOX = ["bwrap", "--die-with-parent", "--dev", "/dev", "--bind", "/proc", "/proc"]
CONTENTS = {
    "/lib64": SYSROOT / "lib64",
    "/opt/python": PYTHON_PREFIX,
    "/opt/torch": TORCH,
    "/opt/standin": Path(os.environ["WHYOOM_STANDIN"]).parent,
}


def why_there_is_no_root():
    """None if one can be made. Containers often forbid namespaces."""
    done = subprocess.run(["bwrap", "--bind", "/", "/", "true"], capture_output=True, text=True)
    return None if done.returncode == 0 else " ".join(done.stderr.split())


def run_in_root(home, command, variables, mounts=()):
    """`home` is /home there. The command gets no environment variable but HOME and `variables`."""
    words = [*SANDBOX, "--tmpfs", "/tmp", "--bind", home, "/home", "--chdir", "/home"]
    for inside, outside in {**CONTENTS, **dict(mounts)}.items():
        words += ["--ro-bind", outside, inside]
    words.append("--clearenv")
    for name, value in {"HOME": "/home", **variables}.items():
        words += ["--setenv", name, value]
    return subprocess.run(
        [*words, *command],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=900,
    )

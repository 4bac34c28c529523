"""Runs job scripts on the PyTorch that `./dev test --torch` chose, with or without the stand-in.

Under `./dev test --gpu` they run on real GPUs instead. A test is then skipped if its source, or
that of a job that it writes, names something that only the stand-in has.
"""

import inspect
import json
import os
import re
import subprocess
import tempfile
import textwrap
import unittest
from pathlib import Path

SOURCE = Path(os.environ["WHYOOM_SOURCE"])
JOBS = SOURCE / "tests" / "torch" / "jobs"
PACKAGE_PATH = Path(os.environ["WHYOOM_BUILD"]) / "libcapture" / "python"
PYTHON = os.environ.get("WHYOOM_TORCH_PYTHON")
IS_OLD = "torch-2.5" in (PYTHON or "") or os.environ.get("WHYOOM_GPU_TORCH", "").startswith("2.5.")
STANDIN = os.environ.get("WHYOOM_STANDIN")
MIB = 1 << 20
N_REAL_GPUS = int(os.environ.get("WHYOOM_GPUS", 0))

STANDIN_CONTROL = re.compile(r"\b(standin_\w+|STANDIN_\w+)")
SECOND_GPU = re.compile(r"cuda:1|cuda:\{|device\(1\)")


def require_standin(reason):
    if N_REAL_GPUS:
        raise unittest.SkipTest(f"{reason}, and this is a real GPU")


def require_what_is_named(source):
    if control := STANDIN_CONTROL.search(source):
        require_standin(f"needs the stand-in's {control[0]}")
    if N_REAL_GPUS == 1 and SECOND_GPU.search(source):
        raise unittest.SkipTest("needs two GPUs")


def job_environment(cuda=True, **variables):
    """The environment for a job: on the stand-in's two devices or real ones, or on the CPU only."""
    require_what_is_named(" ".join(variables))
    settings = ("PYTORCH_",) if N_REAL_GPUS else ("PYTORCH_", "STANDIN_", "CUDA_VISIBLE_")
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(settings) and name != "RANK"
    }
    # Meson has freed memory overwritten with a random byte, but under max_split_size_mb the
    # allocator of PyTorch 2.5 reads a block that it has deleted.
    if IS_OLD:
        inherited.pop("MALLOC_PERTURB_", None)
    gpu = {} if N_REAL_GPUS else {"LD_PRELOAD": STANDIN}
    # An empty CUDA_VISIBLE_DEVICES hides a real GPU.
    device = gpu if cuda else {"CUDA_VISIBLE_DEVICES": ""}
    return {
        **inherited,
        **device,
        "PYTHONPATH": f"{PACKAGE_PATH}:{JOBS}",
        "OMP_NUM_THREADS": "1",
        "HF_HUB_OFFLINE": "1",
        **{name: str(value) for name, value in variables.items()},
    }


def reported(done):
    """What a finished job printed as JSON on its last line."""
    return json.loads(done.stdout.splitlines()[-1])


class TorchCase(unittest.TestCase):
    """Each test has an empty `folder`, which is where its jobs run."""

    def setUp(self):
        if PYTHON is None:
            self.skipTest("needs PyTorch: run ./dev test --torch")
        require_what_is_named(inspect.getsource(getattr(self, self._testMethodName)))
        # A GPU machine's Python may be too old for enterContext().
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write_job(self, source, name="job.py"):
        require_what_is_named(source)
        path = self.folder / name
        path.write_text(textwrap.dedent(source))
        return path

    def run_command(self, command, cuda=True, status=0, timeout=300, **variables):
        """The finished process, which must have exited with `status` unless that is None."""
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=job_environment(cuda, **variables),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        if status is not None:
            self.assertEqual(done.returncode, status, f"\n{done.stdout}\n{done.stderr}")
        return done

    def run_job(self, script, *arguments, launcher=(), **options):
        """Run a script, given as a path or as source text. `launcher` goes before `python`.

        The other options are those of `run_command`; any in capitals are environment variables.
        """
        path = script if isinstance(script, Path) else self.write_job(script)
        return self.run_command([*launcher, PYTHON, path, *arguments], **options)

"""What a check is, and what it has to work with."""

from __future__ import annotations

import contextlib
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from .. import start, stop
from .reader import CPU, Record, Recording

MIB = 1 << 20
# Samples are due within a tenth of a second. The rest is for a busy machine.
SAMPLE_PATIENCE_S = 20.0


class MismatchError(Exception):
    """Whyoom is wrong on this machine. The message says how."""


class UnableError(Exception):
    """The check cannot tell, through no fault that it has found in Whyoom."""


class Check(NamedTuple):
    name: str
    # Returns what it found to be right, or raises one of the errors above.
    run: Callable[[Job], str]
    needs_gpu: bool = False
    # In a process that has not imported PyTorch, and that Whyoom has not touched.
    needs_new_process: bool = False
    # Unless it passes, the later checks are skipped.
    is_essential: bool = False


def mib(size: int) -> str:
    return f"{size / MIB:,.1f} MiB"


def require_equal(what: str, recorded: object, expected: object, source: str = "PyTorch") -> None:
    if recorded != expected:
        raise MismatchError(f"{what} is {recorded} in the recording, but {source} says {expected}")


def whyoom_lines(output: str) -> list[str]:
    lines = output.splitlines()
    return [line.removeprefix("whyoom: ") for line in lines if line.startswith("whyoom: ")]


class Job:
    """One check's job. It uses the first GPU that PyTorch sees, or else the CPU."""

    def __init__(self, log: Path, has_gpu: bool, tell: Callable[[str, str], None]) -> None:
        self.has_gpu = has_gpu
        self.device = "cuda:0" if has_gpu else "cpu"
        self.index = 0 if has_gpu else CPU
        # Adds a line to the report's versions.
        self.tell = tell
        # That of the latest recording.
        self.folder = log.parent
        self._log = log

    def allocate(self, size: int) -> Any:
        import torch

        return torch.empty(size, dtype=torch.uint8, device=self.device)

    def output(self) -> str:
        """What this process has printed, its libraries included."""
        return self._log.read_text(errors="replace")

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        """Raises UnableError with whatever Whyoom has complained of meanwhile."""
        self.folder = Path(tempfile.mkdtemp(dir=self._log.parent))
        n_earlier = len(self.output())
        start(self.folder, cpu=not self.has_gpu)
        try:
            yield
        finally:
            stop()
        complaints = whyoom_lines(self.output()[n_earlier:])
        if complaints:
            raise UnableError(complaints[0])

    def read(self) -> Recording:
        """The latest recording, which may still be running."""
        path = next(self.folder.glob("*.whyoom"), None)
        if path is None:
            raise MismatchError("no recording was written")
        recording = Recording(path)
        spool = recording.spool()
        return Recording(spool) if spool is not None and spool.exists() else recording

    def wait_for_samples(self) -> list[Record]:
        deadline = time.monotonic() + SAMPLE_PATIENCE_S
        while not (samples := self.read().samples(self.index)):
            if time.monotonic() > deadline:
                raise MismatchError(f"the GPU was not sampled within {SAMPLE_PATIENCE_S:g} s")
            time.sleep(0.02)
        return samples

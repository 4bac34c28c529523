"""The temporary folder of a kernel's recording, which lasts as long as the kernel."""

from __future__ import annotations

import contextlib
import fcntl
import os
import shutil
import tempfile
from pathlib import Path

PREFIX = "whyoom-kernel-"


def _lock(folder: Path) -> int:
    """Returns the descriptor that holds the lock, which ends with its process."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def _remove_abandoned() -> None:
    """Kernels that were killed leave theirs. The latest stays, since it may tell why."""
    abandoned = []
    for folder in Path(tempfile.gettempdir()).glob(f"{PREFIX}*"):
        with contextlib.suppress(OSError):
            times = [file.stat().st_mtime for file in folder.glob("*.whyoom")]
            if times and folder.lstat().st_uid == os.getuid():
                os.close(_lock(folder))
                abandoned.append((max(times), folder))
    for _, folder in sorted(abandoned)[:-1]:
        shutil.rmtree(folder, ignore_errors=True)


class Folder:
    def __init__(self) -> None:
        """Raises OSError."""
        _remove_abandoned()
        self.path = Path(tempfile.mkdtemp(prefix=PREFIX))
        self._pid = os.getpid()
        self._descriptor: int | None = None
        # Where a file system has no locks, no kernel can take the folder for abandoned either.
        with contextlib.suppress(OSError):
            self._descriptor = _lock(self.path)

    def remove(self) -> None:
        """A forked child leaves it to the kernel."""
        if os.getpid() == self._pid:
            shutil.rmtree(self.path, ignore_errors=True)
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

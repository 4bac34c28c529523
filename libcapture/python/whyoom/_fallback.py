"""Where a self-check fails, PyTorch's own history stands in, dumped at each OOM and at the end."""

from __future__ import annotations

import contextlib
from pathlib import Path

from . import _oom_observer
from ._dumps import SNAPSHOT_NAME, dump
from ._library import UnsupportedError, say, tell_runner

MAX_ENTRIES = 100_000
# Beyond these only the latest is kept. A job may catch thousands, and its last may be its end.
N_FIRST_OOMS = 3


class History:
    def __init__(self, folder: str) -> None:
        import torch

        backend = torch.cuda.get_allocator_backend()
        if backend != "native":
            raise UnsupportedError(f"the {backend} backend keeps no history either")

        self._folder = Path(folder)
        self._n_ooms = 0
        self._latest: Path | None = None
        # If the job records a history of its own, its settings stay.
        self._is_ours = not getattr(torch._C, "_cuda_isHistoryEnabled", bool)()
        if self._is_ours:
            torch.cuda.memory._record_memory_history(stacks="python", max_entries=MAX_ENTRIES)
        _oom_observer.add(self, self._dump_oom)

    def _dump_oom(self) -> None:
        self._n_ooms += 1
        is_routine = self._n_ooms > N_FIRST_OOMS
        if self._n_ooms == N_FIRST_OOMS + 1:
            say(f"of this and later OOMs, only the latest is kept in {self._folder}")
        folder = dump(self._folder, "oom", is_routine)
        if folder is None:
            return
        if is_routine:
            folder = self._replace_latest(folder)
        tell_runner("oom", folder / SNAPSHOT_NAME)

    def _replace_latest(self, folder: Path) -> Path:
        """The one before stays until this is whole, since a kill may come at any moment."""
        if self._latest is not None:
            with contextlib.suppress(OSError):
                (folder / SNAPSHOT_NAME).replace(self._latest / SNAPSHOT_NAME)
                folder.rmdir()
                return self._latest
        self._latest = folder
        return folder

    def finish(self) -> None:
        import torch

        _oom_observer.remove(self)
        folder = dump(self._folder, "end")
        if folder is not None:
            tell_runner("end", folder / SNAPSHOT_NAME)
        if self._is_ours:
            torch.cuda.memory._record_memory_history(None)

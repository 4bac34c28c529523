"""Where a self-check fails, PyTorch's own history stands in, dumped at each OOM and at the end."""

from __future__ import annotations

from pathlib import Path

from ._dumps import dump
from ._library import UnsupportedError
from ._oom_observer import dump_ooms_into

MAX_ENTRIES = 100_000


class History:
    def __init__(self, folder: str) -> None:
        import torch

        backend = torch.cuda.get_allocator_backend()
        if backend != "native":
            raise UnsupportedError(f"the {backend} backend keeps no history either")

        self._folder = Path(folder)
        # If the job records a history of its own, its settings stay.
        self._is_ours = not getattr(torch._C, "_cuda_isHistoryEnabled", bool)()
        if self._is_ours:
            torch.cuda.memory._record_memory_history(stacks="python", max_entries=MAX_ENTRIES)
        dump_ooms_into(self._folder)

    def finish(self) -> None:
        import torch

        dump(self._folder, "end")
        if self._is_ours:
            torch.cuda.memory._record_memory_history(None)

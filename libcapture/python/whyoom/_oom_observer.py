"""Dumps a snapshot when CUDA memory runs out.

PyTorch cannot detach an observer, so the process has one, which serves every folder.
"""

from __future__ import annotations

import sys
from pathlib import Path
from types import TracebackType

from ._dumps import dump, log

# Before this release, PyTorch gives an observer to the first device only, and an OOM on any other
# then raises `bad_function_call` in place of the job's own error.
OBSERVES_EVERY_DEVICE_SINCE = "2.4"

_folders: list[Path] = []


def _dump_everywhere(*_details: object) -> None:
    for folder in _folders:
        dump(folder, "oom")


def _observe_uncaught_errors() -> None:
    import torch

    previous_hook = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        if isinstance(error, torch.cuda.OutOfMemoryError):
            _dump_everywhere()
        previous_hook(kind, error, trace)

    sys.excepthook = hook


def _attach() -> None:
    import torch

    # This runs inside the job's first CUDA call, which an exception would fail.
    try:
        if torch.__version__ >= OBSERVES_EVERY_DEVICE_SINCE or torch.cuda.device_count() == 1:
            torch._C._cuda_attach_out_of_memory_observer(_dump_everywhere)
            return
        _observe_uncaught_errors()
        log.warning(
            "whyoom: PyTorch %s cannot observe several devices, so only an OOM that ends the job "
            "is dumped",
            torch.__version__,
        )
    except Exception as error:
        log.error("whyoom: could not observe OOMs: %s", error)


def dump_ooms_into(folder: Path) -> None:
    import torch

    if folder in _folders:
        return
    _folders.append(folder)
    if len(_folders) == 1:
        # Attaching now would initialise CUDA before the job has chosen its devices or forked.
        torch.cuda._lazy_call(_attach)

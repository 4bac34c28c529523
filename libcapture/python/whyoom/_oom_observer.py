"""Calls back when CUDA memory runs out.

PyTorch cannot detach an observer, so the process has one, which serves every callback.
"""

from __future__ import annotations

import functools
import logging
import sys
from collections.abc import Callable
from types import TracebackType

from ._dumps import log_beside_start
from ._torch_hooks import untraced, when_started

# Before this release, PyTorch gives an observer to the first device only, and an OOM on any other
# then raises `bad_function_call` in place of the job's own error.
OBSERVES_EVERY_DEVICE_SINCE = "2.4"

_callbacks: dict[object, Callable[[], object]] = {}


@untraced
def _call_all(*_details: object) -> None:
    for callback in list(_callbacks.values()):
        callback()


def _observe_uncaught_errors() -> None:
    import torch

    previous_hook = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        if isinstance(error, torch.cuda.OutOfMemoryError):
            _call_all()
        previous_hook(kind, error, trace)

    sys.excepthook = hook


def _attach() -> None:
    import torch

    # This runs inside the job's first CUDA call, which an exception would fail.
    try:
        if torch.__version__ >= OBSERVES_EVERY_DEVICE_SINCE or torch.cuda.device_count() == 1:
            torch._C._cuda_attach_out_of_memory_observer(_call_all)
            return
        _observe_uncaught_errors()
        log_beside_start(
            logging.WARNING,
            f"whyoom: PyTorch {torch.__version__} cannot observe several devices, so only an OOM "
            "that ends the job is dumped",
        )
    except Exception as error:
        log_beside_start(logging.ERROR, f"whyoom: could not observe OOMs: {error}")


@functools.cache
def _attach_when_started() -> None:
    import torch

    # Attaching now would initialise CUDA before the job has chosen its devices or forked.
    when_started(torch.cuda, _attach)


def add(key: object, callback: Callable[[], object]) -> None:
    """It replaces any callback that has that key, and must not raise."""
    _callbacks[key] = callback
    _attach_when_started()


def remove(key: object) -> None:
    _callbacks.pop(key, None)

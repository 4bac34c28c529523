"""Connects the library to PyTorch's allocators."""

from __future__ import annotations

import inspect
import os
from typing import Any

from . import _library
from ._library import UnsupportedError, check, say


def record_cpu() -> None:
    import torch

    library = _library.load()
    check(library.whyoom_private_hook_cpu())
    if not library.whyoom_private_cpu_hooks_work():
        # A storage, unlike a tensor, is not seen by any dispatch mode of the job's.
        torch.UntypedStorage(1, device="cpu")
    if not library.whyoom_private_cpu_hooks_work():
        raise UnsupportedError("this build of PyTorch calls its CPU allocator in an unknown way")
    library.whyoom_private_record_cpu(True)


def _add_older_segment(segment: dict[str, Any]) -> None:
    add = _library.load().whyoom_private_add_older
    device = segment["device"]
    address = segment["address"]
    queue = (segment["stream"], *segment.get("segment_pool_id", (0, 0)))
    kind = _library.SEGMENT_MAP if segment.get("is_expandable") else _library.SEGMENT_ALLOC
    add(kind, device, address, segment["total_size"], 0, *queue)

    for block in segment["blocks"]:
        if block["state"] != "inactive":
            add(_library.ALLOC, device, address, block["requested_size"], block["size"], *queue)
        if block["state"] not in ("inactive", "active_allocated"):
            add(_library.FREE_REQUESTED, device, address, block["requested_size"], 0, *queue)
        address += block["size"]


def _add_settings(prefix: str, settings: dict[str, Any]) -> None:
    for key, value in settings.items():
        if isinstance(value, dict):
            _add_settings(f"{prefix}.{key}", value)
        else:
            _library.add_property(f"{prefix}.{key}", value)


def _take_snapshot() -> Any:
    """Without the job's own history, where PyTorch can leave it out: that may be gigabytes.

    Either way, such a history gains a `snapshot` entry for each device, which may lack `frames`.
    """
    import torch

    if "include_traces" in inspect.signature(torch.cuda.memory_snapshot).parameters:
        # memory_snapshot() would drop the settings. The pool (0, 0) stands for all.
        return torch._C._cuda_memorySnapshot((0, 0, False))
    return torch.cuda.memory._snapshot()


def _count_labels() -> int:
    """The allocator's events gained a compile context, and in a later release metadata."""
    import torch

    if hasattr(torch.cuda.memory, "_set_memory_metadata"):
        return 2
    history = inspect.signature(torch.cuda.memory._record_memory_history_impl)
    return int("compile_context" in history.parameters)


def record_cuda() -> None:
    """Starts from a snapshot of what is allocated already. CUDA must be initialised."""
    import torch

    if getattr(torch.version, "hip", None):
        raise UnsupportedError("the allocator of a ROCm build cannot be followed directly")
    if os.environ.get("PYTORCH_NO_CUDA_MEMORY_CACHING", "0") != "0":
        say("with PYTORCH_NO_CUDA_MEMORY_CACHING, PyTorch reports no CUDA memory to record")
    library = _library.load()
    library.whyoom_private_expect_cuda_labels(_count_labels())
    check(library.whyoom_private_begin_cuda())
    try:
        snapshot = _take_snapshot()
        _add_settings("allocator", snapshot.get("allocator_settings", {}))
        for segment in snapshot["segments"]:
            _add_older_segment(segment)
    except BaseException:
        library.whyoom_private_stop_cuda()
        raise
    finally:
        fault = library.whyoom_private_end_cuda()
    check(fault)


def stop() -> None:
    library = _library.load()
    library.whyoom_private_record_cpu(False)
    library.whyoom_private_record_pinned(False)
    library.whyoom_private_stop_cuda()

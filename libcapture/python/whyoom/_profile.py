"""Saves a `torch.profiler` run as a snapshot."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from ._dumps import write_snapshot

if TYPE_CHECKING:
    from torch.profiler import profile

REQUIRED_OPTIONS = ("record_shapes", "profile_memory", "with_stack")


def check_profiler(profiler: profile) -> None:
    """Raise the ValueError that `save_profile` would, so that no run is wasted."""
    missing = [f"{option}=True" for option in REQUIRED_OPTIONS if not getattr(profiler, option)]
    if missing:
        raise ValueError(f"to save its memory, create the profiler with {', '.join(missing)}")


def save_profile(profiler: profile, path: str | os.PathLike[str]) -> None:
    """Write the profiler's last finished cycle as a snapshot whose allocations have categories.

    Call it after the `with` block, or from `on_trace_ready`.
    """
    check_profiler(profiler)
    if getattr(profiler.profiler, "kineto_results", None) is None:
        raise RuntimeError(
            "the profiler has no finished run: save it after it stops, or in on_trace_ready"
        )

    from ._profile_snapshot import convert

    write_snapshot(convert(profiler._memory_profile()), Path(path))

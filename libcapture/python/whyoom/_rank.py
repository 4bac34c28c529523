"""Which rank of a distributed job this process is."""

from __future__ import annotations

import os
import sys

# As in wc-output-path.h.
RANK_VARIABLES = ("RANK", "SLURM_PROCID", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "LOCAL_RANK")

_group_rank: int | None = None


def find_group_rank() -> int | None:
    """Once seen, it outlasts the process group, which a job destroys before it ends."""
    global _group_rank
    distributed = sys.modules.get("torch.distributed")
    if distributed is not None and getattr(distributed, "is_initialized", bool)():
        _group_rank = int(distributed.get_rank())
    return _group_rank


def find_rank() -> int:
    rank = find_group_rank()
    if rank is not None:
        return rank
    values = (os.environ.get(name, "") for name in RANK_VARIABLES)
    return next((int(value) for value in values if value.isdecimal()), 0)

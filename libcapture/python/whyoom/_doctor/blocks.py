"""The checks of what is known of each block: its shape, and who holds it."""

from __future__ import annotations

from typing import Any

from .job import MIB, Job, mib, require_equal

SHAPES = ((3, 5, 7), (1001,), (2, 1, 4, 9))
N_KEPT = 5

# A search skips Whyoom's own frames, so the tensors need a global.
kept: dict[str, Any] = {}


def check_shapes(job: Job) -> str:
    import torch

    dtypes = ("float32", "bfloat16", "int64")
    with job.recording():
        tensors = [
            torch.empty(shape, dtype=getattr(torch, dtype), device=job.device)
            for shape in SHAPES
            for dtype in dtypes
        ]
    recording = job.read()
    shapes = {each.address: each.shape for each in recording.events(job.index)}
    for tensor in tensors:
        expected = f"{list(tensor.shape)} {str(tensor.dtype).removeprefix('torch.')}"
        recorded = recording.describe_shape(shapes.get(tensor.data_ptr(), 0))
        require_equal("a tensor", recorded, expected)
    return f"{len(tensors)} shapes and dtypes equal the tensors' own"


def check_holders(job: Job) -> str:
    """Each product saves the other factor for its backward pass, where only the graph has it."""
    import torch

    try:
        with job.recording():
            weight = torch.ones(1, device=job.device, requires_grad=True)
            kept["list"] = [job.allocate(MIB) for _ in range(N_KEPT)]
            kept["graph"] = (weight * torch.ones(MIB // 4, device=job.device)).sum()
    finally:
        kept.clear()
    found = job.read().retained_bytes()
    for key, size in (("list", N_KEPT), ("graph", 1)):
        path = f"{__name__}.kept['{key}']"
        require_equal(f"what a {key} holds", mib(found.get(path, 0)), mib(size * MIB), "the job")
    return "a list of tensors and an autograd graph are named, with the bytes that they hold"

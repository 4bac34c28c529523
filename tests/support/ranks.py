"""Simulated ranks of a distributed job."""

import contextlib

from simulation import GIB, MIB, Gpu, Model, OutOfMemory

LOAD = ("train.py:7:resume", "torch/serialization.py:1500:load")


def trained(steps=8, capacity=8 * GIB, layers=4, sizes=None, kept=0, leak=0, **options):
    """`sizes` maps a step, counted from 1, to the size of its activations."""
    gpu = Gpu(capacity=capacity, **options)
    with contextlib.suppress(OutOfMemory):
        model = Model(gpu, layers=layers)
        if kept:
            gpu.tensor(kept, "train.py:9:make_average")
        for step in range(1, steps + 1):
            model.healthy_step((sizes or {}).get(step, 8 * MIB))
            if leak:
                gpu.tensor(leak, "train.py:40:log")
    return gpu


def holding(size, *places, capacity=8 * GIB):
    gpu = Gpu(capacity=capacity)
    with contextlib.suppress(OutOfMemory):
        gpu.tensor(size // 2, *places)
        gpu.tensor(size // 2, *places)
    return gpu


def snapshot_of(gpus):
    """Of a process with these GPUs, by index."""
    merged = {"segments": [], "device_traces": [[] for _ in range(max(gpus) + 1)]}
    merged["external_annotations"] = []
    for index, gpu in gpus.items():
        snapshot = gpu.snapshot()
        merged["allocator_settings"] = snapshot["allocator_settings"]
        merged["device_traces"][index] = snapshot["device_traces"][0]
        for key in ("segments", "external_annotations"):
            merged[key] += [{**each, "device": index} for each in snapshot[key]]
    return merged

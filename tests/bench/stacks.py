"""Call stacks of about 40 frames, like those recorded with stacks="all"."""

import functools
import random
import zlib

from allocator import Record, Stack, unshared

TORCH = "/opt/venv/lib/python3.12/site-packages/torch"
PROJECT = "/srv/job"
NESTED_MODULES = 5


@functools.cache
def frame(name: str, filename: str = "??", line: int = 0) -> Record:
    """One shared dict for each distinct frame."""
    return {"name": unshared(name), "filename": unshared(filename), "line": line}


def native_frames(operation: str, entry_point: str, depth: int) -> Stack:
    signature = "(c10::DispatchKeySet, at::Tensor const&, at::Tensor const&, c10::Scalar const&)"
    return [
        frame("torch::unwind::unwind()"),
        frame("torch::CapturedTraceback::gather(bool, bool, bool)"),
        frame(f"c10::cuda::CUDACachingAllocator::Native::NativeCachingAllocator::{entry_point}"),
        *(frame(f"at::_ops::{operation}::redispatch_{i}{signature}") for i in range(depth)),
    ]


def python_frames(phase: str, operation: str, line: int) -> Stack:
    frames = [frame(operation, f"{PROJECT}/layers.py", line)]
    for level in range(NESTED_MODULES):
        frames += [
            frame("_call_impl", f"{TORCH}/nn/modules/module.py", 1762),
            frame("_wrapped_call_impl", f"{TORCH}/nn/modules/module.py", 1751),
            frame(phase, f"{PROJECT}/model.py", 60 + 35 * level),
        ]
    frames.append(frame("train", f"{PROJECT}/train.py", 80 + len(phase)))
    frames.append(frame("<module>", f"{PROJECT}/train.py", 140))
    return frames


def call_stack(phase: str, operation: str, entry_point: str) -> Stack:
    # Unlike hash(), a checksum is the same in every process.
    checksum = zlib.crc32(f"{phase} {operation}".encode())
    native = native_frames(operation, entry_point, depth=15 + checksum % 9)
    return native + python_frames(phase, operation, line=10 + checksum % 900)


@functools.cache
def allocating(phase: str, operation: str) -> Stack:
    return call_stack(phase, operation, "allocate(unsigned long)")


@functools.cache
def freeing(phase: str, operation: str) -> Stack:
    return call_stack(phase, operation, "free(void*)")


def users_own(rng: random.Random, depth: int) -> Stack:
    """Nothing in it can be folded, and it shares almost no call with another."""
    lines = (rng.randrange(1, 1000) for _ in range(depth))
    return [frame(f"visit_{line}", f"{PROJECT}/tree.py", line) for line in lines]

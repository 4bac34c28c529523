#!/usr/bin/env python3
"""Write a synthetic PyTorch memory snapshot. The same arguments always give the same file.

shapes:
  training    COUNT events of a transformer's training loop, with batches of varying length
  all-alive   COUNT allocations that are all alive at once; then half go, in random order
  fifo        COUNT allocations, freed oldest first once a quarter of them are alive
  deep        COUNT live allocations, each with its own stack of 200 of the user's frames
  ooms        COUNT OOMs of a server that catches each one and takes the next request
"""

import argparse
import contextlib
import gc
import os
import pickle
import random
from collections import deque
from pathlib import Path

from allocator import MIB, Allocator, Block, OutOfMemory, TraceFull
from stacks import allocating, freeing, users_own

LAYERS = 24
WIDTH = 1024
BATCH_SIZE = 8
SEQUENCE_LENGTHS = range(416, 513, 24)
FLOAT32_BYTES = 4
BFLOAT16_BYTES = 2
DEEP_STACK_FRAMES = 200
SERVER_CAPACITY = 2048 * MIB

# Each operation of a layer: its output's elements per token, and its parameter's elements.
OPERATIONS = {
    "attention_norm": (WIDTH, WIDTH),
    "attention_statistics": (2, WIDTH),
    "qkv_projection": (3 * WIDTH, 3 * WIDTH * WIDTH),
    "qkv_bias": (32, 3 * WIDTH),
    "output_projection": (WIDTH, WIDTH * WIDTH),
    "dropout": (WIDTH // 2, WIDTH),
    "mlp_norm": (WIDTH, WIDTH),
    "mlp_statistics": (2, WIDTH),
    "up_projection": (4 * WIDTH, 4 * WIDTH * WIDTH),
    "gelu": (4 * WIDTH, 4 * WIDTH),
    "down_projection": (WIDTH, 4 * WIDTH * WIDTH),
}
MODEL = list(OPERATIONS) * LAYERS


def output_bytes(operation: str, tokens: int) -> int:
    return OPERATIONS[operation][0] * tokens * BFLOAT16_BYTES


def parameter_bytes(operation: str) -> int:
    return OPERATIONS[operation][1] * FLOAT32_BYTES


def allocate_per_parameter(gpu: Allocator, phase: str) -> None:
    for operation in MODEL:
        gpu.allocate(parameter_bytes(operation), allocating(phase, operation))


def forward(gpu: Allocator, rng: random.Random, tokens: int) -> list[Block]:
    """Return the activations saved for the backward pass."""
    saved = []
    for operation in MODEL:
        size = output_bytes(operation, tokens)
        scratch_size = rng.choice((size, size // 2, 8, 4096))
        scratch = gpu.allocate(scratch_size, allocating("forward", f"{operation}_scratch"))
        saved.append(gpu.allocate(size, allocating("forward", operation)))
        gpu.free(scratch, freeing("forward", operation))
    return saved


def backward(gpu: Allocator, tokens: int, saved: list[Block]) -> list[Block]:
    """Free the saved activations and return the parameters' gradients."""
    gradients = []
    incoming = gpu.allocate(FLOAT32_BYTES, allocating("backward", "loss"))
    for operation in reversed(MODEL):
        outgoing = gpu.allocate(output_bytes(operation, tokens), allocating("backward", operation))
        gradient_stack = allocating("backward", f"{operation}_weight")
        gradients.append(gpu.allocate(parameter_bytes(operation), gradient_stack))
        gpu.free(incoming, freeing("backward", operation))
        gpu.free(saved.pop(), freeing("backward", "release_saved"))
        incoming = outgoing
    gpu.free(incoming, freeing("backward", "loss"))
    return gradients


def optimizer_step(gpu: Allocator, is_first: bool) -> None:
    gpu.annotate("Optimizer.step#AdamW.step", "START")
    if is_first:
        allocate_per_parameter(gpu, "init_exp_avg")
        allocate_per_parameter(gpu, "init_exp_avg_sq")
    for operation in MODEL:
        root = gpu.allocate(parameter_bytes(operation), allocating("step", "sqrt"))
        quotient = gpu.allocate(parameter_bytes(operation), allocating("step", "div"))
        gpu.free(root, freeing("step", "sqrt"))
        gpu.free(quotient, freeing("step", "div"))
    gpu.annotate("Optimizer.step#AdamW.step", "END")


def training(rng: random.Random, events: int) -> Allocator:
    gpu = Allocator(rng, max_events=events)
    with contextlib.suppress(TraceFull):
        allocate_per_parameter(gpu, "init")
        is_first = True
        while True:
            tokens = BATCH_SIZE * rng.choice(SEQUENCE_LENGTHS)
            gradients = backward(gpu, tokens, forward(gpu, rng, tokens))
            optimizer_step(gpu, is_first)
            for gradient in reversed(gradients):
                gpu.free(gradient, freeing("zero_grad", "set_to_none"))
            is_first = False
    return gpu


def allocate_sample(gpu: Allocator, rng: random.Random) -> Block:
    """Mostly kilobytes, and now and then megabytes, so that a million fit on a large GPU."""
    largest = 8 << 20 if rng.random() < 0.001 else 64 << 10
    return gpu.allocate(rng.randint(1, largest), allocating("collect", rng.choice(MODEL)))


def all_alive(rng: random.Random, allocations: int) -> Allocator:
    gpu = Allocator(rng, max_events=None)
    blocks = [allocate_sample(gpu, rng) for _ in range(allocations)]
    for block in rng.sample(blocks, allocations // 2):
        gpu.free(block, freeing("collect", "discard"))
    return gpu


def fifo(rng: random.Random, allocations: int) -> Allocator:
    gpu = Allocator(rng, max_events=None)
    window: deque[Block] = deque()
    for _ in range(allocations):
        window.append(allocate_sample(gpu, rng))
        if len(window) > allocations // 4:
            gpu.free(window.popleft(), freeing("collect", "evict"))
    return gpu


def deep(rng: random.Random, allocations: int) -> Allocator:
    gpu = Allocator(rng, max_events=None)
    for _ in range(allocations):
        gpu.allocate(rng.randint(1, 64 << 10), users_own(rng, DEEP_STACK_FRAMES))
    return gpu


def serve_request(gpu: Allocator, tokens: int) -> bool:
    """Return whether it fitted."""
    blocks = []
    with contextlib.suppress(OutOfMemory):
        for operation in OPERATIONS:
            size = output_bytes(operation, tokens)
            blocks.append(gpu.allocate(size, allocating("serve", operation)))
    for block in blocks:
        gpu.free(block, freeing("serve", "reply"))
    return len(blocks) == len(OPERATIONS)


def ooms(rng: random.Random, count: int) -> Allocator:
    gpu = Allocator(rng, max_events=None, capacity=SERVER_CAPACITY)
    while count > 0:
        count -= not serve_request(gpu, tokens=rng.randint(1000, 120_000))
    return gpu


SHAPES = {"training": training, "all-alive": all_alive, "fifo": fifo, "deep": deep, "ooms": ooms}


def write_atomically(snapshot: object, path: Path) -> None:
    """An interrupted run must not leave a file that passes for a cached one."""
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            pickle.dump(snapshot, file, protocol=4)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("count", type=int, metavar="COUNT")
    parser.add_argument("output", type=Path, metavar="OUTPUT")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()

    # Nearly everything lives until the end, so collecting would only cost time.
    gc.disable()
    gpu = SHAPES[arguments.shape](random.Random(arguments.seed), arguments.count)
    write_atomically(gpu.snapshot(), arguments.output)


if __name__ == "__main__":
    main()

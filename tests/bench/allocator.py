"""A model of PyTorch's CUDA caching allocator on one stream, with default settings.

It records its history with the same object sharing as torch.cuda.memory._snapshot(), because
sharing decides the pickle's size and the mix of opcodes that a reader meets.
"""

from __future__ import annotations

import bisect
import random
from dataclasses import dataclass
from typing import Any

Record = dict[str, Any]
Stack = list[Record]

MIB = 1 << 20
BLOCK_ALIGNMENT = 512
LARGEST_SMALL_BLOCK = MIB
ADDRESS_BITS = 48


def unshared(text: str) -> str:
    """An equal string that pickle writes out in full instead of referring to its memo."""
    return text.encode().decode()


def default_pool_id() -> tuple[int, ...]:
    """A new tuple each time; a literal would be one shared constant."""
    return tuple(bytes(2))


def round_up(size: int, multiple: int) -> int:
    return (size + multiple - 1) // multiple * multiple


def segment_size_for(size: int) -> int:
    if size <= LARGEST_SMALL_BLOCK:
        return 2 * MIB
    if size < 10 * MIB:
        return 20 * MIB
    return round_up(size, 2 * MIB)


@dataclass(slots=True, eq=False)
class Block:
    address: int
    size: int
    pool: Pool
    before: Block | None = None
    after: Block | None = None
    requested: int = 0
    stack: Stack | None = None  # None while the block is free

    def split(self, size: int) -> Block:
        """Keep the first size bytes and return the rest."""
        rest = Block(self.address + size, self.size - size, self.pool, self, self.after)
        if self.after:
            self.after.before = rest
        self.size = size
        self.after = rest
        return rest

    def absorb(self, following: Block) -> None:
        self.size += following.size
        self.after = following.after
        if self.after:
            self.after.before = self


class Pool:
    """The free blocks of one size class, ordered by size and then by address."""

    def __init__(self, name: str, smallest_remainder: int) -> None:
        self.name = name
        self.smallest_remainder = smallest_remainder
        self._keys: list[int] = []
        self._blocks: dict[int, Block] = {}

    def add(self, block: Block) -> None:
        key = block.size << ADDRESS_BITS | block.address
        bisect.insort(self._keys, key)
        self._blocks[key] = block

    def remove(self, block: Block) -> None:
        key = block.size << ADDRESS_BITS | block.address
        del self._keys[bisect.bisect_left(self._keys, key)]
        del self._blocks[key]

    def take_best_fit(self, size: int) -> Block | None:
        index = bisect.bisect_left(self._keys, size << ADDRESS_BITS)
        if index == len(self._keys):
            return None
        return self._blocks.pop(self._keys.pop(index))


@dataclass(slots=True)
class Segment:
    first: Block
    size: int
    stack: Stack

    def is_idle(self) -> bool:
        return self.first.stack is None and self.first.after is None

    def blocks(self) -> list[Block]:
        blocks = [self.first]
        while blocks[-1].after:
            blocks.append(blocks[-1].after)
        return blocks


class TraceFull(Exception):
    """The trace has reached the requested number of events."""


class OutOfMemory(Exception):
    """A request does not fit the capacity."""


class Allocator:
    def __init__(
        self, rng: random.Random, max_events: int | None, capacity: int = 1 << ADDRESS_BITS
    ) -> None:
        self.trace: list[Record] = []
        self._room = capacity
        self._rng = rng
        self._max_events = max_events
        self._annotations: list[Record] = []
        self._segments: list[Segment] = []
        self._small = Pool("small", smallest_remainder=BLOCK_ALIGNMENT)
        self._large = Pool("large", smallest_remainder=MIB + 1)
        self._lowest_address = 0x7F80_0000_0000
        self._time_us = 1_750_000_000_000_000
        self._no_frames: Stack = []

    def allocate(self, requested: int, stack: Stack) -> Block:
        captured = self._begin_call(stack)
        size = round_up(requested, BLOCK_ALIGNMENT)
        pool = self._small if size <= LARGEST_SMALL_BLOCK else self._large
        block = pool.take_best_fit(size) or self._reserve(pool, size, captured)
        if block.size - size >= pool.smallest_remainder:
            pool.add(block.split(size))
        block.requested = requested
        block.stack = captured
        self._record("alloc", block.address, requested, captured)
        return block

    def free(self, block: Block, stack: Stack) -> None:
        captured = self._begin_call(stack)
        self._record("free_requested", block.address, block.requested, captured)
        self._record("free_completed", block.address, block.requested, captured)
        block.stack = None
        if block.after and block.after.stack is None:
            block.pool.remove(block.after)
            block.absorb(block.after)
        if block.before and block.before.stack is None:
            block.pool.remove(block.before)
            block.before.absorb(block)
            block = block.before
        block.pool.add(block)

    def annotate(self, name: str, stage: str) -> None:
        """Record one end of a record_function range."""
        self._annotations.append(
            {
                unshared("stage"): unshared(stage),
                unshared("name"): unshared(name),
                "device": 0,
                "time_us": self._time_us,
            }
        )

    def snapshot(self) -> Record:
        # Each segment lies below the one before, and snapshots list them by address.
        return {
            "segments": [self._describe_segment(segment) for segment in reversed(self._segments)],
            "device_traces": [self.trace],
            "allocator_settings": {
                "PYTORCH_CUDA_ALLOC_CONF": "",
                "max_split_size": -1,
                "garbage_collection_threshold": 0.0,
                "expandable_segments": False,
                "roundup_power2_divisions": {str(1 << power): 0 for power in range(16)},
            },
            "external_annotations": self._annotations,
            "host_segments": [],
            "host_traces": [],
        }

    def _begin_call(self, stack: Stack) -> Stack:
        """Capture the stack: a new list of shared frames, which this call's events share."""
        if self._max_events is not None and len(self.trace) >= self._max_events:
            raise TraceFull
        return stack.copy()

    def _reserve(self, pool: Pool, size: int, stack: Stack) -> Block:
        segment_size = segment_size_for(size)
        if segment_size > self._room:
            self._release_cache(stack)
        if segment_size > self._room:
            self._record("oom", 0, size, stack)
            del self.trace[-1]["addr"]
            self.trace[-1]["device_free"] = self._room
            raise OutOfMemory
        self._room -= segment_size
        self._lowest_address -= segment_size
        block = Block(self._lowest_address, segment_size, pool)
        self._segments.append(Segment(block, segment_size, stack))
        self._record("segment_alloc", block.address, segment_size, stack)
        return block

    def _release_cache(self, stack: Stack) -> None:
        idle = [segment for segment in self._segments if segment.is_idle()]
        self._segments = [segment for segment in self._segments if not segment.is_idle()]
        idle.sort(key=lambda s: (s.first.pool is self._small, s.size, s.first.address))
        for segment in idle:
            segment.first.pool.remove(segment.first)
            self._room += segment.size
            self._record("segment_free", segment.first.address, segment.size, stack)

    def _record(self, action: str, address: int, size: int, stack: Stack) -> None:
        self._time_us += self._rng.getrandbits(5)
        self.trace.append(
            {
                "action": action,
                "addr": address,
                "size": size,
                "stream": 0,
                "time_us": self._time_us,
                "compile_context": unshared("N/A"),
                "user_metadata": "",
                "pool_id": default_pool_id(),
                "frames": stack,
            }
        )

    def _describe_block(self, block: Block) -> Record:
        return {
            "address": block.address,
            "size": block.size,
            "requested_size": block.requested,
            "state": "inactive" if block.stack is None else "active_allocated",
            "frames": block.stack or self._no_frames,
        }

    def _describe_segment(self, segment: Segment) -> Record:
        blocks = segment.blocks()
        active = [block for block in blocks if block.stack is not None]
        active_size = sum(block.size for block in active)
        return {
            "device": 0,
            "address": segment.first.address,
            "total_size": segment.size,
            "allocated_size": active_size,
            "active_size": active_size,
            "requested_size": sum(block.requested for block in active),
            "stream": 0,
            "segment_type": segment.first.pool.name,
            "segment_pool_id": default_pool_id(),
            "is_expandable": False,
            "frames": segment.stack,
            "blocks": [self._describe_block(block) for block in blocks],
        }

"""Turns PyTorch's analysis of a `torch.profiler` run into a snapshot.

PyTorch's own conversion drops file names, times, and the categories of tensors older than the run,
and makes one segment of everything between the lowest and the highest address.
"""

from __future__ import annotations

import bisect
from dataclasses import dataclass
from typing import Any

import torch
from torch._C._profiler import RecordScope, _EventType
from torch.profiler._memory_profiler import Action, TensorKey

from ._profile_stacks import Frame, Stacks

CUDA_BLOCK_SIZE = 512

Record = dict[str, Any]


@dataclass
class _Allocation:
    address: int
    size: int
    category: str
    frames: list[Frame]

    def event(self, action: str, time_us: int, frames: list[Frame]) -> Record:
        return {
            "action": action,
            "addr": self.address,
            "size": self.size,
            "stream": 0,
            "time_us": time_us,
            "frames": frames,
            "category": self.category,
        }

    def segment(self, device: int) -> Record:
        block = {
            "address": self.address,
            "size": self.size,
            "requested_size": self.size,
            "state": "active_allocated",
            "frames": self.frames,
            "category": self.category,
        }
        return {
            "device": device,
            "address": self.address,
            "total_size": self.size,
            "allocated_size": self.size,
            "active_size": self.size,
            "requested_size": self.size,
            "stream": 0,
            "segment_type": "large",
            "blocks": [block],
        }


class _Device:
    """A device's trace. The profiler sees no segments, so each allocation is given its own."""

    def __init__(self) -> None:
        self.trace: list[Record] = []
        self._live: dict[int, _Allocation] = {}
        self._addresses: list[int] = []

    def add_older(self, allocation: _Allocation) -> None:
        if not self._overlapping(allocation):
            self._insert(allocation)

    def allocate(self, allocation: _Allocation, time_us: int) -> None:
        # The profiler misses some frees, such as those of CPU tensors older than the run.
        for address in self._overlapping(allocation):
            self.free(address, time_us, [])
        self._insert(allocation)
        for action in ("segment_alloc", "alloc"):
            self.trace.append(allocation.event(action, time_us, allocation.frames))

    def free(self, address: int, time_us: int, frames: list[Frame]) -> None:
        allocation = self._live.pop(address, None)
        if allocation is None:
            return
        del self._addresses[bisect.bisect_left(self._addresses, address)]
        for action in ("free_requested", "free_completed", "segment_free"):
            self.trace.append(allocation.event(action, time_us, frames))

    def segments(self, index: int) -> list[Record]:
        return [self._live[address].segment(index) for address in self._addresses]

    def _insert(self, allocation: _Allocation) -> None:
        self._live[allocation.address] = allocation
        bisect.insort(self._addresses, allocation.address)

    def _overlapping(self, new: _Allocation) -> list[int]:
        first = max(bisect.bisect_right(self._addresses, new.address) - 1, 0)
        end = bisect.bisect_left(self._addresses, new.address + new.size)
        nearby = (self._live[address] for address in self._addresses[first:end])
        return [old.address for old in nearby if old.address + old.size > new.address]


class _Converter:
    def __init__(self, profile: Any) -> None:
        self._events = profile._op_tree.sorted_nodes
        self._stacks = Stacks()
        self._devices: dict[torch.device, _Device] = {}
        self._categories: dict[TensorKey, str] = {}
        self._older: dict[TensorKey, int] = {}
        for _, action, (key, version), size in profile.timeline:
            if isinstance(key, TensorKey):
                self._learn_category(profile, key, version)
                if action == Action.INCREMENT_VERSION:
                    self._learn_category(profile, key, version + 1)
                elif action == Action.PREEXISTING and size > 0:
                    self._older[key] = size

    def _learn_category(self, profile: Any, key: TensorKey, version: int) -> None:
        """Each write may change a tensor's category. Its memory gets the first that is known."""
        category = profile._categories.get(key, version)
        if category is not None:
            self._categories.setdefault(key, category.name.lower())

    def _device(self, device: torch.device) -> _Device:
        return self._devices.setdefault(device, _Device())

    def _add_older_tensors(self) -> None:
        for key, size in self._older.items():
            if key.device.type == "cuda":
                size += -size % CUDA_BLOCK_SIZE
            category = self._categories.get(key, "unknown")
            if key.device.type != "meta":
                self._device(key.device).add_older(_Allocation(key.storage.ptr, size, category, []))

    def _add_allocator_event(self, event: Any) -> None:
        fields = event.extra_fields
        device = self._device(fields.device)
        time_us = event.start_time_ns // 1000
        frames = self._stacks.of(event)
        if fields.alloc_size > 0:
            category = self._categories.get(TensorKey.from_allocation(fields), "unknown")
            device.allocate(_Allocation(fields.ptr, fields.alloc_size, category, frames), time_us)
        else:
            device.free(fields.ptr, time_us, frames)

    def _annotations(self) -> list[Record]:
        marks = [
            {"name": event.name, "stage": stage, "device": 0, "time_us": time_ns // 1000}
            for event in self._events
            if event.tag == _EventType.TorchOp
            and event.extra_fields.scope == RecordScope.USER_SCOPE
            for stage, time_ns in (("START", event.start_time_ns), ("END", event.end_time_ns))
        ]
        return sorted(marks, key=lambda mark: mark["time_us"])

    def _number_devices(self) -> dict[int, _Device]:
        """Accelerators keep their index, and the CPU follows the last of them."""
        numbered = {
            key.index or 0: self._devices[key] for key in self._devices if key.type != "cpu"
        }
        cpu = self._devices.get(torch.device("cpu"))
        if cpu is not None:
            numbered[max(numbered, default=-1) + 1] = cpu
        return numbered

    def snapshot(self) -> Record:
        self._add_older_tensors()
        for event in self._events:
            if event.tag == _EventType.Allocation:
                self._add_allocator_event(event)

        numbered = self._number_devices()
        devices = [numbered.get(index, _Device()) for index in range(max(numbered, default=0) + 1)]
        return {
            "segments": [
                segment
                for index, device in enumerate(devices)
                for segment in device.segments(index)
            ],
            "device_traces": [device.trace for device in devices],
            "external_annotations": self._annotations(),
        }


def convert(profile: Any) -> Record:
    """The snapshot of a `torch.profiler._memory_profiler.MemoryProfile`."""
    return _Converter(profile).snapshot()

"""Reads the doctor's own recordings, which are too short to be thinned, by recording-format.md."""

from __future__ import annotations

import struct
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

CHUNK_SIZE = 1 << 16
HEADER = struct.Struct("<32xQ16xQ32xQQQQ")
CHUNK_HEAD = struct.Struct("<QQQ8x")
SYMBOL_HEAD = struct.Struct("<II")
RECORD = struct.Struct("<BBHIQIHH4xI")
SEARCH_HEAD_SIZE = 24
HOLDER = struct.Struct("<I36xQ16x")

STRING, FRAME, STACK, PROPERTY, ORIGIN, SHAPE, SEARCH = 1, 2, 3, 6, 7, 8, 12
CPU = 255
DESCRIBED = 64
OLDER = 128
ACTIONS = {
    1: "alloc",
    2: "free_requested",
    3: "free_completed",
    4: "free",
    5: "segment_alloc",
    6: "segment_free",
    7: "segment_map",
    8: "segment_unmap",
    9: "oom",
    35: "sample",
}
# The totals that each action changes, and in which direction.
EFFECTS = {
    "alloc": {"requested": 1, "allocated": 1},
    "free_requested": {"allocated": -1},
    "free_completed": {"requested": -1},
    "free": {"requested": -1, "allocated": -1},
    "segment_alloc": {"reserved": 1},
    "segment_free": {"reserved": -1},
    "segment_map": {"reserved": 1},
    "segment_unmap": {"reserved": -1},
}


class Frame(NamedTuple):
    file: str
    function: str
    line: int


class Record(NamedTuple):
    action: str
    is_older: bool
    device: int
    stack: int
    address: int
    size: int
    slack: int  # of an allocation: by how much its block is larger
    shape: int


class Recording:
    def __init__(self, path: Path) -> None:
        self._data = path.read_bytes()
        symbols, events, *counts = HEADER.unpack_from(self._data)
        self.n_events, self.n_lost, self.n_ooms, self.n_steps = counts
        self._symbols = self._read_symbols(symbols)
        self._records = list(self._read_records(events))

    def _payloads(self, link: int) -> Iterator[bytes]:
        """In a running job's file, the chain may lead to a chunk that was made after the read."""
        while link != 0:
            start = link % (1 << 24) * CHUNK_SIZE
            if start + CHUNK_HEAD.size > len(self._data):
                return
            found, following, used = CHUNK_HEAD.unpack_from(self._data, start)
            if found != link:
                return
            start += CHUNK_HEAD.size
            yield self._data[start : start + used]
            link = following

    def _read_records(self, link: int) -> Iterator[Record]:
        for payload in self._payloads(link):
            for fields in RECORD.iter_unpack(payload):
                kind, device, queue, stack, address, low, high, thread, extra = fields
                action = ACTIONS.get(kind % DESCRIBED)
                shape = 0
                if kind & DESCRIBED:
                    stack, shape = self._stack_of_origin(stack), queue | thread << 16
                size = low | high << 32 | (extra << 48 if action == "oom" else 0)
                slack = max(extra - 1, 0) if action == "alloc" else 0
                if action is not None:
                    yield Record(action, kind >= OLDER, device, stack, address, size, slack, shape)

    def _stack_of_origin(self, number: int) -> int:
        """A running job may have written the origin after its chunk of symbols was read."""
        origins = self._symbols[ORIGIN]
        return int.from_bytes(origins[number][:4], "little") if number < len(origins) else 0

    def _read_symbols(self, link: int) -> dict[int, list[bytes]]:
        symbols: dict[int, list[bytes]] = defaultdict(lambda: [b""])
        for payload in self._payloads(link):
            at = 0
            while at < len(payload):
                kind, size = SYMBOL_HEAD.unpack_from(payload, at)
                at += SYMBOL_HEAD.size
                symbols[kind].append(payload[at : at + size])
                at += size + -size % 8
        return symbols

    def _string(self, number: int) -> str:
        return self._symbols[STRING][number].decode(errors="surrogateescape")

    def frames(self, stack: int) -> tuple[Frame, ...]:
        """Innermost first."""
        frames = []
        for (number,) in struct.iter_unpack("<I", self._symbols[STACK][stack]):
            file, function, line = struct.unpack("<IIi", self._symbols[FRAME][number])
            frames.append(Frame(self._string(file), self._string(function), line))
        return tuple(frames)

    def describe_shape(self, number: int) -> str:
        """As "[2, 3] float32"."""
        if number == 0:
            return "unknown"
        data = self._symbols[SHAPE][number]
        dimensions = [size for (size,) in struct.iter_unpack("<q", data[8:])]
        return f"{dimensions} {self._string(int.from_bytes(data[:4], 'little'))}"

    def retained_bytes(self) -> dict[str, int]:
        """By path, in the last search for holders."""
        holders = HOLDER.iter_unpack(self._symbols[SEARCH][-1][SEARCH_HEAD_SIZE:])
        return {self._string(path): size for path, size in holders}

    def spool(self) -> Path | None:
        """The file that the job writes, if this one is a copy."""
        for text in self._symbols[PROPERTY]:
            key, _, value = text.decode(errors="surrogateescape").partition("=")
            if key == "spool":
                return Path(value)
        return None

    def events(self, device: int) -> list[Record]:
        return [
            record
            for record in self._records
            if record.device == device and not record.is_older and record.action != "sample"
        ]

    def samples(self, device: int) -> list[Record]:
        """Of the device's `size` bytes, `address` were in use outside the allocator."""
        return [r for r in self._records if r.device == device and r.action == "sample"]

    def totals(self, device: int) -> dict[str, int]:
        """Under the names that memory_stats() uses."""
        now = dict.fromkeys(("requested", "allocated", "reserved"), 0)
        peak = dict(now)
        slacks = {}
        for record in self._records:
            if record.device != device:
                continue
            if record.action == "alloc":
                slacks[record.address] = record.slack
            for kind, sign in EFFECTS.get(record.action, {}).items():
                slack = slacks.get(record.address, 0) if kind == "allocated" else 0
                now[kind] += sign * (record.size + slack)
                if not record.is_older:
                    peak[kind] = max(peak[kind], now[kind])
            if record.is_older:
                peak = dict(now)
        return {
            f"{kind}_bytes.all.{when}": figures[kind]
            for kind in now
            for when, figures in (("current", now), ("peak", peak))
        }

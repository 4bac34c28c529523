"""Puts the source of the files on stacks into the recording: the user's whole, a library's by the
line. The library keeps the total within its bound."""

from __future__ import annotations

import ctypes
import linecache
import os
import stat
import time
import tokenize
from collections import defaultdict

from . import _library

MAX_WHOLE_BYTES = 256 << 10
MAX_READ_BYTES = 4 << 20
MAX_PIECE_BYTES = 16 << 10
MAX_LINE_LENGTH = 1000
# The kernel counts a process's start in ticks, and a file server has its own clock.
CLOCK_SLACK_SECONDS = 2

# The self-checks make autograd nodes, and so stacks, of their own.
OWN_FOLDER = os.path.dirname(os.path.abspath(__file__)) + os.sep
LIBRARY_FOLDERS = ("/site-packages/", "/dist-packages/", os.path.dirname(os.__file__) + "/")


def _find_start_time() -> float:
    try:
        with open("/proc/self/stat", "rb") as status:
            ticks = int(status.read().rpartition(b")")[2].split()[19])
    except OSError:
        return time.time()
    return time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) + ticks / os.sysconf("SC_CLK_TCK")


def _take_lines() -> dict[bytes, list[int]]:
    take = _library.load().whyoom_private_take_new_lines
    # With room for the lines that another thread adds meanwhile.
    buffer = ctypes.create_string_buffer(2 * take(None, 0) + 1)
    size = take(buffer, len(buffer))
    numbers = defaultdict(list)
    for entry in buffer.raw[: size if size <= len(buffer) else 0].split(b"\0")[:-1]:
        number, _, file = entry.partition(b" ")
        numbers[file].append(int(number))
    return numbers


def _add(file: bytes, first_line: int, text: bytes) -> None:
    _library.load().whyoom_private_add_source(file, first_line, text, len(text))


def _encode_line(line: str) -> bytes:
    return _library.encode(line.rstrip("\n")[:MAX_LINE_LENGTH] + "\n")


def _add_whole(file: bytes, lines: list[str]) -> None:
    piece = bytearray()
    first_line = 1
    for number, line in enumerate(lines, start=1):
        piece += _encode_line(line)
        if len(piece) >= MAX_PIECE_BYTES or number == len(lines):
            _add(file, first_line, bytes(piece))
            piece.clear()
            first_line = number + 1


class Source:
    def __init__(self) -> None:
        self._start_time = _find_start_time()
        self._done: set[bytes] = set()

    def _read(self, path: str) -> list[str]:
        """Nothing for a file that has changed since the job began, whose lines may have moved."""
        # A notebook's cell is only there, and has no time.
        cached = linecache.cache.get(path, ())
        if len(cached) == 4 and cached[1] is None:
            return list(cached[2])
        try:
            status = os.stat(path)
            is_older = status.st_mtime <= self._start_time + CLOCK_SLACK_SECONDS
            if not (stat.S_ISREG(status.st_mode) and status.st_size <= MAX_READ_BYTES and is_older):
                return []
            with tokenize.open(path) as text:
                return text.readlines()
        except (OSError, SyntaxError, ValueError):
            return []

    def take_new_lines(self, keeps_them: bool) -> None:
        for file, numbers in _take_lines().items():
            if keeps_them and file not in self._done:
                self._add_file(file, numbers)

    def _add_file(self, file: bytes, numbers: list[int]) -> None:
        path = os.fsdecode(file)
        lines = [] if path.startswith(OWN_FOLDER) else self._read(path)
        is_library = any(folder in path for folder in LIBRARY_FOLDERS)
        if not lines or (not is_library and sum(map(len, lines)) <= MAX_WHOLE_BYTES):
            self._done.add(file)
            _add_whole(file, lines)
            return
        for number in numbers:
            if number <= len(lines):
                _add(file, number, _encode_line(lines[number - 1]))

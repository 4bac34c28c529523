"""Searches for holders while a recording runs, and puts what is found into it."""

from __future__ import annotations

import ctypes
import sys
import threading
import time
import traceback
from collections.abc import Sequence
from ctypes import c_char_p, c_uint8, c_uint16, c_uint32, c_uint64

from . import _holder_search, _library, _oom_observer
from ._holder_search import CPU, LAST_KINDS, Held, Search
from ._torch_hooks import is_from_signal_handler, untraced

# From wc-format.h.
AT_OOM = 1
AT_END = 2
ON_GROWTH = 3
ON_REQUEST = 4
IS_PARTIAL = 1 << 0
LACKS_GRAPHS = 1 << 1
AT_FATAL_OOM = 1 << 3
N_DEVICES = 256
MAX_HOLDERS = 40
KINDS = ["other", "variable", "container", "graph", "exception", "view", "garbage"]
KINDS += ["model", "optimizer", "step", "native"]
SCOPES = ["", "global", "local", "class", "instance", "handled", "outside"]

# After a search at an OOM comes a pause of so many times its cost. wc-schedule.c has the same for
# growth, which makes 1% in all.
PAUSE_FACTOR = 200
LOADING_FUNCTIONS = ("_apply", "from_pretrained", "load", "load_state_dict")
MAX_WAIT_SECONDS = 10
MAX_LENGTH = (1 << 32) - 1


class _Head(ctypes.Structure):
    _fields_ = (
        ("time_us", c_uint64),
        ("total_bytes", c_uint64),
        ("n_holders", c_uint32),
        *((name, c_uint8) for name in ("device", "reason", "flags", "unused")),
    )


class _HolderText(ctypes.Structure):
    _fields_ = (
        ("strings", c_uint32 * 4),
        ("line", c_uint32),
        ("kind", c_uint8),
        ("scope", c_uint8),
        ("unused", c_uint16),
        *((name, c_uint64) for name in ("count", "bytes", "retained_bytes", "used_bytes")),
        *((name, c_uint32) for name in ("length", "max_length")),
        *((name, c_char_p) for name in ("path", "file", "function", "shared_with", "addresses")),
    )


def _to_text(held: Held) -> _HolderText:
    return _HolderText(
        line=held.origin.line,
        kind=KINDS.index(held.kind),
        scope=SCOPES.index(held.origin.scope),
        count=held.count,
        bytes=held.bytes,
        retained_bytes=held.retained_bytes,
        used_bytes=held.used_bytes,
        length=min(held.length, MAX_LENGTH),
        max_length=min(held.max_length, MAX_LENGTH),
        path=_library.encode(held.path),
        file=_library.encode(held.origin.file),
        function=_library.encode(held.origin.function),
        shared_with=_library.encode("\n".join(held.shared_with)),
        addresses=bytes(held.addresses),
    )


def _fold_smallest(holders: list[Held]) -> list[Held]:
    named = [held for held in holders if held.kind != "other"]
    # A small one that is not the model's may be a leak's beginning.
    named.sort(
        key=lambda held: (held.kind in LAST_KINDS[1:3] and held.bytes < 1 << 20, -held.bytes)
    )
    kept = {id(held) for held in named[: MAX_HOLDERS - 1]}
    rest = Held("other")
    for held in holders:
        if id(held) not in kept:
            rest.bytes += held.bytes
            rest.addresses += held.addresses
    return [held for held in holders if id(held) in kept] + ([rest] if rest.bytes > 0 else [])


def list_totals() -> dict[int, int]:
    """The bytes in use on each device of the recording."""
    totals = (ctypes.c_int64 * N_DEVICES)()
    _library.load().whyoom_private_list_requested(totals)
    return {CPU if i == N_DEVICES - 1 else i: size for i, size in enumerate(totals) if size >= 0}


def write(search: Search, reason: int, flags: int = 0) -> None:
    flags |= IS_PARTIAL * search.is_partial | LACKS_GRAPHS * search.lacks_graphs
    for device, holders in search.devices.items():
        texts = [_to_text(held) for held in _fold_smallest(holders)]
        total = sum(held.bytes for held in holders)
        head = _Head(search.time_us, total, len(texts), device % N_DEVICES, reason, flags)
        array = (_HolderText * len(texts))(*texts)
        _library.load().whyoom_private_add_search(ctypes.byref(head), array)


class _Watch:
    """Of one recording."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.next_oom_time = 0.0
        self.observes_ooms = False
        self.has_new_oom = False
        self.has_searched_last_oom = False
        self.has_searched_end = False
        self._has_complained = False

    def _search(self, reason: int, fatal: Sequence[BaseException], flags: int) -> None:
        totals = list_totals()
        if reason == ON_REQUEST or any(totals.values()):
            wants_cpu = CPU in totals or not totals
            write(_holder_search.search(totals, wants_cpu, fatal), reason, flags)

    def search(self, reason: int, fatal: Sequence[BaseException] = (), flags: int = 0) -> bool:
        """Returns False if another search is running, which may be further up in this thread."""
        if not self.lock.acquire(timeout=MAX_WAIT_SECONDS if reason == AT_END else 0):
            return False
        try:
            with _holder_search.without_collection():
                self._search(reason, fatal, flags)
        except (RecursionError, MemoryError):
            pass
        except Exception as error:
            if is_from_signal_handler(error) and reason != AT_OOM:
                raise
            if not self._has_complained:
                _library.say(f"the search for holders failed: {error!r}. The job runs on.")
            self._has_complained = True
        finally:
            self.lock.release()
        return True


_watch: _Watch | None = None


def _is_loading() -> bool:
    """A search now would show nothing, and put off the one that is needed."""
    frames = traceback.walk_stack(sys._getframe(1))
    return any(frame.f_code.co_name in LOADING_FUNCTIONS for frame, _ in frames)


@untraced
def _search_on_cue(reason: int) -> bool:
    if reason == ON_GROWTH and _is_loading():
        return True
    return _watch is None or _watch.search(reason)


def _search_at_oom() -> None:
    watch, start = _watch, time.monotonic()
    if watch is None:
        return
    watch.has_new_oom = True
    watch.has_searched_last_oom = start >= watch.next_oom_time and watch.search(AT_OOM)
    if watch.has_searched_last_oom:
        watch.next_oom_time = start + PAUSE_FACTOR * (time.monotonic() - start)


def search_at_end(
    fatal: Sequence[BaseException] = (), *, is_oom: bool = False, is_traced: bool = False
) -> None:
    """Once. `fatal` has the exception that ends the job, and its causes as far as an OOM."""
    watch = _watch
    if watch is None or watch.has_searched_end:
        return
    watch.has_searched_end = True
    if not (is_traced and watch.has_searched_last_oom):
        untraced(watch.search)(AT_END, fatal, AT_FATAL_OOM * is_oom)


def search_after_oom(fatal: Sequence[BaseException], *, is_traced: bool) -> None:
    """For an OOM that has ended a notebook's cell, unless it had its search."""
    watch = _watch
    if watch is not None and not (is_traced and watch.has_searched_last_oom):
        untraced(watch.search)(AT_OOM, fatal)


def search_on_request() -> None:
    if _watch is not None:
        untraced(_watch.search)(ON_REQUEST)


def forget_ooms() -> None:
    """The next OOM gets its search, however soon it comes."""
    if _watch is not None:
        _watch.next_oom_time = 0.0
        _watch.has_new_oom = _watch.has_searched_last_oom = False


def has_new_oom() -> bool | None:
    """Whether the allocator has failed since `forget_ooms()`, or None if nothing observes it."""
    return _watch.has_new_oom if _watch is not None and _watch.observes_ooms else None


def is_on() -> bool:
    return _watch is not None


def start() -> None:
    global _watch
    _holder_search.check_layout()
    _watch = _Watch()
    _library.add_property("holders", 1)
    _library.load().whyoom_private_start_searches(_search_on_cue)


def observe_ooms() -> None:
    """Call once CUDA's allocator is known to be one that can be recorded."""
    if _watch is not None:
        _watch.observes_ooms = True
        _oom_observer.add(_Watch, _search_at_oom)


def restart() -> None:
    """For the new recording of a forked child."""
    if _watch is not None:
        start()


def stop() -> None:
    global _watch
    _library.load().whyoom_private_stop_searches()
    _oom_observer.remove(_Watch)
    _watch = None

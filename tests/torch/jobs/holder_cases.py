"""Runs a job's `check_` functions, each in a fork of its own, and prints their failures as JSON.

The first argument is the device. Any others name the checks to run.
"""

import contextlib
import ctypes
import gc
import json
import os
import signal
import sys
import traceback

import torch
import whyoom

DEVICE = sys.argv[1]
SIZE = 4 << 20
TIMEOUT_SECONDS = 240
MALLINFO_FIELDS = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"


class MallocInfo(ctypes.Structure):
    _fields_ = tuple((name, ctypes.c_size_t) for name in MALLINFO_FIELDS.split())


mallinfo = ctypes.CDLL(None).mallinfo2
mallinfo.restype = MallocInfo


def make(count=1, **options):
    """A tensor of so many times SIZE."""
    return torch.empty(count * SIZE // 4, device=DEVICE, **options)


def make_many(count):
    return [make() for _ in range(count)]


def bytes_in_use():
    """By the allocator's own account."""
    if DEVICE != "cpu":
        return torch.cuda.memory_stats()["requested_bytes.all.current"]
    info = mallinfo()
    return info.uordblks + info.hblkhd


def search():
    return whyoom.holders(DEVICE)


def find(path, kind, **fields):
    """The holder with that path, which must have these fields."""
    holders = search()
    wanted = {"path": path, "kind": kind, **fields}
    for holder in holders:
        if all(getattr(holder, name) == value for name, value in wanted.items()):
            return holder
    raise AssertionError(f"no holder has {wanted}:\n" + "\n".join(map(repr, holders)))


@contextlib.contextmanager
def freeing(path, kind, count, **fields):
    """The holder must retain so many times SIZE, and the block must free what it retains."""
    holder = find(path, kind, **fields)
    tolerance = max(count, 1) * SIZE / 100
    assert abs(holder.retained_bytes - count * SIZE) <= tolerance, repr(holder)
    before = bytes_in_use()
    yield holder
    freed = before - bytes_in_use()
    assert abs(freed - holder.retained_bytes) <= tolerance, f"{freed} were freed: {holder!r}"


def run_in_child(check, pipe):
    try:
        signal.alarm(TIMEOUT_SECONDS)
        check()
    except BaseException:
        os.write(pipe, traceback.format_exc().encode(errors="replace"))
    finally:
        os._exit(0)


def run_forked(check):
    """Returns what went wrong, or an empty text."""
    source, sink = os.pipe()
    child = os.fork()
    if child == 0:
        run_in_child(check, sink)
    os.close(sink)
    with open(source) as pipe:
        failure = pipe.read()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return failure if status == 0 else f"ended with status {status}\n{failure}"


def main():
    checks = vars(sys.modules["__main__"])
    names = sys.argv[2:] or [name for name in checks if name.startswith("check_")]
    # No collection may free what a search has wrongly kept, or what a check has planted.
    gc.collect()
    gc.disable()
    # The imports' objects would make each collection slow, and copy their pages in each fork.
    gc.freeze()
    print(json.dumps({name: run_forked(checks[name]) for name in names}))
    gc.unfreeze()

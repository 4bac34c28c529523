"""stacks_job.py CASE FOLDER: allocates through the C API, and prints the stacks that Python sees.

Allocation N has address N, and the Nth of the printed stacks. It runs on Python 3.9 and later.
"""

import asyncio
import ctypes
import gc
import itertools
import json
import sys
import threading

import whyoom
from whyoom import _fact_hooks, _library

# CDLL lets go of the GIL during the call, as PyTorch's operators do.
record_alloc = ctypes.CDLL(_library.PATH).whyoom_record_alloc
record_alloc.argtypes = [ctypes.c_int] + [ctypes.c_void_p] * 5
record_alloc.restype = None
addresses = itertools.count(1)
stacks = {}


def allocate():
    address = next(addresses)
    stacks[address], _ = list_frames(sys._getframe()), record_alloc(0, address, 1, 1, None, None)


def list_frames(frame):
    frames = []
    while frame is not None:
        frames.append((frame.f_code.co_filename, frame.f_code.co_name, frame.f_lineno))
        frame = frame.f_back
    return frames


def calls():
    class Layer:
        allocate()

        def __init__(self):
            allocate()

        @property
        def weight(self):
            return allocate()

        def __getitem__(self, index):
            return allocate()

    # Often enough for the interpreter to specialise and inline these calls.
    for index in range(200):
        layer = Layer()
        sorted([layer.weight, layer[index]], key=lambda _: id(allocate()))
        try:
            raise KeyError([allocate() for _ in range(2)])
        except KeyError:
            allocate()


def threads():
    def work(depth):
        for _ in range(100):
            descend(depth)

    sys.setswitchinterval(1e-5)
    workers = [threading.Thread(target=work, args=[depth]) for depth in range(6)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def generators():
    def inner():
        try:
            yield allocate()
            yield allocate()
        finally:
            allocate()

    def outer():
        yield from inner()
        yield from (allocate() for _ in range(2))

    for _ in range(50):
        list(outer())
        closed = outer()
        next(closed)
        closed.close()


def coroutines():
    async def request():
        allocate()
        await asyncio.sleep(0)
        allocate()

    async def serve():
        await asyncio.gather(*[request() for _ in range(20)])
        await request()

    asyncio.run(serve())


def collection():
    class Cycle:
        def __init__(self):
            self.own = self

        def __del__(self):
            allocate()

    def closure(value):
        yield lambda: value

    # So that the collector runs in frames that are still being set up.
    gc.set_threshold(3)
    for index in range(300):
        Cycle()
        list(closure(index))
    gc.collect()


def reused_code():
    addresses_seen = []
    for name in ("<string>", "<fx>", "generated_{}.py"):
        for index in range(50):
            code = compile("\n" * index + "allocate()", name.format(index), "exec")
            addresses_seen.append(id(code))
            exec(code)
            del code
    assert len(set(addresses_seen)) < len(addresses_seen)


def names():
    for file in ("gr\xf6\xdfe.py", "\u6a21\u578b.py", "\U0001f600.py", "caf\udce9.py", ""):
        source = "def \u524d\u5411():\n    allocate()\n\u524d\u5411()"
        exec(compile(source, file, "exec"), {"allocate": allocate})


def descend(depth):
    return descend(depth - 1) if depth > 0 else allocate()


def recursion():
    sys.setrecursionlimit(10000)
    for depth in (1, 500, 510, 5000):
        descend(depth)


def tracing():
    def trace(*_):
        return trace

    sys.settrace(trace)
    generators()
    sys.settrace(None)


def first_local():
    assert _fact_hooks._reads_own_locals(threading.Event())
    allocate()


if __name__ == "__main__":
    path = whyoom.start(sys.argv[2])
    _library.enable_stacks()
    globals()[sys.argv[1]]()
    gc.disable()
    whyoom.stop()
    json.dump([str(path), sorted(stacks.items())], sys.stdout)

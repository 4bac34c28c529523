"""Allocates and frees as fast as Python can, with each way of recording in turn.

capture.py runs this with PyTorch on the stand-in CUDA runtime. Its arguments are the number of
rounds and the `whyoom` command, and it prints a line of JSON for each measurement.
"""

import functools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

import torch
import whyoom

DEPTH = 30
N_STACKS = 64
TENSORS_PER_STACK = 50
PASSES_PER_TURN = 2
N_TURNS = 50
# An allocation, the request to free it and that request's completion.
EVENTS_PER_PASS = 3 * N_STACKS * TENSORS_PER_STACK

# Small enough to stay in the processor's cache, where PyTorch's history is at its best.
HISTORY_ENTRIES = 10_000

Task = Callable[[], None]

STARTS: dict[str, Callable[[str], object]] = {
    "none": lambda _: None,
    "history": lambda _: torch.cuda.memory._record_memory_history(
        stacks="python", max_entries=HISTORY_ENTRIES
    ),
    "whyoom": whyoom.start,
    "folding": functools.partial(whyoom.start, max_size="8MiB"),
}


def allocate_and_free() -> None:
    """Without tensors, whose own cost would drown the difference in noise."""
    allocate = torch._C._cuda_cudaCachingAllocator_raw_alloc
    free = torch._C._cuda_cudaCachingAllocator_raw_delete
    addresses = [allocate(512 * size, 0) for size in range(1, TENSORS_PER_STACK + 1)]
    for address in addresses:
        free(address)


def add_frame(inner: Task, name: str, file: str) -> Task:
    def call() -> None:
        inner()

    call.__code__ = call.__code__.replace(co_name=sys.intern(name), co_filename=file)
    return call


def make_task(number: int) -> Task:
    task: Task = allocate_and_free
    # The other frames are this module's, measure(), run_passes() and allocate_and_free()'s two.
    for level in range(DEPTH - 5):
        # As in a model, most frames are shared, and the paths are long.
        name = f"layer_{number}" if level == 3 else f"function_{level}"
        task = add_frame(task, name, f"{torch.__path__[0]}/nn/modules/module_{level % 8}.py")
    return task


def run_passes(tasks: list[Task], count: int) -> None:
    for _ in range(count):
        for task in tasks:
            task()


def check_recording(path: Path, command: str, way: str) -> dict[str, float]:
    output = subprocess.check_output([command, "summary", "--json", path])
    summary = json.loads(output)
    (device,) = summary["devices"]
    warnings = [warning["code"] for warning in summary["warnings"]]
    if warnings != (["history_thinned"] if way == "folding" else []):
        sys.exit(f"the recording has the warnings {warnings}")
    if device["final_requested_bytes"] != 0:
        sys.exit("the recording misses frees")

    # The header's counts, as in wc-format.h.
    header = path.read_bytes()[96:112]
    n_counted, n_lost = (int.from_bytes(half, "little") for half in (header[:8], header[8:]))
    n_recorded = n_counted - n_lost if way == "folding" else device["events"]
    statistics = torch.cuda.memory_stats()
    n_made = 3 * statistics["allocation.all.allocated"] + statistics["segment.all.allocated"]
    return {"lost": n_made - n_recorded, "bytes_per_event": path.stat().st_size / n_made}


def measure(way: str, command: str, turns: Connection) -> dict[str, float]:
    """Processor time counts the library's own thread and the kernel's work on the file."""
    tasks = [make_task(number) for number in range(N_STACKS)]
    with tempfile.TemporaryDirectory() as folder:
        torch.cuda.init()
        STARTS[way](folder)
        run_passes(tasks, PASSES_PER_TURN)

        wait_for_turn(turns)
        start = time.process_time()
        for _ in range(N_TURNS):
            run_passes(tasks, PASSES_PER_TURN)
            wait_for_turn(turns)
        processor = time.process_time() - start

        # Without a pause, in which the library's thread could catch up.
        start = time.perf_counter()
        run_passes(tasks, N_TURNS * PASSES_PER_TURN)
        path = whyoom.stop()
        wall = time.perf_counter() - start

        count = N_TURNS * PASSES_PER_TURN * EVENTS_PER_PASS
        figures = {"ns_per_event": 1e9 * processor / count, "events_per_second": count / wall}
        return figures | (check_recording(path, command, way) if path is not None else {})


def wait_for_turn(turns: Connection) -> None:
    turns.send(None)
    turns.recv()


def direct_round(workers: dict[str, Connection]) -> None:
    """The turns are short, so that a busy spell on the machine affects all ways alike."""
    for worker in workers.values():
        worker.recv()
    for _ in range(N_TURNS):
        for worker in workers.values():
            wait_for_turn(worker)
    for way, worker in workers.items():
        worker.send(None)
        print(json.dumps({"way": way, "torch": torch.__version__, "figures": worker.recv()}))
        os.wait()


def run_rounds(
    count: int, ways: Iterable[str], work: Callable[[str, Connection], dict[str, float]]
) -> None:
    for _ in range(count):
        workers = {}
        # A process each: once attached, Whyoom's tracker would slow the baseline down.
        for way in ways:
            workers[way], turns = Pipe()
            if os.fork() == 0:
                workers.clear()
                turns.send(work(way, turns))
                os._exit(0)
            turns.close()
        direct_round(workers)


if __name__ == "__main__":
    run_rounds(int(sys.argv[1]), STARTS, lambda way, turns: measure(way, sys.argv[2], turns))

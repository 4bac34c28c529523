"""The checks of what is recorded: totals, stacks and an OOM."""

from __future__ import annotations

import contextlib
import gc
import traceback
from collections.abc import Iterator
from typing import Any, NamedTuple

from .job import MIB, Job, UnableError, mib, require_equal
from .reader import ACTIONS, Frame

N_STEPS = 3


class Event(NamedTuple):
    action: str
    address: int  # of an OOM: the device's free bytes
    size: int
    frames: tuple[Frame, ...]


def _train(job: Job) -> None:
    """Takes some tens of MiB, from both of the allocator's pools."""
    import torch
    from torch import nn

    layers = (nn.Linear(256, 2048), nn.ReLU(), nn.Linear(2048, 10))
    model = nn.Sequential(*layers).to(job.device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    for step in range(N_STEPS):
        batch = torch.ones(100 + 77 * step, 256, device=job.device)
        model(batch).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()


def _use_gpu_allocator(job: Job) -> None:
    """Adds a free that must wait for another stream, and the release of segments."""
    import torch

    _train(job)
    job.allocate(11 * MIB + 3).record_stream(torch.cuda.Stream())
    torch.cuda.synchronize()
    torch.cuda.empty_cache()


def _check_gpu_totals(job: Job) -> str:
    import torch

    kept = [job.allocate(3 * MIB + 1)]
    torch.cuda.reset_peak_memory_stats()
    with job.recording():
        _use_gpu_allocator(job)
        kept.append(job.allocate(1001))
        expected = torch.cuda.memory_stats()
    totals = job.read().totals(job.index)
    for name, size in totals.items():
        require_equal(name, size, expected[name], "memory_stats()")
    peak = mib(totals["reserved_bytes.all.peak"])
    return f"requested, allocated and reserved bytes equal memory_stats() (peak {peak})"


def _check_cpu_totals(job: Job) -> str:
    """PyTorch keeps no counters for the CPU, but its profiler hears of each block."""
    import torch

    # The profiler does not follow other threads.
    torch.set_num_threads(1)
    # The first optimizer imports much of PyTorch, and would count the steps while it lived.
    _train(job)
    gc.collect()
    with job.recording(), torch.autograd.profiler.profile(profile_memory=True) as profiler:
        _train(job)
    changes = [e.nbytes() for e in profiler.kineto_results.events() if e.name() == "[memory]"]
    expected = [change for change in changes if change > 0]

    recording = job.read()
    sizes = [event.size for event in recording.events(job.index) if event.action == "alloc"]
    in_use = recording.totals(job.index)["requested_bytes.all.current"]
    require_equal("the number of allocations", len(sizes), len(expected), "the profiler")
    require_equal("the sum of allocations", sum(sizes), sum(expected), "the profiler")
    require_equal("the final total", in_use, sum(changes), "the profiler")
    return f"{len(sizes)} allocations, {mib(sum(sizes))} in all, equal the profiler's"


def check_totals(job: Job) -> str:
    found = _check_gpu_totals(job) if job.has_gpu else _check_cpu_totals(job)
    require_equal("the number of steps", job.read().n_steps, N_STEPS, "the job")
    return found


def _from_history(entry: dict[str, Any]) -> Event:
    # For an instruction without a line, PyTorch gives Python's -1 as an unsigned number.
    frames = tuple(
        Frame(frame["filename"], frame["name"], frame["line"] if frame["line"] < 1 << 31 else -1)
        for frame in entry.get("frames", ())
    )
    address = entry["device_free" if entry["action"] == "oom" else "addr"]
    return Event(entry["action"], address, entry["size"], frames)


@contextlib.contextmanager
def _beside_history(job: Job) -> Iterator[list[Event]]:
    """Records both ways, and compares them. The list then holds the events."""
    import torch

    events: list[Event] = []
    with job.recording():
        torch.cuda.memory._record_memory_history(stacks="python")
        yield events
        trace = torch.cuda.memory._snapshot()["device_traces"][job.index]
        torch.cuda.memory._record_memory_history(None)
    events += (_from_history(entry) for entry in trace if entry["action"] in ACTIONS.values())
    _compare_events(_recorded_events(job), events, "PyTorch's history")


def _recorded_events(job: Job) -> list[Event]:
    recording = job.read()
    events = []
    for record in recording.events(job.index):
        # PyTorch always reports the two halves of a free apart.
        is_whole_free = record.action == "free" and job.has_gpu
        for action in ("free_requested", "free_completed") if is_whole_free else (record.action,):
            events.append(
                Event(action, record.address, record.size, recording.frames(record.stack))
            )
    return events


def _name_frame(frames: tuple[Frame, ...], depth: int) -> str:
    return "{0}:{2} {1}".format(*frames[depth]) if depth < len(frames) else "absent"


def _compare_events(recorded: list[Event], expected: list[Event], source: str) -> None:
    for number, (ours, theirs) in enumerate(zip(recorded, expected)):
        for field in ("action", "address", "size"):
            what = f"the {field} of event {number}"
            require_equal(what, getattr(ours, field), getattr(theirs, field), source)
        for depth in range(max(len(ours.frames), len(theirs.frames))):
            frames = _name_frame(ours.frames, depth), _name_frame(theirs.frames, depth)
            require_equal(f"frame {depth} of event {number}", *frames, source)
    require_equal("the number of events", len(recorded), len(expected), source)


def _python_stack() -> tuple[Frame, ...]:
    frames = reversed(traceback.extract_stack()[:-1])
    return tuple(Frame(frame.filename, frame.name, frame.lineno or -1) for frame in frames)


def _allocate_at_depth(depth: int) -> Iterator[tuple[Any, tuple[Frame, ...]]]:
    import torch

    # Both calls are on one line, so that this frame is the same for both.
    yield torch.empty(1001 + depth, dtype=torch.uint8), _python_stack()
    if depth > 0:
        yield from _allocate_at_depth(depth - 1)


def _check_cpu_stacks(job: Job) -> str:
    """PyTorch keeps no history for the CPU."""
    with job.recording():
        made = list(_allocate_at_depth(19))
    expected = [Event("alloc", tensor.data_ptr(), tensor.numel(), stack) for tensor, stack in made]
    _compare_events(_recorded_events(job), expected, "Python")
    return f"{len(expected)} stacks equal Python's own"


def check_stacks(job: Job) -> str:
    if not job.has_gpu:
        return _check_cpu_stacks(job)
    with _beside_history(job) as events:
        _use_gpu_allocator(job)
    stacks = {event.frames for event in events if event.frames}
    if not stacks:
        raise UnableError("PyTorch's history has no stacks to compare with")
    return f"{len(events)} events with {len(stacks)} stacks equal PyTorch's history"


def check_oom(job: Job) -> str:
    """Without a limit, expandable segments would map all that is free before they gave up."""
    import torch

    capacity = torch.cuda.mem_get_info()[1]
    limit = torch.cuda.memory_reserved() + 64 * MIB
    n_earlier = torch.cuda.memory_stats()["num_ooms"]
    torch.cuda.set_per_process_memory_fraction(limit / capacity)
    try:
        with _beside_history(job) as events:
            with contextlib.suppress(torch.cuda.OutOfMemoryError):
                job.allocate(2 * capacity)
            job.allocate(MIB)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)

    n_ooms = torch.cuda.memory_stats()["num_ooms"] - n_earlier
    if not any(event.action == "oom" for event in events):
        raise UnableError("PyTorch's history has no OOM to compare with")
    require_equal("the number of OOMs", job.read().n_ooms, n_ooms, "memory_stats()")
    return f"a caught request for {mib(2 * capacity)} is recorded as in PyTorch's history"

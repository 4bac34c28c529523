"""The check of what an event costs."""

from __future__ import annotations

import time

from .job import Job, MismatchError, require_equal

N_ROUNDS = 40
TENSORS_PER_ROUND = 250
# Some twenty times what is usual, so that only a fault gets past both.
LIMIT_NS = 10_000
LIMIT_TIMES_HISTORY = 5


def _time_round(job: Job) -> int:
    begin = time.perf_counter_ns()
    for _ in range(TENSORS_PER_ROUND):
        job.allocate(4096)
    return time.perf_counter_ns() - begin


def _time_event(job: Job) -> float:
    """In nanoseconds. Noise only ever adds time, so the fastest round counts."""
    events_per_tensor = 3 if job.has_gpu else 2
    fastest = min(_time_round(job) for _ in range(N_ROUNDS))
    return fastest / (TENSORS_PER_ROUND * events_per_tensor)


def _time_with_history(job: Job) -> float:
    import torch

    torch.cuda.memory._record_memory_history(stacks="python")
    duration = _time_event(job)
    torch.cuda.memory._record_memory_history(None)
    return duration


def check_cost(job: Job) -> str:
    """Whyoom comes last, since its tracker cannot be detached and would slow the others."""
    _time_event(job)
    plain = _time_event(job)
    history = max(_time_with_history(job) - plain, 0) if job.has_gpu else 0
    with job.recording():
        ours = max(_time_event(job) - plain, 0)

    n_recorded = sum(event.action == "alloc" for event in job.read().events(job.index))
    require_equal("the number of allocations", n_recorded, N_ROUNDS * TENSORS_PER_ROUND, "the job")
    found = f"{ours:,.0f} ns per event"
    if job.has_gpu:
        found += f"; PyTorch's history adds {history:,.0f} ns"
    limit = max(LIMIT_NS, LIMIT_TIMES_HISTORY * history)
    if ours > limit:
        raise MismatchError(f"{found}. The limit is {limit:,.0f} ns")
    return found

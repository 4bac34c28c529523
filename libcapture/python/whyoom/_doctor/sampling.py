"""The checks of the library's thread, which asks the driver how full the GPU is."""

from __future__ import annotations

import contextlib
from collections.abc import Callable

from .job import MIB, Job, MismatchError, UnableError, mib, require_equal

N_ATTEMPTS = 8
# The driver hands out memory in pages of this size.
TOLERANCE = 2 * MIB


def _measure_outside() -> int:
    import torch

    free, total = torch.cuda.mem_get_info()
    return int(total - free - torch.cuda.memory_reserved())


def _sample_between_readings(job: Job) -> tuple[int, int, int]:
    """The memory outside the allocator: as PyTorch read it, as sampled, and as read again."""
    import torch

    before = _measure_outside()
    with job.recording():
        job.wait_for_samples()
    after = _measure_outside()
    sample = job.read().samples(job.index)[-1]
    require_equal("the GPU's capacity", sample.size, torch.cuda.mem_get_info()[1], "mem_get_info()")
    return before, sample.address, after


def check_sampling(job: Job) -> str:
    """Other processes move the figure too, so a difference counts only if it recurs in calm."""
    # A sample that counted the allocator's own memory would be off by this much.
    _kept = job.allocate(64 * MIB)
    differences = []
    for _ in range(N_ATTEMPTS):
        before, sampled, after = _sample_between_readings(job)
        if min(abs(sampled - before), abs(sampled - after)) <= TOLERANCE:
            return f"the capacity, and {mib(sampled)} outside PyTorch, equal mem_get_info()"
        if before == after:
            differences.append((sampled, after))
    if len(differences) > N_ATTEMPTS // 2:
        sampled, read = differences[-1]
        require_equal("the memory outside PyTorch", mib(sampled), mib(read), "mem_get_info()")
    raise UnableError("other processes keep changing the GPU's memory. Try again on a calmer one")


def _capture_and_replay(job: Job, meanwhile: Callable[[], object]) -> None:
    import torch

    inputs = torch.ones(1000, device=job.device)
    # This also loads the kernels, which must not happen inside the capture.
    expected = (inputs * 2 + 1).tolist()
    graph = torch.cuda.CUDAGraph()
    # The default mode is the strictest: it forbids unsafe calls on every thread.
    with torch.cuda.graph(graph):
        doubled = inputs * 2
        meanwhile()
        outputs = doubled + 1
    graph.replay()
    if outputs.tolist() != expected:
        raise RuntimeError("the graph computed a wrong result")


def check_graph_capture(job: Job) -> str:
    """The recording starts inside the capture, which goes on until a sample is in the file."""
    import torch

    try:
        _capture_and_replay(job, lambda: None)
    except RuntimeError as error:
        raise UnableError(f"a graph capture fails without Whyoom: {error}") from error

    with contextlib.ExitStack() as stack:

        def sample() -> None:
            stack.enter_context(job.recording())
            job.wait_for_samples()

        try:
            _capture_and_replay(job, sample)
        except torch.cuda.OutOfMemoryError:
            raise
        except RuntimeError as error:
            raise MismatchError(f"sampling spoils a graph capture: {error}") from error
    return "the GPU was sampled during a graph capture, and the graph replays"

"""Runs seeded random allocation programs on the CUDA allocator, and dumps a snapshot of each run.

The argument is a JSON file with a list of runs; see `Run`. A seed gives the same program whatever
the settings, up to the first request that fails.
"""

import contextlib
import ctypes
import itertools
import json
import random
import sys
import warnings
from dataclasses import dataclass

import torch

KIB, MIB = 1 << 10, 1 << 20
STANDIN = ctypes.CDLL("libcuda.so.1")
N_STEPS = 400


@dataclass
class Run:
    output: str
    seed: int
    conf: str
    capacity: int | None
    address_order: int  # 1 up, -1 down, 0 scattered
    pool_kinds: list[str]  # of "graph", "mem_pool" and "deleted"


def configure(conf):
    # This one keeps its last value unless it is named.
    if "expandable_segments" not in conf:
        conf = f"expandable_segments:False,{conf}".rstrip(",")
    if hasattr(torch._C, "_accelerator_setAllocatorSettings"):
        if "large_segment_size_mb" not in conf:
            conf += ",large_segment_size_mb:20"
        torch._C._accelerator_setAllocatorSettings(conf)
    else:
        torch.cuda.memory._set_allocator_settings(conf)


@contextlib.contextmanager
def leaving_free(capacity):
    """Takes the rest of the device, as another process would."""
    ballast = ctypes.c_void_p()
    if capacity is not None:
        size = ctypes.c_size_t(torch.cuda.mem_get_info()[0] - capacity)
        assert STANDIN.cudaMalloc(ctypes.byref(ballast), size) == 0
    yield
    STANDIN.cudaFree(ballast)


class Program:
    def __init__(self, run, streams):
        self.random = random.Random(run.seed)
        *self.streams, self.marker_stream, self.pool_stream = streams
        self.usual_sizes = [self.new_size() for _ in range(8)]
        self.tensors = []
        self.pools = []
        self.pool_kinds = run.pool_kinds

    def new_size(self):
        edge = self.random.choice([512, MIB, 10 * MIB, 20 * MIB, 32 * MIB, 64 * MIB])
        return self.random.choice(
            [
                self.random.randint(1, 4 * KIB),
                self.random.randint(4 * KIB, MIB),
                self.random.randint(MIB, 10 * MIB),
                self.random.randint(10 * MIB, 100 * MIB),
                edge + self.random.choice([-1, 0, 0, 1]),
            ]
        )

    def size(self):
        """Sizes repeat, so that there are ties between free blocks."""
        is_usual = self.random.random() < 0.6
        return self.random.choice(self.usual_sizes) if is_usual else self.new_size()

    def empty(self, size):
        with contextlib.suppress(torch.cuda.OutOfMemoryError):
            return torch.empty(size, dtype=torch.uint8, device="cuda")
        return None

    def allocate(self):
        with torch.cuda.stream(self.random.choices(self.streams, [6, 2, 1])[0]):
            self.tensors.append(self.empty(self.size()))

    def free(self):
        if self.tensors:
            return self.tensors.pop(self.random.randrange(len(self.tensors)))
        return None

    def free_after_other_stream(self):
        tensor, stream = self.free(), self.random.choice(self.streams)
        if tensor is not None:
            tensor.record_stream(stream)

    def synchronize(self):
        self.random.choice(self.streams).synchronize()

    def empty_cache(self):
        """Always releases something, since a call that does not is missing from the trace."""
        with torch.cuda.stream(self.marker_stream):
            self.empty(1)
        torch.cuda.empty_cache()

    def fill_pool(self, sizes):
        """Returns the tensors that are kept."""
        kept = [self.empty(1), self.empty(sizes[0])]
        for size in sizes[1:]:
            self.empty(size)
        return kept

    def capture_graph(self):
        sizes = [self.size() for _ in range(4)]
        if "graph" in self.pool_kinds:
            graph = torch.cuda.CUDAGraph()
            self.empty_cache()
            with torch.cuda.stream(self.pool_stream):
                graph.capture_begin()
                self.pools.append((self.fill_pool(sizes), graph))
                graph.capture_end()

    def use_mem_pool(self):
        sizes = [self.size() for _ in range(4)]
        if "mem_pool" in self.pool_kinds:
            pool = torch.cuda.MemPool()
            with torch.cuda.stream(self.pool_stream), torch.cuda.use_mem_pool(pool):
                self.pools.append((self.fill_pool(sizes), pool))

    def delete_pool(self):
        if self.pools and "deleted" in self.pool_kinds:
            kept, owner = self.pools.pop(0)
            kept.clear()
            del owner
            self.empty_cache()

    def run(self):
        weights = {
            self.allocate: 100,
            self.free: 70,
            self.free_after_other_stream: 14,
            self.synchronize: 10,
            self.empty_cache: self.random.choice([0, 2]),
            self.capture_graph: self.random.choice([0, 1]),
            self.use_mem_pool: self.random.choice([0, 1]),
            self.delete_pool: 0.7,
        }
        # A capture can fail to begin, for want of room for the random number generator's state.
        with contextlib.suppress(torch.cuda.OutOfMemoryError):
            for step in self.random.choices(list(weights), list(weights.values()), k=N_STEPS):
                step()

    def clean_up(self):
        self.tensors.clear()
        for kept, _ in self.pools:
            kept.clear()
        self.pools.clear()


def reset(streams):
    """A failed request can leave an empty expandable segment, which only a release removes."""
    for stream, size in itertools.product(streams, [1, 2 * MIB]):
        with torch.cuda.stream(stream):
            torch.empty(size, dtype=torch.uint8, device="cuda")
    torch.cuda.empty_cache()
    assert torch.cuda.memory_reserved() == 0


def main():
    warnings.filterwarnings("ignore", "The CUDA Graph is empty")
    streams = [torch.cuda.default_stream(), *(torch.cuda.Stream() for _ in range(4))]
    with open(sys.argv[1]) as file:
        runs = [Run(**fields) for fields in json.load(file)]
    for number, run in enumerate(runs):
        configure(run.conf)
        with leaving_free(run.capacity):
            if run.address_order == 0:
                STANDIN.standin_scatter_addresses(number)
            else:
                STANDIN.standin_set_address_order(run.address_order)
            program = Program(run, streams)
            torch.cuda.memory._record_memory_history(stacks="python")
            program.run()
            torch.cuda.memory._dump_snapshot(run.output)
            torch.cuda.memory._record_memory_history(None)
            program.clean_up()
            STANDIN.standin_set_address_order(0)
        reset(streams)


if __name__ == "__main__":
    main()

"""Times whyoom.holders() beside gc.collect() on heaps of several shapes, and prints JSON lines.

Arguments: the number of rounds, and any shapes to measure alone. transformers is loaded in all.
"""

import ctypes
import gc
import json
import multiprocessing
import random
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import whyoom
from transformers import LlamaConfig, LlamaForCausalLM

N_OBJECTS = 1_000_000
N_STEPS = 20


class Record:
    def __init__(self, content: object) -> None:
        self.content = content


def make_tensor() -> Any:
    return torch.empty(1, device="cuda")


def leak_in_training() -> object:
    config = LlamaConfig(
        vocab_size=1000,
        hidden_size=128,
        intermediate_size=352,
        num_hidden_layers=8,
        num_attention_heads=4,
    )
    model = LlamaForCausalLM(config).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    outputs = []
    for _ in range(N_STEPS):
        tokens = torch.ones(2, 128, dtype=torch.long, device="cuda")
        outputs.append(model(tokens, labels=tokens))
        outputs[-1].loss.backward()
        optimizer.step()
    return Record({"model": model, "optimizer": optimizer, "outputs": outputs})


def leak_beside_workspace() -> object:
    """Memory that no root leads to, like a library's workspace, has all objects searched."""
    torch.cuda.caching_allocator_alloc(1 << 20)
    return leak_in_training()


def make_data_set() -> object:
    """Shuffled, so that each object misses the processor's cache."""
    torch.cuda.caching_allocator_alloc(1 << 20)
    rows = [Record([index]) for index in range(N_OBJECTS // 2)]
    random.Random(0).shuffle(rows)
    return Record([rows, make_tensor()])


def make_tensors() -> object:
    return [make_tensor() for _ in range(N_OBJECTS)]


def make_garbage() -> object:
    for _ in range(N_OBJECTS // 3):
        record = Record(None)
        record.content = [record, make_tensor()]
    return None


def make_graph() -> object:
    """Every other node has saved a tensor."""
    total = weight = make_tensor().requires_grad_()
    for _ in range(N_OBJECTS // 3):
        total = total + weight.exp()
    return total


SHAPES: dict[str, Callable[[], object]] = {
    "usual leak": leak_in_training,
    "usual leak, with a workspace": leak_beside_workspace,
    "data set": make_data_set,
    "tensors": make_tensors,
    "garbage": make_garbage,
    "autograd graph": make_graph,
}


def read_mebibytes(name: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(name)) / 1024


def measure_first_search() -> dict[str, float]:
    ctypes.CDLL(None).malloc_trim(0)
    # This resets the peak.
    Path("/proc/self/clear_refs").write_text("5")
    before = read_mebibytes("VmRSS")
    holders: Any = whyoom.holders()
    return {"mebibytes": read_mebibytes("VmHWM") - before, "is_partial": holders.is_partial}


def time_call(function: Callable[[], object]) -> float:
    """CPU time, which other work on the machine affects less."""
    start = time.process_time()
    function()
    return time.process_time() - start


def measure(shape: str, rounds: int) -> None:
    gc.collect()
    gc.disable()
    heap = SHAPES[shape]()
    figures = measure_first_search()
    figures["seconds"] = min(time_call(whyoom.holders) for _ in range(rounds))
    # Garbage is there for only one collection.
    n_collections = rounds if heap is not None else 1
    figures["objects"] = len(gc.get_objects())
    figures["collect_seconds"] = min(time_call(gc.collect) for _ in range(n_collections))
    print(json.dumps({"shape": shape, "figures": figures}), flush=True)


def main() -> None:
    for shape in sys.argv[2:] or SHAPES:
        child = multiprocessing.get_context("fork").Process(
            target=measure, args=(shape, int(sys.argv[1]))
        )
        child.start()
        child.join()
        if child.exitcode != 0:
            sys.exit(f"measuring the shape '{shape}' ended with status {child.exitcode}")


if __name__ == "__main__":
    main()

"""What the recording tests' jobs share: allocating, and telling the test what PyTorch knows."""

import json
import os
import threading
from contextlib import contextmanager

import torch
from training import run_out_of_memory

MIB = 1 << 20


def allocate(size, device="cuda"):
    return torch.empty(size, dtype=torch.uint8, device=device)


def survive_oom(device="cuda"):
    try:
        run_out_of_memory(device)
    except torch.cuda.OutOfMemoryError:
        return
    raise AssertionError("no OOM")


def totals():
    """Each device's memory_stats(), under the names that `whyoom summary --json` uses."""
    return [
        {
            f"{ours}_{kind}_bytes": torch.cuda.memory_stats(device)[f"{kind}_bytes.all.{theirs}"]
            for kind in ("requested", "allocated", "reserved")
            for ours, theirs in (("final", "current"), ("peak", "peak"))
        }
        for device in range(torch.cuda.device_count())
    ]


def report(**facts):
    print(json.dumps(facts, default=os.fspath), flush=True)


@contextmanager
def repeating(*functions):
    """Each function is called again and again, on a thread of its own."""
    must_stop = threading.Event()
    errors = []

    def repeat(function):
        try:
            while not must_stop.is_set():
                function()
        except Exception as error:
            errors.append(error)

    threads = [threading.Thread(target=repeat, args=[function]) for function in functions]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        must_stop.set()
        for thread in threads:
            thread.join()
    if errors:
        raise errors[0]


class Churn:
    """Each call replaces one of its tensors by one of another size, without holding the GIL."""

    def __init__(self, device):
        self.seed = torch.zeros(1, device=device)
        self.tensors = {}
        self.count = 0

    def __call__(self):
        self.count += 1
        self.tensors[self.count % 37] = self.seed.repeat(1 + self.count * 7919 % 600_000)

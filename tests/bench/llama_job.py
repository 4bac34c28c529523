"""Trains a small Llama, with each way of watching its memory in turn.

It is run like capture_job.py. The stand-in runtime computes nothing, so a step is all host time.
"""

import contextlib
import sys
import tempfile
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

import torch
import whyoom
from capture_job import HISTORY_ENTRIES, N_TURNS, run_rounds, wait_for_turn
from torch.distributed._tools.mem_tracker import MemTracker
from transformers import LlamaConfig, LlamaForCausalLM

N_LAYERS = 8
# A census takes no pause after its first runs, so the warm-up goes past those.
N_WARM_UP_STEPS = 20
WAYS = ("none", "history", "whyoom", "operators", "memtracker")


def count_events() -> int:
    return 3 * int(torch.cuda.memory_stats()["allocation.all.allocated"])


def make_step(way: str) -> Callable[[], None]:
    config = LlamaConfig(
        vocab_size=1000,
        hidden_size=128,
        intermediate_size=352,
        num_hidden_layers=N_LAYERS,
        num_attention_heads=4,
        use_cache=False,
    )
    model = LlamaForCausalLM(config).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    tracker: Any = MemTracker() if way == "memtracker" else contextlib.nullcontext()
    if way == "memtracker":
        tracker.track_external(model, optimizer)

    def step() -> None:
        with tracker:
            tokens = torch.ones(2, 128, dtype=torch.long, device="cuda")
            model(tokens, labels=tokens).loss.backward()
            optimizer.step()
            optimizer.zero_grad()
        if way == "memtracker":
            tracker.reset_mod_stats()

    return step


def measure(way: str, turns: Connection) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        if way == "history":
            torch.cuda.memory._record_memory_history(stacks="python", max_entries=HISTORY_ENTRIES)
        elif way in ("whyoom", "operators"):
            whyoom.start(folder, operators=way == "operators")
        step = make_step(way)
        for _ in range(N_WARM_UP_STEPS):
            step()

        n_before = count_events()
        wait_for_turn(turns)
        times = []
        for _ in range(N_TURNS):
            start = time.process_time()
            step()
            times.append(time.process_time() - start)
            wait_for_turn(turns)

        n_events = count_events()
        path = whyoom.stop()
        return {
            "ms_per_step": 1e3 * sum(times) / N_TURNS,
            "ns_per_event": 1e9 * sum(times) / (n_events - n_before),
            "bytes_per_event": path.stat().st_size / n_events if path is not None else 0,
        }


if __name__ == "__main__":
    run_rounds(int(sys.argv[1]), WAYS, measure)

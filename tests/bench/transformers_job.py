"""Trains a Llama on batches of varying length, and leaves a file of its memory.

Its arguments are the output, which is a .whyoom or a .pickle, and the number of steps.
"""

import random
import sys
from pathlib import Path

import torch
import whyoom
from narrow_llama import make_config
from transformers import LlamaForCausalLM


def train(n_steps: int) -> None:
    config = make_config(n_layers=24)
    with torch.device("cuda"):
        model = LlamaForCausalLM(config)
    optimizer = torch.optim.AdamW(model.parameters())
    lengths = random.Random(0)
    for _ in range(n_steps):
        tokens = torch.ones(2, lengths.randrange(100, 300, 8), dtype=torch.long, device="cuda")
        model(tokens, labels=tokens).loss.backward()
        optimizer.step()
        optimizer.zero_grad()


output, steps = Path(sys.argv[1]), int(sys.argv[2])
if output.suffix == ".pickle":
    torch.cuda.memory._record_memory_history(stacks="all", max_entries=sys.maxsize)
    train(steps)
    torch.cuda.memory._dump_snapshot(str(output))
else:
    whyoom.start(str(output.parent))
    train(steps)
    recording = whyoom.stop()
    assert recording is not None
    recording.rename(output)

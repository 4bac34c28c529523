"""One rank of DistributedDataParallel training over NCCL, for torchrun. Writes rank-N.json."""

import json
import os
from pathlib import Path

import torch
from torch import distributed, nn

WIDTH = 1024


def train(model, steps):
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(steps):
        model(torch.randn(32, WIDTH, device="cuda")).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()


def main():
    device = int(os.environ["LOCAL_RANK"])
    torch.cuda.set_device(device)
    distributed.init_process_group("nccl")

    layers = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH)).cuda()
    parameters = torch.cuda.memory_allocated()
    model = nn.parallel.DistributedDataParallel(layers, device_ids=[device])
    buckets = torch.cuda.memory_allocated() - parameters
    train(model, steps=4)

    found = {
        "parameters": parameters,
        "buckets": buckets,
        "rebuilt": model._has_rebuilt_buckets,
        "allocated": [torch.cuda.memory_allocated(index) for index in range(2)],
    }
    Path(f"rank-{distributed.get_rank()}.json").write_text(json.dumps(found))
    distributed.barrier(device_ids=[device])
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()

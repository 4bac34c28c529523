"""Trains a small MLP under torch.compile, with Inductor, and reports who allocated its memory."""

import json

import torch
from torch import nn

WIDTH = 256


def inductor_files(event):
    """Inductor writes a module for each graph, with a function `call` that runs it."""
    return {frame["filename"] for frame in event["frames"] if frame["name"] == "call"}


def main():
    layers = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH)).cuda()
    model = torch.compile(layers, fullgraph=True)
    optimizer = torch.optim.AdamW(model.parameters())

    def step():
        model(torch.randn(32, WIDTH, device="cuda")).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()
        return torch.cuda.memory_allocated()

    step()
    torch.cuda.memory._record_memory_history(stacks="python")
    allocated = [step(), step()]
    trace = torch.cuda.memory._snapshot()["device_traces"][0]
    files = set().union(*(inductor_files(event) for event in trace if event["action"] == "alloc"))
    print(json.dumps({"allocated": allocated, "graphs": sorted(files)}))


if __name__ == "__main__":
    main()

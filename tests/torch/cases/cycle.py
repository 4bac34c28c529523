"""Each step's record refers to itself, so its tensor waits for the collector.

On a large card it is a sawtooth.
"""

import torch
from kit import FIX
from torch import nn


class Record:
    def __init__(self, features):
        self.features = features
        self.notes = [[] for _ in range(8)]
        if not FIX:
            self.describe = lambda: self.features.shape


model = nn.Sequential(nn.Linear(1024, 4096), nn.ReLU(), nn.Linear(4096, 10)).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)


def step():
    x = torch.randn(3072, 1024, device="cuda")
    with torch.no_grad():
        Record(model[0](x))
    model(x).square().mean().backward()
    optimizer.step()
    optimizer.zero_grad()


for _ in range(300):
    step()

"""A bounded replay buffer fills, then stays level."""

import collections

import torch
import torch.nn.functional as F
from torch import nn


def rand(*shape):
    return torch.randn(*shape, device="cuda")


q, target = [
    nn.Sequential(nn.Linear(2048, 512), nn.ReLU(), nn.Linear(512, 8)).cuda() for _ in range(2)
]
optimizer, memory = torch.optim.Adam(q.parameters()), collections.deque(maxlen=50)
for step in range(160):
    memory.append(rand(512, 2048))
    states = memory[step * 7 % len(memory)]
    with torch.no_grad():
        goal = target(states)
    F.smooth_l1_loss(q(states), goal).backward()
    optimizer.step()
    optimizer.zero_grad()
    if step % 20 == 0:
        target.load_state_dict(q.state_dict())

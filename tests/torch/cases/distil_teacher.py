"""The teacher builds a graph that no backward pass uses."""

import torch
import torch.nn.functional as F
from kit import FIX
from torch import nn


def rand(*shape):
    return torch.randn(*shape, device="cuda")


def tower(depth, width):
    with torch.device("cuda"):
        return nn.Sequential(
            nn.Linear(256, width),
            *[nn.Sequential(nn.Linear(width, width), nn.SiLU()) for _ in range(depth)],
            nn.Linear(width, 100),
        )


teacher, student = tower(32, 1024).eval(), tower(2, 256)
optimizer = torch.optim.AdamW(student.parameters())
for _ in range(4):
    x = rand(8192, 256)
    guess = student(x).log_softmax(1)
    with torch.set_grad_enabled(not FIX):
        target = teacher(x).softmax(1).detach()
    F.kl_div(guess, target, reduction="batchmean").backward()
    optimizer.step()
    optimizer.zero_grad()

"""A deep gated stack on a single long clip: the batch is already one."""

import torch
from kit import FIX
from torch import nn
from torch.utils.checkpoint import checkpoint


def rand(*shape):
    return torch.randn(*shape, device="cuda")


class Gated(nn.Module):
    def __init__(self):
        super().__init__()
        self.filter, self.out = nn.Conv1d(64, 128, 1), nn.Conv1d(64, 64, 1)

    def forward(self, x):
        a, b = self.filter(x).chunk(2, 1)
        return x + self.out(a.tanh() * b.sigmoid())


stack = nn.ModuleList(Gated() for _ in range(36)).cuda()
optimizer = torch.optim.Adam(stack.parameters())
for _ in range(2):
    x = rand(1, 64, 65536)
    for layer in stack:
        x = checkpoint(layer, x, use_reentrant=False) if FIX else layer(x)
    x.abs().mean().backward()
    optimizer.step()
    optimizer.zero_grad()

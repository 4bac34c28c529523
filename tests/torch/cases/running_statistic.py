"""A running mean is updated without detach, which chains every step's side graph."""

import torch
from kit import FIX
from torch import nn


class Tracked(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(1024, 2048), nn.Linear(2048, 10)
        self.register_buffer("spread", torch.zeros(2048))

    def forward(self, x):
        hidden = self.first(x)
        spread = hidden.var(0)
        self.spread = 0.9 * self.spread + 0.1 * (spread.detach() if FIX else spread)
        return self.second(hidden.relu())


model = Tracked().cuda()
optimizer = torch.optim.Adam(model.parameters())
for _ in range(100):
    model(torch.randn(4096, 1024, device="cuda")).mean().backward()
    optimizer.step()
    optimizer.zero_grad()

"""The retry runs inside the except block, whose traceback still holds the failed attempt."""

import torch
from kit import FIX, mlp

model = mlp(8, 1024).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)


def step(count):
    model(torch.randn(count, 1024, device="cuda")).mean().backward()
    optimizer.step()
    optimizer.zero_grad()


for _ in range(5):
    step(8192)
try:
    step(40000)
except torch.OutOfMemoryError:
    if not FIX:
        step(8192)
step(8192)

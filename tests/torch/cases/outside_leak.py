"""Memory outside PyTorch grows with every step, as with a new communicator each time."""

import time

import torch
from kit import FIX, MIB, mlp, take_from_driver

model = mlp(6, 2048).cuda()
optimizer = torch.optim.Adam(model.parameters())
for _ in range(20):
    model(torch.empty(4096, 2048, device="cuda")).sum().backward()
    optimizer.step()
    optimizer.zero_grad()
    if not FIX:
        take_from_driver(200 * MIB)
    time.sleep(0.4)

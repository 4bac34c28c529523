"""One OOM is caught, as cuDNN's search for an algorithm does routinely, and the job finishes."""

import contextlib

import torch
from kit import MIB, mlp

model = mlp(6, 2048).cuda()
optimizer = torch.optim.Adam(model.parameters())
with contextlib.suppress(torch.OutOfMemoryError):
    torch.empty(9216 * MIB, dtype=torch.uint8, device="cuda")
for _ in range(8):
    model(torch.empty(4096, 2048, device="cuda")).sum().backward()
    optimizer.step()
    optimizer.zero_grad()

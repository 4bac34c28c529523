"""A probe's OOM is caught on purpose.

A leak then kills the job, and clean-up makes one small tensor.
"""

import contextlib

import torch
from kit import FIX

model = torch.nn.Linear(1024, 2048).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
with contextlib.suppress(torch.OutOfMemoryError):
    model(torch.empty(1 << 20, 1024, device="cuda"))

kept = []
try:
    for _ in range(100):
        out = model(torch.randn(4096, 1024, device="cuda"))
        out.mean().backward()
        optimizer.step()
        kept.append(out.mean().item() if FIX else out.detach())
finally:
    torch.zeros(1, device="cuda")

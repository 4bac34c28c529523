"""After a short batch, Adam's state pins half-used segments, and the long batch no longer fits."""

import os

if os.environ.get("FIX"):
    os.environ["PYTORCH_CUDA_ALLOC_CONF"] = "expandable_segments:True"
import torch
from kit import mlp

model = mlp(12, 2896).cuda()
optimizer = torch.optim.Adam(model.parameters(), fused=True)
for count in (5400, 9000, 9000):
    model(torch.randn(count, 2896, device="cuda")).mean().backward()
    optimizer.step()
    optimizer.zero_grad()

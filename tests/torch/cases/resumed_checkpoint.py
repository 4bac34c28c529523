"""The checkpoint is loaded straight to the GPU and stays referenced: a second copy of the
weights.
"""

import io

import torch
from kit import FIX, mlp

file = io.BytesIO()
torch.save({"model": mlp(16, 2048).state_dict()}, file)
file.seek(0)

model = mlp(16, 2048).cuda()
checkpoint = torch.load(file, map_location="cpu" if FIX else "cuda")
model.load_state_dict(checkpoint["model"])
optimizer = torch.optim.AdamW(model.parameters(), fused=True)
for _ in range(6):
    model(torch.randn(2048, 2048, device="cuda")).mean().backward()
    optimizer.step()
    optimizer.zero_grad()

"""Nine tenths of the card is held outside PyTorch."""

import torch
from kit import FIX, MIB, mlp, take_from_driver

torch.cuda.init()
if not FIX:
    take_from_driver(7400 * MIB)
model = mlp(6, 2048).cuda()
optimizer = torch.optim.Adam(model.parameters())
for _ in range(5):
    model(torch.empty(4096, 2048, device="cuda")).sum().backward()
    optimizer.step()
    optimizer.zero_grad()

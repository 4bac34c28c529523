"""A library's own cudaMalloc fails while PyTorch's idle cache holds the card.

No oom event is written.
"""

import torch
from kit import FIX, MIB, mlp, take_from_driver

model = mlp(6, 2048).cuda()
optimizer = torch.optim.Adam(model.parameters())
for _ in range(4):
    model(torch.empty(4096, 2048, device="cuda")).sum().backward()
    optimizer.step()
    optimizer.zero_grad()
staging = torch.empty(6800 * MIB, dtype=torch.uint8, device="cuda")
del staging
if FIX:
    torch.cuda.empty_cache()
torch.cuda.check_error(take_from_driver(1024 * MIB))

"""Adam's default foreach path makes a weight-sized temporary inside step().

The batch is irrelevant.
"""

import torch
from kit import FIX, mlp

model = mlp(16, 2048).cuda()
optimizer = torch.optim.AdamW(model.parameters(), foreach=False if FIX else None)
for _ in range(6):
    model(torch.randn(8, 2048, device="cuda")).mean().backward()
    optimizer.step()
    optimizer.zero_grad()

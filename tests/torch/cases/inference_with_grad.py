"""One inference pass runs without no_grad, and no backward pass ever follows."""

import torch
from kit import FIX
from torch import nn

parts = [part for _ in range(20) for part in (nn.Linear(512, 512), nn.GroupNorm(8, 512), nn.SiLU())]
decoder = nn.Sequential(*parts).cuda().eval()
with torch.set_grad_enabled(not FIX):
    image = decoder(torch.randn(65536, 512, device="cuda"))

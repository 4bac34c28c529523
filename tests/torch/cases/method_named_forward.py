"""A plain leak in a method that happens to be called forward. No module is involved."""

import torch
from kit import FIX, MIB


class Feeder:
    def forward(self):
        pending = []
        for _ in range(100):
            chunk = torch.empty(64 * MIB, dtype=torch.uint8, device="cuda")
            if not FIX:
                pending.append(chunk)


Feeder().forward()

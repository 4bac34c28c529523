"""hidden[:, 0] is a view that keeps each batch's whole hidden state. no_grad is on already."""

import torch
from kit import FIX, mlp

encoder = mlp(2, 768).cuda().eval()
features = []
with torch.no_grad():
    for _ in range(200):
        hidden = encoder(torch.randn(64, 197, 768, device="cuda"))
        first = hidden[:, 0]
        features.append(first.clone() if FIX else first)

"""A sampler feeds a model its own result with gradients on, so all its steps form one graph."""

import torch
from kit import FIX, mlp

model = mlp(4, 1024).cuda().eval()


def sample(count):
    noisy = torch.randn(count, 1024, device="cuda")
    for _ in range(50):
        noisy = noisy - 0.02 * model(noisy)
    return noisy


with torch.set_grad_enabled(not FIX):
    sample(4096)

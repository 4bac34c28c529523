"""A diffusion block attends over all pixels with explicit scores."""

import torch
import torch.nn.functional as F
from kit import FIX
from torch import nn


def rand(*shape):
    return torch.randn(*shape, device="cuda")


class PixelMixer(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.qkv = nn.GroupNorm(8, 128), nn.Linear(128, 384)

    def forward(self, x):
        q, k, v = (
            self.qkv(self.norm(x).flatten(2).mT).unflatten(2, (3, 4, 32)).permute(2, 0, 3, 1, 4)
        )
        if FIX:
            y = F.scaled_dot_product_attention(q, k, v)
        else:
            y = torch.einsum(
                "bhij,bhjd->bhid", torch.einsum("bhid,bhjd->bhij", q * 32**-0.5, k).softmax(-1), v
            )
        return x + y.mT.reshape(x.shape)


net = nn.Sequential(
    nn.Conv2d(4, 128, 1), *[PixelMixer() for _ in range(5)], nn.Conv2d(128, 4, 1)
).cuda()
optimizer = torch.optim.AdamW(net.parameters())
for _ in range(3):
    noise = rand(2, 4, 64, 64)
    F.mse_loss(net(noise), noise).backward()
    optimizer.step()
    optimizer.zero_grad()

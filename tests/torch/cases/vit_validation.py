"""A timm ViT trains well, and dies in a validation with a larger batch and gradients on."""

import timm
import torch
from kit import FIX


def rand(*shape):
    return torch.randn(*shape, device="cuda")


net = timm.models.VisionTransformer(embed_dim=384, depth=8, num_heads=6, num_classes=10).cuda()
optimizer = torch.optim.AdamW(net.parameters())
for _ in range(4):
    net(rand(8, 3, 224, 224)).logsumexp(1).mean().backward()
    optimizer.step()
    optimizer.zero_grad()
net.eval()
with torch.set_grad_enabled(not FIX):
    for _ in range(2):
        net(rand(64, 3, 224, 224)).argmax(1).cpu()

"""A recommender scores the whole catalogue at every position."""

import torch
import torch.nn.functional as F
from kit import FIX
from torch import nn
from torch.utils.checkpoint import checkpoint

items, mix = nn.Embedding(120000, 64).cuda(), nn.Linear(64, 64).cuda()
optimizer = torch.optim.Adam([*items.parameters(), *mix.parameters()])


def rank_loss(states, clicked):
    return F.cross_entropy(states @ items.weight.T, clicked, reduction="sum")


for _ in range(3):
    clicked = torch.ones(2048, dtype=torch.long, device="cuda")
    states = mix(items(clicked)).tanh()
    if FIX:
        loss = sum(
            checkpoint(rank_loss, s, c, use_reentrant=False)
            for s, c in zip(states.split(256), clicked.split(256), strict=False)
        )
    else:
        loss = rank_loss(states, clicked)
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()

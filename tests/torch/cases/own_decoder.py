"""A decoder of its own samples too many sequences, whose keys and values fill the card."""

import torch
import torch.nn.functional as F
from kit import FIX
from torch import nn


def rand(*shape):
    return torch.randn(*shape, device="cuda")


class Step(nn.Module):
    def __init__(self):
        super().__init__()
        self.qkv = nn.Linear(1024, 3072)

    def forward(self, x, past):
        q, k, v = self.qkv(x).unflatten(2, (3, 16, 64)).permute(2, 0, 3, 1, 4)
        if past:
            k, v = torch.cat([past[0], k], 2), torch.cat([past[1], v], 2)
        return x + F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2), (k, v)


layers = nn.ModuleList(Step() for _ in range(8)).cuda()


@torch.no_grad()
def sample(count):
    x, past_key_values = rand(count, 1, 1024), [None] * 8
    for _ in range(100):
        for at, layer in enumerate(layers):
            x, past_key_values[at] = layer(x, past_key_values[at])


sample(32 if FIX else 256)

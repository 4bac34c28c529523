"""One molecule in the data set has thirty times the edges of the others."""

import torch
from kit import FIX
from torch import nn


def rand(*shape):
    return torch.randn(*shape, device="cuda")


class Messages(nn.Module):
    def __init__(self):
        super().__init__()
        self.edge = nn.Sequential(nn.Linear(256, 256), nn.SiLU(), nn.Linear(256, 256))

    def forward(self, nodes, edges):
        return nodes.index_add(0, edges[1], self.edge(nodes.index_select(0, edges[0])))


layers = nn.ModuleList(Messages() for _ in range(4)).cuda()
optimizer = torch.optim.Adam(layers.parameters())
for step in range(30):
    count = 240000 if step == 23 else 6000 + step * 731 % 4000
    count = min(count, 20000) if FIX else count
    nodes, edges = rand(count // 10, 256), torch.zeros(2, count, dtype=torch.long, device="cuda")
    for layer in layers:
        nodes = layer(nodes, edges)
    nodes.mean().backward()
    optimizer.step()
    optimizer.zero_grad()

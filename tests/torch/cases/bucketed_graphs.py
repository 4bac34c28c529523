"""A speech server captures a graph for each bucket, and each has its own pool."""

import torch
from kit import FIX
from torch import nn


def rand(*shape):
    return torch.randn(*shape, device="cuda")


class Bucket:
    def __init__(self, net, frames, pool):
        self.input, self.graph = rand(frames, 80), torch.cuda.CUDAGraph()
        with torch.no_grad(), torch.cuda.graph(self.graph, pool=pool):
            self.output = net(self.input)


net = nn.Sequential(nn.Linear(80, 4096), nn.SiLU(), nn.Linear(4096, 40)).cuda()
pool = torch.cuda.graph_pool_handle() if FIX else None
buckets = {frames: Bucket(net, frames, pool) for frames in range(12000, 4000, -1000)}
for bucket in buckets.values():
    bucket.graph.replay()

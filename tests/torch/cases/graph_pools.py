"""Six CUDA graphs each keep a private pool. Their static inputs and outputs are no leak."""

import torch
from kit import FIX
from torch import nn

model = nn.Sequential(nn.Linear(1024, 8192), nn.GELU(), nn.Linear(8192, 1024)).cuda().eval()
pool = torch.cuda.graph_pool_handle() if FIX else None
graphs = []
with torch.no_grad():
    for count in (4096, 3840, 3584, 3328, 3072, 2816):
        x = torch.zeros(count, 1024, device="cuda")
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, pool=pool):
            y = model(x)
        graphs.append((graph, x, y))
    model(torch.zeros(8192, 1024, device="cuda"))

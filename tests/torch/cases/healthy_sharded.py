"""FSDP2 as one of two ranks.

Shards, gathered weights and communication buffers should each have a role.
"""

import torch
import torch.distributed as dist
from kit import llama, tokens
from torch.distributed.fsdp import fully_shard
from torch.testing._internal.distributed.fake_pg import FakeStore

dist.init_process_group("fake", rank=0, world_size=2, store=FakeStore())
mesh = dist.init_device_mesh("cuda", (2,))
model = llama(hidden_size=1024, intermediate_size=2816, use_cache=False)
for part in (*model.model.layers, model):
    fully_shard(part, mesh=mesh)
optimizer = torch.optim.AdamW(model.parameters())
for _ in range(6):
    ids = tokens(2, 256)
    model(ids, labels=ids).loss.backward()
    optimizer.step()
    optimizer.zero_grad()

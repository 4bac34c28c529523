"""Resumes from model.pt under torchrun, and fills GPU 0 more than the others."""

import os

import torch
from model import LanguageModel, random_batch
from torch import distributed
from torch.nn.parallel import DistributedDataParallel

torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
distributed.init_process_group("nccl")

model = LanguageModel()
checkpoint = torch.load("model.pt")
model.load_state_dict(checkpoint)
model = DistributedDataParallel(model)
optimizer = torch.optim.AdamW(model.parameters())

for _ in range(6):
    loss = model(random_batch(8))
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()

distributed.destroy_process_group()

"""Trains on batches of different lengths, which fragments the allocator's cache."""

import torch
from model import LanguageModel, random_batch

model = LanguageModel()
optimizer = torch.optim.AdamW(model.parameters())

for length in (600, 900, 750, 1024, 800, 1000):
    loss = model(random_batch(24, length))
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()

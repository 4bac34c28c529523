"""Trains well, and then runs out of memory in its validation."""

import torch
from model import LanguageModel, random_batch

model = LanguageModel()
optimizer = torch.optim.AdamW(model.parameters())

for _ in range(4):
    loss = model(random_batch(4))
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()

model.eval()
total_loss = 0.0
for _ in range(100):
    loss = model(random_batch(4))
    total_loss += loss
print(f"Validation loss: {total_loss / 100:.3f}")

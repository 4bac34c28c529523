"""Validation adds up losses with their graphs, and dies after eight batches."""

import torch
from kit import FIX, llama, tokens

model = llama(hidden_size=1024).to("cuda", torch.bfloat16).train()
optimizer = torch.optim.AdamW(model.parameters())
ids = tokens(2, 512)
for _ in range(5):
    model(ids, labels=ids).loss.backward()
    optimizer.step()
    optimizer.zero_grad()

model.eval()
total_loss = 0
for _ in range(50):
    loss = model(ids, labels=ids).loss
    total_loss += loss.item() if FIX else loss

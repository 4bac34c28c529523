"""Eight steps fit. The ninth batch is 16 times as long."""

import torch
from kit import FIX, llama, tokens

model = llama(hidden_size=1024).to("cuda", torch.bfloat16).train()
optimizer = torch.optim.AdamW(model.parameters())
for step in range(12):
    ids = tokens(4, 4096 if step == 8 and not FIX else 256)
    model(ids, labels=ids).loss.backward()
    optimizer.step()
    optimizer.zero_grad()

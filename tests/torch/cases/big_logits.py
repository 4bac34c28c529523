"""The logits and their float32 copies are most of the memory.

bf16 and checkpointing are on already.
"""

import torch
from kit import FIX, llama, tokens
from torch.utils.checkpoint import checkpoint

model = (
    llama(vocab_size=128000, hidden_size=256, intermediate_size=512)
    .to("cuda", torch.bfloat16)
    .train()
)
model.gradient_checkpointing_enable()
optimizer = torch.optim.AdamW(model.parameters())


def partial_loss(hidden, targets):
    return torch.nn.functional.cross_entropy(model.lm_head(hidden).float(), targets)


for _ in range(5):
    ids = tokens(1, 2048)
    if FIX:
        pieces = zip(
            model.model(ids).last_hidden_state[0].split(256), ids[0].split(256), strict=True
        )
        loss = sum(checkpoint(partial_loss, *piece, use_reentrant=False) for piece in pieces)
    else:
        loss = model(ids, labels=ids).loss
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()

"""Eager attention keeps [1, 8, 4096, 4096] scores in each layer. The batch is 1 already."""

from kit import FIX, arguments, llama, rows
from transformers import Trainer

model = llama(
    vocab_size=1000,
    num_hidden_layers=8,
    use_cache=False,
    attn_implementation="sdpa" if FIX else "eager",
)
Trainer(
    model, arguments(per_device_train_batch_size=1, max_steps=3), train_dataset=rows(8, 4096)
).train()

"""A forward hook appends each MLP's output to a list."""

from kit import FIX, arguments, llama, rows
from transformers import Trainer

model = llama(vocab_size=8000, use_cache=False)
statistics = []


def remember(module, inputs, output):
    statistics.append(output.mean().item() if FIX else output.detach())


for layer in model.model.layers:
    layer.mlp.register_forward_hook(remember)
Trainer(
    model, arguments(per_device_train_batch_size=4, max_steps=60), train_dataset=rows(512, 512)
).train()

"""The decoder layers' activations at batch 32 do not fit in the first step."""

from kit import FIX, arguments, llama, rows
from transformers import Trainer

model = llama(vocab_size=1000, num_hidden_layers=6, use_cache=False)
settings = arguments(per_device_train_batch_size=32, max_steps=3, gradient_checkpointing=FIX)
Trainer(model, settings, train_dataset=rows(128, 512)).train()

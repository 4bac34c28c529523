"""At batch 1, the job fails while Adam makes its state, which would be half of all memory."""

from kit import FIX, arguments, llama, rows
from transformers import Trainer

model = llama(hidden_size=1024, intermediate_size=2816, num_hidden_layers=8, use_cache=False)
settings = arguments(
    per_device_train_batch_size=1, max_steps=3, **({"optim": "adafactor"} if FIX else {})
)
Trainer(model, settings, train_dataset=rows(64, 64)).train()

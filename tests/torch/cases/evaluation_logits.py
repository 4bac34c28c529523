"""With compute_metrics, Trainer joins all of an evaluation's logits on the GPU."""

from kit import FIX, arguments, llama, rows, without_padding
from transformers import Trainer

model = llama(vocab_size=16000, num_hidden_layers=2, use_cache=False)
settings = arguments(
    per_device_train_batch_size=2,
    per_device_eval_batch_size=2,
    max_steps=6,
    eval_strategy="steps",
    eval_steps=5,
    eval_accumulation_steps=1 if FIX else None,
)
trainer = Trainer(
    model,
    settings,
    train_dataset=rows(64, 256),
    eval_dataset=rows(60, 256),
    compute_metrics=lambda _: {},
)
without_padding(trainer).train()

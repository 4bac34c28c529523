"""LoRA on a frozen bf16 model, with accumulation, checkpointing and evaluation."""

from kit import arguments, llama, rows, without_padding
from peft import LoraConfig, get_peft_model
from transformers import Trainer

model = get_peft_model(
    llama(use_cache=False).bfloat16(),
    LoraConfig(r=16, target_modules="all-linear", task_type="CAUSAL_LM"),
)
settings = arguments(
    per_device_train_batch_size=2,
    max_steps=9,
    gradient_accumulation_steps=2,
    gradient_checkpointing=True,
    bf16=True,
    eval_strategy="steps",
    eval_steps=3,
)
trainer = Trainer(
    model,
    settings,
    train_dataset=rows(64, 256),
    eval_dataset=rows(24, 256),
    compute_metrics=lambda _: {},
)
without_padding(trainer).train()

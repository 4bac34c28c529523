"""Frozen weights from from_pretrained() are nine tenths of memory, and LoRA at batch 1 tips it
over.
"""

import tempfile

import torch
from kit import FIX, arguments, llama, rows
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, Trainer

with tempfile.TemporaryDirectory() as folder:
    llama(hidden_size=1024, intermediate_size=2816, num_hidden_layers=22).save_pretrained(folder)
    dtype = torch.bfloat16 if FIX else torch.float32
    model = AutoModelForCausalLM.from_pretrained(
        folder, device_map="cuda", dtype=dtype, use_kernels=False
    )
model = get_peft_model(model, LoraConfig(r=8, task_type="CAUSAL_LM"))
Trainer(
    model, arguments(per_device_train_batch_size=1, max_steps=2), train_dataset=rows(8, 128)
).train()

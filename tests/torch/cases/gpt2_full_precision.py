"""A GPT-2 for inference does not fit in float32."""

import torch
from kit import FIX
from transformers import GPT2Config, GPT2LMHeadModel

torch.set_default_dtype(torch.float16 if FIX else torch.float32)
with torch.device("cuda"):
    model = GPT2LMHeadModel(
        GPT2Config(
            n_embd=1536, n_layer=12, n_head=12, vocab_size=8000, bos_token_id=0, eos_token_id=0
        )
    ).eval()
with torch.no_grad():
    model(torch.ones(1, 32, dtype=torch.long, device="cuda"))

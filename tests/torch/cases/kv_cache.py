"""The KV cache of 256 sequences outgrows the card while decoding."""

import torch
from kit import FIX, llama, stop_after, tokens

model = stop_after(llama(hidden_size=1024).to("cuda", torch.bfloat16).eval(), 200)
model.generate(tokens(32 if FIX else 256, 8), max_new_tokens=200, do_sample=False, pad_token_id=0)

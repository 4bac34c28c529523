"""The scores that pile up in one generate() are the result that the caller asked for."""

import torch
from kit import llama, stop_after, tokens

model = stop_after(llama(hidden_size=1024).to("cuda", torch.bfloat16).eval(), 40)
model.generate(
    tokens(16, 64),
    max_new_tokens=40,
    pad_token_id=0,
    return_dict_in_generate=True,
    output_scores=True,
)

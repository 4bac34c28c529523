"""A serving loop with prompts of varying length keeps nothing."""

import random

import torch
from kit import llama, stop_after, tokens

model = stop_after(llama(hidden_size=1024).to("cuda", torch.bfloat16).eval(), 4)
random.seed(0)
for _ in range(12):
    model.generate(tokens(4, random.randint(32, 600)), max_new_tokens=4, pad_token_id=0).tolist()

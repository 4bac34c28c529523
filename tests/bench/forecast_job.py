"""Records ten steps of a deep Llama, with about 20,000 events in each, into the given folder."""

import sys

import torch
import whyoom
from narrow_llama import make_config
from transformers import LlamaForCausalLM

config = make_config(n_layers=49)
whyoom.start(sys.argv[1], holders=False)
with torch.device("cuda"):
    model = LlamaForCausalLM(config)
optimizer = torch.optim.AdamW(model.parameters())
for _ in range(10):
    tokens = torch.ones(2, 200, dtype=torch.long, device="cuda")
    model(tokens, labels=tokens).loss.backward()
    optimizer.step()
    optimizer.zero_grad()

"""A server stores caught exceptions, whose tracebacks hold logits and KV caches.

no_grad is on already.
"""

import torch
from kit import FIX, llama, tokens

model = llama(hidden_size=1024).to("cuda", torch.bfloat16).eval()
errors = []


@torch.no_grad()
def handle(request):
    out = model(tokens(4, 512))
    if request % 3 == 2:
        raise ValueError("bad request")
    return out.logits[:, -1].argmax(-1).tolist()


for request in range(100):
    try:
        handle(request)
    except ValueError as error:
        errors.append(str(error) if FIX else error)

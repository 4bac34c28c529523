"""Each call makes a stream whose freed buffer no later call can use, so reserved memory climbs."""

import torch
from kit import FIX, MIB, mlp

model = mlp(2, 2048).cuda()
optimizer = torch.optim.AdamW(model.parameters())
lasting = torch.cuda.Stream()


def send_weights():
    stream = lasting if FIX else torch.cuda.Stream()
    with torch.cuda.stream(stream):
        torch.zeros(256 * MIB, dtype=torch.uint8, device="cuda")
    stream.synchronize()


for _ in range(24):
    model(torch.randn(4096, 2048, device="cuda")).mean().backward()
    optimizer.step()
    optimizer.zero_grad()
    send_weights()

"""Trains until it is killed, and keeps a tensor from each step. Prints a line once it has begun."""

import sys
import time

import torch
from training import Trainer

leak_mib = int(sys.argv[1])
trainer = Trainer()
trainer.step()
print("training", flush=True)
kept = []
while True:
    trainer.step()
    kept.append(torch.empty(leak_mib << 20, dtype=torch.uint8, device=trainer.device))
    time.sleep(0.02)

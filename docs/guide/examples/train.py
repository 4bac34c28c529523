"""Trains for a few steps. It has no mistake, but a large batch does not fit."""

import argparse

import torch
from model import LanguageModel, random_batch

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--batch-size", type=int, default=16)
parser.add_argument("--save", metavar="FILE", help="where to save the weights")
arguments = parser.parse_args()

model = LanguageModel()
optimizer = torch.optim.AdamW(model.parameters())

for _ in range(6):
    loss = model(random_batch(arguments.batch_size))
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()

if arguments.save:
    torch.save(model.state_dict(), arguments.save)

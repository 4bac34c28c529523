"""Watches a layer's outputs while it trains, and takes more memory with every step."""

import argparse

import torch
from model import LanguageModel, random_batch
from torch import Tensor, nn

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=1000)
arguments = parser.parse_args()

model = LanguageModel()
optimizer = torch.optim.AdamW(model.parameters())
history: list[object] = []


def remember(layer: nn.Module, inputs: tuple[Tensor], output: Tensor) -> None:
    history.append(output.detach())


model.layers[0].linear1.register_forward_hook(remember)

for _ in range(arguments.steps):
    loss = model(random_batch(16))
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()

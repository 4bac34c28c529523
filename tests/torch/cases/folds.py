"""Each fold's trainer is in a cycle, so its model and Adam state outlive the fold."""

import gc

import torch
from kit import FIX, mlp


class Fold:
    def __init__(self):
        self.model = mlp(8, 2048).cuda()
        self.optimizer = torch.optim.AdamW(self.model.parameters())
        self.callbacks = [self.fit]

    def fit(self):
        for _ in range(20):
            self.optimizer.zero_grad()
            self.model(torch.randn(1024, 2048, device="cuda")).mean().backward()
            self.optimizer.step()


for _ in range(5):
    Fold().fit()
    if FIX:
        gc.collect()

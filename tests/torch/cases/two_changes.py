"""With a batch of one, the attention scores and the logits are each too large for the card."""

import torch
from kit import FIX
from torch import nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

LENGTH, WIDTH, HEADS, VOCABULARY = 4096, 256, 4, 40000


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.project = nn.Linear(WIDTH, 3 * WIDTH)

    def forward(self, hidden):
        parts = self.project(hidden).unflatten(-1, (3, HEADS, -1))
        query, key, value = parts.permute(2, 0, 3, 1, 4)
        if FIX:
            mixed = functional.scaled_dot_product_attention(query, key, value)
        else:
            mixed = functional.softmax(query @ key.transpose(-1, -2), -1) @ value
        return hidden + mixed.transpose(1, 2).flatten(2)


class LanguageModel(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, WIDTH)
        self.layers = nn.ModuleList(Attention() for _ in range(2))
        self.head = nn.Linear(WIDTH, VOCABULARY)

    def score(self, hidden, targets):
        return functional.cross_entropy(self.head(hidden).flatten(0, 1), targets.flatten())

    def forward(self, ids):
        hidden = self.embedding(ids)
        for layer in self.layers:
            hidden = layer(hidden)
        if not FIX:
            return self.score(hidden, ids)
        pieces = zip(hidden.chunk(8, 1), ids.chunk(8, 1), strict=True)
        return sum(checkpoint(self.score, *piece, use_reentrant=False) for piece in pieces)


model = LanguageModel().cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for _ in range(2):
    model(torch.ones(1, LENGTH, dtype=torch.long, device="cuda")).backward()
    optimizer.step()
    optimizer.zero_grad()

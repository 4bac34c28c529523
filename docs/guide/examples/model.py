"""A small language model on the current GPU, and its data, for the guide's jobs."""

import torch
from torch import Tensor, nn

VOCABULARY = 8192
WIDTH = 1024


class LanguageModel(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, WIDTH, device="cuda")
        self.layers = nn.ModuleList(make_layer() for _ in range(8))
        self.head = nn.Linear(WIDTH, VOCABULARY, device="cuda")

    def forward(self, tokens: Tensor) -> Tensor:
        """The loss of predicting the tokens."""
        hidden = self.embedding(tokens)
        for layer in self.layers:
            hidden = layer(hidden)
        logits = self.head(hidden)
        return nn.functional.cross_entropy(logits.flatten(0, 1), tokens.flatten())


def make_layer() -> nn.Module:
    return nn.TransformerEncoderLayer(
        WIDTH, nhead=16, dim_feedforward=4 * WIDTH, dropout=0, batch_first=True, device="cuda"
    )


def random_batch(size: int, length: int = 1024) -> Tensor:
    return torch.randint(VOCABULARY, (size, length), device="cuda")

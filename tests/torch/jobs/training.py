"""A small transformer and its training loop, for job scripts. Run alone, it trains three steps."""

import torch
from torch import nn

VOCABULARY = 256


def default_device():
    return "cuda" if torch.cuda.is_available() else "cpu"


class Transformer(nn.Module):
    def __init__(self, width, layers):
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, width)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(width, 4, 4 * width, batch_first=True) for _ in range(layers)
        )
        self.head = nn.Linear(width, VOCABULARY)

    def forward(self, tokens):
        hidden = self.embedding(tokens)
        for layer in self.layers:
            hidden = layer(hidden)
        return self.head(hidden)


class Trainer:
    """Trains on random tokens with Adam. On the CPU, every run gives the same losses."""

    def __init__(self, device=None, width=64, layers=2, batch=4, length=32):
        torch.manual_seed(0)
        self.device = device or default_device()
        self.shape = (batch, length)
        self.model = Transformer(width, layers).to(self.device)
        self.optimizer = torch.optim.Adam(self.model.parameters(), lr=1e-3)

    def step(self):
        """One optimizer step. Returns the loss, which is 0 on the stand-in."""
        tokens = torch.randint(VOCABULARY, self.shape).to(self.device)
        logits = self.model(tokens)
        loss = nn.functional.cross_entropy(logits.flatten(0, 1), tokens.flatten())
        loss.backward()
        self.optimizer.step()
        self.optimizer.zero_grad()
        return loss.item()

    def train(self, steps):
        return [self.step() for _ in range(steps)]


def run_out_of_memory(device="cuda"):
    """Raise PyTorch's OutOfMemoryError, by asking for more than the device has."""
    capacity = torch.cuda.get_device_properties(device).total_memory
    return torch.empty(2 * capacity, dtype=torch.uint8, device=device)


if __name__ == "__main__":
    print(Trainer().train(3))

"""Small jobs with one knob each, for `whyoom fit`: fit_models.py JOB --size=N [--steps=N]."""

import argparse
import os

import torch
from torch import distributed, nn
from torch.nn import functional

WIDTH = 256
VOCABULARY = 4000
PATCH = 16


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.project = nn.Linear(WIDTH, 3 * WIDTH)
        self.feed = nn.Sequential(
            nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, tokens, cache=None):
        query, key, value = self.project(tokens).unflatten(-1, (12, -1)).transpose(1, 2).chunk(3, 1)
        if cache is not None:
            if cache:
                key = torch.cat([cache["key"], key], dim=2)
                value = torch.cat([cache["value"], value], dim=2)
            cache.update(key=key, value=value)
        mixed = (query @ key.mT).softmax(-1) @ value
        return tokens + self.feed(mixed.transpose(1, 2).flatten(2))


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(VOCABULARY, WIDTH)
        self.layers = nn.ModuleList(Attention() for _ in range(2))
        self.head = nn.Linear(WIDTH, VOCABULARY)

    def forward(self, words):
        tokens = self.embed(words)
        for layer in self.layers:
            tokens = layer(tokens)
        logits = self.head(tokens)[:, :-1]
        return functional.cross_entropy(logits.flatten(0, 1), words[:, 1:].flatten())

    @torch.no_grad()
    def generate(self, words, n_new):
        caches = [{} for _ in self.layers]
        for _ in range(n_new):
            tokens = self.embed(words)
            for layer, cache in zip(self.layers, caches, strict=True):
                tokens = layer(tokens, cache)
            words = self.head(tokens[:, -1:]).argmax(-1)


class VisionTransformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.patches = nn.Conv2d(3, WIDTH, PATCH, stride=PATCH)
        self.label = nn.Parameter(torch.zeros(1, 1, WIDTH))
        self.layers = nn.Sequential(Attention(), Attention())

    def forward(self, images):
        tokens = self.patches(images).flatten(2).mT
        return self.layers(torch.cat([self.label.expand(len(images), -1, -1), tokens], dim=1))


def convolutions():
    layers = []
    for before, after in [(3, 32), (32, 64), (64, 128), (128, 256)]:
        layers += [nn.Conv2d(before, after, 3, 2, 1), nn.BatchNorm2d(after), nn.ReLU()]
    return nn.Sequential(*layers)


def words(batch, length):
    return torch.zeros(batch, length, dtype=torch.long, device="cuda")


def images(batch, side):
    return torch.zeros(batch, 3, side, side, device="cuda")


def train(model, inputs, steps):
    optimizer = torch.optim.AdamW(model.cuda().parameters())
    for _ in range(steps):
        model(inputs).mean().backward()
        optimizer.step()
        optimizer.zero_grad()


def train_rank(batch, steps):
    """The second rank has longer inputs, so it decides."""
    rank = int(os.environ["LOCAL_RANK"])
    torch.cuda.set_device(rank)
    distributed.init_process_group("nccl")
    model = nn.parallel.DistributedDataParallel(Decoder().cuda(), device_ids=[rank])
    train(model, words(batch, 64 * (rank + 1)), steps)
    distributed.destroy_process_group()
    # Now and then a thread of PyTorch aborts the process while Python shuts down.
    os._exit(0)


def serve(batch, steps):
    model = Decoder().cuda()
    for _ in range(steps):
        model.generate(words(batch, 128), 4)


JOBS = {
    "batch": lambda size, steps: train(Decoder(), words(size, 128), steps),
    "length": lambda size, steps: train(Decoder(), words(4, size), steps),
    "convolutions": lambda size, steps: train(convolutions(), images(16, size), steps),
    "patches": lambda size, steps: train(VisionTransformer(), images(8, size), steps),
    "prompts": serve,
    "new-tokens": lambda size, _: Decoder().cuda().generate(words(1024, 8), size),
    "ranks": train_rank,
}


def run(job, size, steps):
    torch.backends.cudnn.enabled = False  # The stand-in has none.
    JOBS[job](size, steps)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("job", choices=JOBS)
    parser.add_argument("--size", type=int, required=True)
    parser.add_argument("--steps", type=int, default=10**9)
    arguments = parser.parse_args()
    run(arguments.job, arguments.size, arguments.steps)

"""Small models and settings for the cases. FIX=1 in the environment applies a case's fix."""

import itertools
import os
import tempfile

import torch
from torch import nn

FIX = bool(os.environ.get("FIX"))
MIB = 1 << 20
torch.backends.cudnn.enabled = False  # The stand-in runtime has none.


def mlp(layers, width):
    return nn.Sequential(
        *[part for _ in range(layers) for part in (nn.Linear(width, width), nn.GELU())]
    )


def llama(**changes):
    from transformers import LlamaConfig, LlamaForCausalLM

    sizes = {
        "vocab_size": 4000,
        "hidden_size": 512,
        "intermediate_size": 1408,
        "num_hidden_layers": 4,
        "num_attention_heads": 8,
    }
    return LlamaForCausalLM(LlamaConfig(**{**sizes, "max_position_embeddings": 16384, **changes}))


def tokens(batch, length):
    return torch.ones(batch, length, dtype=torch.long, device="cuda")


def rows(count, length):
    ones = torch.ones(length, dtype=torch.long)
    return [{"input_ids": ones, "labels": ones}] * count


def arguments(**changes):
    from transformers import TrainingArguments

    quiet = {"save_strategy": "no", "report_to": [], "disable_tqdm": True}
    return TrainingArguments(os.path.join(tempfile.gettempdir(), "unused"), **quiet, **changes)


def without_padding(trainer):
    """Padding reads sizes back from the device, which the stand-in runtime zeroes."""
    trainer.accelerator.pad_across_processes = lambda tensor, **_: tensor
    return trainer


def stop_after(model, count):
    """So does generate()'s stop flag."""
    turns = itertools.count(1)
    model._has_unfinished_sequences = lambda *_, **__: next(turns) % (count + 1) > 0
    return model


def take_from_driver(size):
    """What another process, NCCL or a library does. Returns the CUDA status."""
    import ctypes

    return ctypes.CDLL(None).cudaMalloc(ctypes.byref(ctypes.c_void_p()), ctypes.c_size_t(size))

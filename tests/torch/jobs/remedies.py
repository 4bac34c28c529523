"""Runs small models of five kinds, each run in a process of its own, with and without remedies.

The argument is a JSON file that maps each run's name to its settings. A run leaves a folder of that
name with its recording, and with `peaks.json` as PyTorch counts them.
"""

import functools
import itertools
import json
import os
import sys
import traceback
from pathlib import Path
from types import SimpleNamespace

import timm
import torch
import whyoom
from torch import nn
from torch.utils.checkpoint import checkpoint
from transformers import BertConfig, BertForMaskedLM, LlamaConfig, LlamaForCausalLM

N_STEPS = 3
N_NEW_TOKENS = 12
DEFAULTS = {
    "batch": 4,
    "length": 200,
    "hidden": 512,
    "attention": "sdpa",
    "optimizer": "adamw",
    "checkpoint": False,
    "bf16": False,
    "autocast": False,
    "no_grad": False,
    "loss_chunks": 0,
    "shard": 0,
    "keeps": False,
    "last_length": 0,
    "capacity_mib": 0,
}


class EightBitAdam(torch.optim.Optimizer):
    """Allocates as bitsandbytes does, whose kernels the stand-in cannot run."""

    def __init__(self, parameters):
        super().__init__(parameters, {})

    def step(self):
        for weight in self.param_groups[0]["params"]:
            if weight.grad is not None and not self.state[weight]:
                dtype = torch.uint8 if weight.numel() >= 4096 else torch.float32
                moments = [torch.zeros_like(weight, dtype=dtype) for _ in range(2)]
                maxima = [weight.new_zeros(weight.numel() // 256) for _ in range(2)]
                self.state[weight]["tensors"] = moments + maxima


OPTIMIZERS = {
    "adamw": torch.optim.AdamW,
    "no-foreach": functools.partial(torch.optim.AdamW, foreach=False),
    "sgd": torch.optim.SGD,
    "adafactor": getattr(torch.optim, "Adafactor", None),
    "8bit": EightBitAdam,
}


def make_tokens(run):
    return torch.ones(run.batch, run.length, dtype=torch.long, device="cuda")


def sum_in_chunks(head, hidden, labels, count):
    def loss_of(part, targets):
        return nn.functional.cross_entropy(head(part).float(), targets, reduction="sum")

    parts = zip(hidden.flatten(0, 1).chunk(count), labels.flatten().chunk(count), strict=True)
    return sum(checkpoint(loss_of, *part, use_reentrant=False) for part in parts)


def build_decoder(run):
    config = LlamaConfig(
        vocab_size=8000,
        hidden_size=run.hidden,
        intermediate_size=1408,
        num_hidden_layers=6,
        num_attention_heads=8,
        max_position_embeddings=16384,
        use_cache=run.model == "generate",
        attn_implementation=run.attention,
    )
    model = LlamaForCausalLM(config)

    def compute_loss():
        ids = make_tokens(run)
        if run.loss_chunks:
            hidden = model.model(ids).last_hidden_state
            return sum_in_chunks(model.lm_head, hidden, ids, run.loss_chunks)
        return model(ids, labels=ids).loss

    return model, list(model.model.layers), compute_loss


def build_encoder(run):
    config = BertConfig(
        vocab_size=6000,
        hidden_size=384,
        intermediate_size=1536,
        num_hidden_layers=6,
        num_attention_heads=6,
        max_position_embeddings=4096,
        attn_implementation=run.attention,
    )
    model = BertForMaskedLM(config)

    def compute_loss():
        ids = make_tokens(run)
        return model(ids, labels=ids).loss

    return model, list(model.bert.encoder.layer), compute_loss


def classify(model, run, size):
    def compute_loss():
        dtype = torch.bfloat16 if run.bf16 else torch.float32
        images = torch.zeros(run.batch, 3, size, size, device="cuda", dtype=dtype)
        labels = torch.zeros(run.batch, dtype=torch.long, device="cuda")
        return nn.functional.cross_entropy(model(images), labels)

    return compute_loss


def build_vit(run):
    model = timm.create_model("vit_small_patch16_224", depth=6)
    for block in model.blocks:
        block.attn.fused_attn = run.attention == "sdpa"
    return model, list(model.blocks), classify(model, run, 224)


def build_convolutional(run):
    model = timm.create_model("resnet18")
    stages = (model.layer1, model.layer2, model.layer3, model.layer4)
    return model, list(itertools.chain(*stages)), classify(model, run, 224)


def build_flat(run):
    model = nn.Sequential()
    for _ in range(12):
        model.extend([nn.Linear(512, 512), nn.GroupNorm(8, 512), nn.SiLU()])
    return model, [], lambda: model(torch.zeros(run.batch, 512, device="cuda")).sum()


BUILDERS = {
    "flat": build_flat,
    "decoder": build_decoder,
    "generate": build_decoder,
    "encoder": build_encoder,
    "vit": build_vit,
    "convolutional": build_convolutional,
}


def shard(model, layers, n_ranks):
    from torch.distributed.fsdp import fully_shard
    from torch.testing._internal.distributed.fake_pg import FakeStore

    torch.distributed.init_process_group("fake", store=FakeStore(), rank=0, world_size=n_ranks)
    mesh = torch.distributed.init_device_mesh("cuda", (n_ranks,))
    for module in (*layers, model):
        fully_shard(module, mesh=mesh)


def generate(model, run):
    """The stand-in's kernels compute nothing, so the end has to be counted."""
    turns = itertools.count(1)
    model._has_unfinished_sequences = lambda *_, **__: next(turns) <= N_NEW_TOKENS
    model.eval().generate(make_tokens(run), max_new_tokens=N_NEW_TOKENS, pad_token_id=0)


def train(model, compute_loss, run):
    optimizer = OPTIMIZERS[run.optimizer](model.parameters())
    kept = []
    for step in range(N_STEPS):
        if step == N_STEPS - 1 and run.last_length:
            run.length = run.last_length
        autocast = torch.autocast("cuda", torch.bfloat16, enabled=run.autocast)
        with torch.set_grad_enabled(not run.no_grad), autocast:
            loss = compute_loss()
        if run.keeps:
            kept.append(torch.empty(50 << 20, dtype=torch.uint8, device="cuda"))
        if not run.no_grad:
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
        if run.keeps == "for a step":
            kept.clear()
    if run.keeps:
        whyoom.holders()


def work(run):
    torch.backends.cudnn.enabled = False  # The stand-in has none.
    torch.set_default_dtype(torch.bfloat16 if run.bf16 else torch.float32)
    with torch.device("meta"):
        model, layers, compute_loss = BUILDERS[run.model](run)
    if run.shard:
        shard(model, layers, run.shard)
    model.to_empty(device="cuda").train()
    for layer in layers if run.checkpoint else ():
        layer.forward = functools.partial(checkpoint, layer.forward, use_reentrant=False)
    if run.model == "generate":
        generate(model, run)
    else:
        train(model, compute_loss, run)


def record(folder, settings):
    run = SimpleNamespace(**{**DEFAULTS, **settings})
    os.environ["STANDIN_CAPACITY_MIB"] = str(run.capacity_mib or 200_000)
    whyoom.start(folder, source=False, holders=bool(run.keeps))
    ran_out = False
    try:
        work(run)
    except torch.cuda.OutOfMemoryError:
        ran_out = True
    peaks = {
        "ran_out": ran_out,
        "allocated": torch.cuda.max_memory_allocated(),
        "reserved": torch.cuda.max_memory_reserved(),
    }
    whyoom.stop()
    (folder / "peaks.json").write_text(json.dumps(peaks))


def main():
    for name, settings in json.loads(Path(sys.argv[1]).read_text()).items():
        if os.fork() == 0:
            try:
                record(Path(name), settings)
            except Exception:
                traceback.print_exc()
            os._exit(0)
        os.wait()


if __name__ == "__main__":
    main()

"""frameworks.py WAY:ARCHITECTURE...: runs each in a forked process, since importing is slow.

Each writes WAY-ARCHITECTURE.json, with its pid and what its own objects say. A tensor whose length
is MARKER or a little more marks each moment that a report is about.
"""

import json
import multiprocessing
import os
import sys
from pathlib import Path

import models
import torch
from torch.distributed._tools.mem_tracker import MemTracker
from torch.optim.optimizer import register_optimizer_step_post_hook

MARKER = 10_007
REPORTED_STEP = 3

markers = []
report = {}


def mark():
    markers.append(torch.empty(MARKER + len(markers), dtype=torch.uint8, device="cuda"))
    return len(markers[-1])


def measure(tensors):
    """By name, the bytes that each has on the GPU."""
    local = {name: getattr(tensor, "_local_tensor", tensor) for name, tensor in tensors}
    return {name: tensor.nbytes for name, tensor in local.items() if tensor.is_cuda}


def describe(model, optimizer=None):
    parameters = list(model.named_parameters())
    states = optimizer.state if optimizer is not None else {}
    report.update(
        marker=mark(),
        parameters=measure(parameters),
        buffers=measure(model.named_buffers()),
        gradients=measure((name, each.grad) for name, each in parameters if each.grad is not None),
        optimizer_state=measure(
            (f"{name}.{key}", value)
            for name, parameter in parameters
            for key, value in states.get(parameter, {}).items()
        ),
        classes={path: type(module).__name__ for path, module in model.named_modules()},
    )


def watch(model, now=False):
    steps = []

    def after_step(optimizer, *_):
        steps.append(None)
        if len(steps) == REPORTED_STEP:
            describe(model, optimizer)

    if now:
        describe(model)
    register_optimizer_step_post_hook(after_step)


def tracked(architecture, _):
    """What MemTracker says of each module in one step; then the same step, with markers."""
    model = models.make_model(architecture, use_cache=False).cuda()
    tokens = models.make_tokens("cuda")
    tracker = MemTracker()
    tracker.track_external(model, tokens)
    with tracker:
        model(tokens, labels=tokens).loss.backward()
    model.zero_grad()

    layer = models.list_layers(model)[1]
    for path, module in model.named_modules():
        if module is layer or module in layer.children():
            stats = tracker.memory_tracking[module]
            totals = {
                state.value: each[-1][tokens.device] for state, each in stats.snapshots.items()
            }
            kept = totals["Post-Forward"]["Activation"] - totals["Pre-Forward"]["Activation"]
            report[path] = {"parameters": stats.parameter_mem, "activations": kept}
            module.register_forward_hook(lambda *_, path=path: report[path].update(marker=mark()))
    model(tokens, labels=tokens).loss.backward()


def run(way, architecture):
    (tracked if way == "tracked" else getattr(models, way))(architecture, watch)
    Path(f"{way}-{architecture}.json").write_text(
        json.dumps({"pid": os.getpid(), "report": report})
    )


for argument in sys.argv[1:]:
    process = multiprocessing.get_context("fork").Process(target=run, args=argument.split(":"))
    process.start()
    process.join()
    if process.exitcode != 0:
        sys.exit(f"{argument} failed")

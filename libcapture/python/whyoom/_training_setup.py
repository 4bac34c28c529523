"""What a first step that runs out of memory has not shown yet: its optimizer, and what it trains.

Call it with torch functions disabled.
"""

from __future__ import annotations

import sys
from typing import Any

from . import _library
from ._modules import Modules, fields_of, is_model, list_model_call, list_parameters
from ._tensors import list_plain_tensors


def _count_bytes(parameter: Any) -> int:
    base = sys.modules["torch"]._C.TensorBase
    parts = list_plain_tensors(parameter) if base.requires_grad.__get__(parameter) else []
    return sum(base.numel(part) * base.element_size(part) for part in parts)


def _describe(optimizer: object, groups: list[dict[str, Any]]) -> str:
    """As "AdamW fused". Only plain values are read, since any other could run the job's code."""
    options = groups[0] if groups else {}
    momentum = dict.get(options, "momentum")
    words = [type(optimizer).__name__]
    words += ["fused"] * (dict.get(options, "fused") is True)
    words += ["no-foreach"] * (dict.get(options, "foreach") is False)
    words += ["momentum"] * (type(momentum) is float and momentum > 0)
    arguments = fields_of(optimizer).get("args")
    if hasattr(arguments, "__dict__") and fields_of(arguments).get("optim_bits") == 8:
        words.append("8bit")
    return " ".join(words)


def _needs_gradient(value: object) -> bool:
    base = sys.modules["torch"]._C.TensorBase
    return issubclass(type(value), base) and bool(base.requires_grad.__get__(value))


def _describe_running_model(call: list[Any], trained: dict[int, Any]) -> str:
    """Whether the model that is being called has a use for its graph."""
    model, args, kwargs = call
    if any(map(_needs_gradient, [*args, *dict.values(kwargs)])):
        return "trains"
    if not any(id(each) in trained for each in list_parameters(model)):
        return "untrained"
    return "eval" if fields_of(model).get("training") is False else "trains"


def record(modules: Modules) -> None:
    trained: dict[int, Any] = {}
    descriptions = []
    for optimizer in modules.list_optimizers():
        groups = list(fields_of(optimizer).get("param_groups", ()))
        if groups:
            descriptions.append(_describe(optimizer, groups))
        for group in groups:
            trained.update((id(each), each) for each in list(dict.get(group, "params", ())))
    if descriptions:
        _library.add_property("optimizer", descriptions[0])
        _library.add_property("trainable_bytes", sum(map(_count_bytes, trained.values())))
        if len(call := list_model_call()) == 3 and is_model(call[0]):
            _library.add_property("running_model", _describe_running_model(call, trained))
    classes = {type(known.reference()).__name__ for known in modules.known.values()}
    if heads := sorted(name for name in classes if "LM" in name or "Generation" in name):
        _library.add_property("model_class", heads[0])

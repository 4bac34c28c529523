"""whyoom.holders(): who holds the tensors of this process now."""

from __future__ import annotations

import os
import re
import sys
from typing import Any, NamedTuple

from . import _cells, _holder_search, _holder_watch, _torch_hooks
from ._holder_search import CPU, Held
from ._library import UnsupportedError

MAX_SHOWN = 12
UNITS = ("B", "KiB", "MiB", "GiB", "TiB")
UNNAMED = {
    "step": "The running step",
    "native": "No Python object",
    "other": "Smaller holders",
}
SCOPES = {"handled": "being handled", "outside": "held by C code or a running expression"}
SHARERS = {"(step)": "the running step", "(handled)": "the exception being handled"}
# No key has a bracket in it, and the last may have been cut short.
FIRST_PART = re.compile(r"(?:\[[^\]]*\]?|[^,])*")
CELL_FILE = re.compile(r"<cell (\d+)>")


def format_size(size: float) -> str:
    unit = 0
    while size >= 1024 and unit + 1 < len(UNITS):
        size /= 1024
        unit += 1
    return f"{size:.3g} {UNITS[unit]}" if size < 999.5 else f"{size:.0f} {UNITS[unit]}"


class Holder(NamedTuple):
    """Something that keeps tensors alive. docs/reference/holders.md describes `path` and `kind`.

    `bytes` and `count` are of the blocks that count for this holder. Of those bytes, letting go
    would free `retained_bytes`, and its tensors cover `used_bytes`. `shared_with` has the paths of
    up to three other holders of its blocks; "(step)", "(handled)" and "(other)" have no name.
    `device` is "cpu", or like "cuda:0".

    `scope` says what the path begins with: a "global", a "local", a "class", an "instance" of the
    user's class, the "handled" exception, or an object that is held from "outside" Python's names.
    `file` is where that is defined, and a local also has a `function` and a `line`.
    """

    path: str
    kind: str
    retained_bytes: int
    bytes: int
    count: int  # type: ignore[assignment]
    used_bytes: int
    shared_with: list[str]
    device: str
    scope: str | None
    file: str | None
    function: str | None
    line: int | None

    def _place(self) -> str:
        file = os.path.basename(self.file or "")
        if self.scope == "local" and (cell := CELL_FILE.fullmatch(file)):
            return f"{self.function}, cell {cell[1]}, line {self.line}"
        if self.scope == "local":
            return f"{self.function}, {file}:{self.line}"
        return ", ".join(filter(None, (file, SCOPES.get(self.scope or "", self.scope))))

    def _name(self) -> str:
        if self.kind == "garbage":
            return f"Garbage in a cycle, {self.path}"
        if not self.path:
            return UNNAMED[self.kind]
        return FIRST_PART.sub(lambda part: f"{part[0]} ({self._place()})", self.path, count=1)

    def _amount(self) -> str:
        size = format_size(self.bytes)
        if self.kind == "garbage":
            return f"gc.collect() would free {size}"
        if self.kind == "view":
            used, whole = (format_size(n / self.count) for n in (self.used_bytes, self.bytes))
            return f"views of {used} that each keep {whole}, {size} in all"
        if self.kind == "container":
            return f"{self.count:,} tensor{'s' * (self.count != 1)}, {size}"
        return size

    def __str__(self) -> str:
        through = " through its autograd graph" if self.kind == "graph" else ""
        text = f"{self._name()}{through}: {self._amount()}"
        if not self.shared_with or self.kind in _holder_search.LAST_KINDS:
            return text
        others = "; ".join(SHARERS.get(each, each) for each in self.shared_with)
        freed = format_size(self.retained_bytes) if self.retained_bytes > 0 else "nothing"
        return f"{text}. Shared with {others}, so letting go frees {freed}"


class Holders(list[Holder]):
    """A list that prints as a line for each."""

    is_partial = False

    def __repr__(self) -> str:
        has_devices = len({holder.device for holder in self}) > 1
        lines = [
            f"{each.device}: {each}" if has_devices else str(each) for each in self[:MAX_SHOWN]
        ]
        if rest := self[MAX_SHOWN:]:
            lines.append(f"{len(rest)} more: {format_size(sum(each.bytes for each in rest))}")
        if self.is_partial:
            lines.append("The search could not see everything, so some memory has no holder here.")
        return "\n".join(lines) or "No tensor holds any memory."


def _to_holder(held: Held, device: int) -> Holder:
    file, line = _cells.locate(held.origin.file, held.origin.line)
    return Holder(
        held.path,
        held.kind,
        held.retained_bytes,
        held.bytes,
        held.count,
        held.used_bytes,
        held.shared_with,
        "cpu" if device == CPU else f"cuda:{device}",
        held.origin.scope or None,
        file or None,
        held.origin.function or None,
        line or None,
    )


def _measure_gpu(torch: Any, index: int) -> int:
    """In older versions, memory_stats() leaves garbage."""
    requested = torch.cuda.memory_stats_as_nested_dict(index).get("requested_bytes")
    return requested["all"]["current"] if requested else 0


def _measure_gpus(torch: Any) -> dict[int, int]:
    count = torch.cuda.device_count() if torch.cuda.is_initialized() else 0
    totals = {index: _measure_gpu(torch, index) for index in range(count)}
    return {index: size for index, size in totals.items() if size > 0}


def measure_all() -> int:
    """The bytes in use on the GPUs, or without any, those of the CPU's recorded tensors."""
    gpus = _measure_gpus(sys.modules["torch"]) if "torch" in sys.modules else {}
    return sum(gpus.values()) or _holder_watch.list_totals().get(CPU, 0)


def _choose_devices(torch: Any, device: object, gpus: dict[int, int]) -> list[int]:
    if device is None:
        return list(gpus) or [CPU]
    chosen = torch.device(f"cuda:{device}" if isinstance(device, int) else device)
    if chosen.type not in ("cpu", "cuda"):
        raise ValueError(f"device must be the CPU or a CUDA device, but is {device!r}")
    if chosen.type == "cpu":
        return [CPU]
    return list(gpus) if chosen.index is None else [chosen.index]


@_torch_hooks.untraced
@_holder_search.without_collection()
def _find(device: object, records: bool) -> Holders:
    _cells.watch()
    torch = sys.modules["torch"]
    gpus = _measure_gpus(torch)
    with _torch_hooks.unseen():
        devices = _choose_devices(torch, device, gpus)
    search = _holder_search.search(gpus, CPU in devices)
    if records and _holder_watch.is_on():
        recorded = _holder_watch.list_totals()
        found = {index: held for index, held in search.devices.items() if index in recorded}
        _holder_watch.write(search._replace(devices=found), _holder_watch.ON_REQUEST)

    holders = Holders(_to_holder(held, i) for i in devices for held in search.devices.get(i, ()))
    holders.is_partial = search.is_partial or search.lacks_graphs
    return holders


def holders(device: object = None) -> list[Holder]:
    """Find what keeps this process's tensors alive, the largest first and the model last.

    `device` is as for `torch.device`. By default it is every GPU that has tensors, or else the CPU.
    This needs no recording, and adds the result to one that is running. It raises RuntimeError on
    a build of Python or PyTorch whose objects it cannot read.
    """
    if "torch" not in sys.modules:
        return Holders()
    if _torch_hooks.is_compiling():
        return []  # older versions cannot trace a subclass of list
    _torch_hooks.hide_callbacks()
    try:
        return _find(device, True)
    except UnsupportedError as fault:
        raise RuntimeError(f"whyoom cannot search for holders: {fault}") from None


def find_unrecorded(device: object) -> list[Holder]:
    """The same without a trace in the recording, and empty where there can be no search."""
    if "torch" not in sys.modules:
        return []
    try:
        return _find(device, False)
    except UnsupportedError:
        return []

"""Which of a notebook's global variables a cell uses, and which it makes anew."""

from __future__ import annotations

import ast
import collections
import dis
import gc
import re
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

# From a variable to an attribute's model, or to a method of its class.
MAX_DEPTH = 4
MAX_OBJECTS = 100_000
MAX_REFERENTS = 1000


def _list_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if type(constant) is CodeType:
            yield from _list_names(constant)


def list_used(shell: Any, source: str) -> list[str]:
    """Those that it names, or reaches through the notebook's functions or a few attributes."""
    variables = dict.copy(shell.user_ns)
    pending: collections.deque[tuple[object, int]] = collections.deque()

    def add(names: Iterable[str]) -> None:
        pending.extendleft((variables[name], 0) for name in names if name in variables)

    add(re.findall(r"\w+", source))
    seen = {id(shell), id(shell.user_ns)}
    while pending and len(seen) < MAX_OBJECTS:
        thing, depth = pending.popleft()
        if id(thing) in seen:
            continue
        seen.add(id(thing))
        if type(thing) is FunctionType:
            add(_list_names(thing.__code__) if thing.__globals__ is shell.user_ns else ())
        elif depth < MAX_DEPTH and not issubclass(type(thing), ModuleType):
            pending.extend((each, depth + 1) for each in gc.get_referents(thing)[:MAX_REFERENTS])
    return [name for name, value in variables.items() if type(name) is str and id(value) in seen]


def list_made(shell: Any, source: str) -> set[str]:
    """Those that it assigns before it reads them, so that its next run does not need them."""
    try:
        code = compile(shell.transform_cell(source), "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    except (SyntaxError, ValueError):
        return set()
    first_uses: dict[str, str] = {}
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_NAME", "STORE_NAME"):
            first_uses.setdefault(instruction.argval, instruction.opname)
    return {name for name, use in first_uses.items() if use == "STORE_NAME"}

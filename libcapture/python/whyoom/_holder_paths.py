"""Puts a chain of objects into words, as in `errors[*].__traceback__, frame handle, local out`.

None of the job's code may run. So this asks no object for an attribute, its class, its length or
its text, and compares only by identity.
"""

from __future__ import annotations

import collections
import contextlib
import ctypes
import enum
import functools
import itertools
import re
import sys
import types
from collections.abc import Iterator, Sequence
from queue import Queue, SimpleQueue
from typing import Any, NamedTuple

from . import _library
from ._holder_roots import USERS, Roots, list_locals

MAX_NAME_LENGTH = 40
MAX_PATH_LENGTH = 200
MAX_ITEMS = 10_000

ANY_ITEM = "[*]"
LRU_CACHE: Any = type(functools.lru_cache(bool))
MODULE_TABLES = ("_modules", "_parameters", "_buffers")
EXCEPTION_FIELDS = ("__traceback__", "__context__", "__cause__", "args")
FUNCTION_FIELDS = ("__defaults__", "__kwdefaults__")
FRAME_FIELDS = {
    types.GeneratorType: "gi_frame",
    types.CoroutineType: "cr_frame",
    types.AsyncGeneratorType: "ag_frame",
}

_name_of = vars(type)["__name__"].__get__
_module_of = vars(type)["__module__"].__get__
_bases_of = vars(type)["__mro__"].__get__
_attributes_of = vars(type)["__dict__"].__get__


class Kind(enum.IntEnum):
    """WcObjectKind."""

    LEAF = 0
    OTHER = 1
    SEQUENCE = 2
    TUPLE = 3
    DICT = 4
    RECORD = 5
    FUNCTION = 6
    CELL = 7
    TYPE = 8
    EXCEPTION = 9
    MODULE = 10
    OPTIMIZER = 11
    TENSOR = 12
    STORAGE = 13
    SAVED_TENSOR = 14
    AUTOGRAD_NODE = 15
    FRAME = 16


class Step(NamedTuple):
    thing: Any
    kind: int
    slot: int  # in a running frame, the local's index; else which of the references to it


class Origin(NamedTuple):
    """Where a path begins. The scopes are those of WcScope."""

    scope: str = ""
    file: str = ""
    function: str = ""
    line: int = 0


# Reading objects


@functools.cache
def _generic_get_dict() -> Any:
    prototype = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_void_p)
    return prototype(("PyObject_GenericGetDict", ctypes.pythonapi))


def _fields_of(thing: object) -> dict[Any, Any] | None:
    with contextlib.suppress(AttributeError):
        fields: dict[Any, Any] = _generic_get_dict()(id(thing), None)
        return fields
    return None


def _find_keys(table: Any, value: object) -> list[Any]:
    items = list(itertools.islice(dict.items(table), MAX_ITEMS))
    return [key for key, each in items if each is value]


def _find_members(thing: object, value: object) -> Iterator[str]:
    """Slots, and the fields of types that are written in C."""
    known = EXCEPTION_FIELDS + FUNCTION_FIELDS
    for base in _bases_of(type(thing)):
        for name, field in list(_attributes_of(base).items()):
            is_known = type(field) is types.GetSetDescriptorType and name in known
            if is_known or type(field) is types.MemberDescriptorType:
                with contextlib.suppress(AttributeError, TypeError):
                    if field.__get__(thing) is value:
                        yield name


def _frame_of(thing: Any) -> types.FrameType | None:
    if type(thing) is types.FrameType:
        return thing
    fields = (name for kind, name in FRAME_FIELDS.items() if type(thing) is kind)
    return next((getattr(thing, name) for name in fields), None)


def measure_container(steps: Sequence[Step]) -> tuple[int, int]:
    """The length of the last, and its bound or 0."""
    thing = steps[-1].thing
    if type(thing) is LRU_CACHE:
        info = LRU_CACHE.cache_info(thing)
        return info.currsize, info.maxsize or 0
    if issubclass(type(thing), collections.deque):
        bound = vars(collections.deque)["maxlen"].__get__(thing)
        return collections.deque.__len__(thing), bound or _find_queues_bound(steps)
    plain: Any = next((base for base in (list, dict, set) if issubclass(type(thing), base)), None)
    return (plain.__len__(thing) if plain is not None else 0), 0


def _find_queues_bound(steps: Sequence[Step]) -> int:
    owners = (step.thing for step in steps[-3:-1] if issubclass(type(step.thing), Queue))
    bound = next((dict.get(_fields_of(owner) or {}, "maxsize") for owner in owners), 0)
    return max(bound, 0) if type(bound) is int else 0


# Words


def _clean(text: str) -> str:
    """Keys are the user's data. Without brackets in them, `--redact` can tell where they end."""
    short = text if len(text) <= MAX_NAME_LENGTH else text[: MAX_NAME_LENGTH - 3] + "..."
    return "".join(each if each.isprintable() and each not in "[]'" else "?" for each in short)


def _class_name(kind: type) -> str:
    return _clean(str.__str__(_name_of(kind)))


def _choose(names: Sequence[Any], slot: int | None) -> Any:
    """A notebook has `_oh` for `Out`."""
    if slot is not None and slot < len(names):
        return names[slot]
    public = (name for name in names if type(name) is str and not name.startswith("_"))
    return next(public, names[0] if names else None)


def _name_attribute(name: object) -> str:
    if type(name) is not str or name.isdigit():
        return ".*"
    return "" if name in MODULE_TABLES else f".{_clean(name)}"


def _name_item(key: object) -> str:
    if type(key) is int and abs(key) < 1 << 64:
        return f"[{key}]"
    if type(key) is str and not re.search(r"\d", key[:MAX_NAME_LENGTH]):
        return f"['{_clean(key)}']"
    return ANY_ITEM


def _name_local(frame: types.FrameType, value: object) -> str:
    names = list_locals(frame.f_code)
    index = _library.load().whyoom_private_find_local(id(frame), len(names), id(value))
    if index < 0:
        return ""
    return f", frame {_clean(frame.f_code.co_name)}, local {_clean(names[index])}"


def _name_cell(function: Any, cell: object) -> str:
    cells = zip(function.__code__.co_freevars, function.__closure__)
    return next((f", closure {_clean(name)}" for name, each in cells if each is cell), "")


def _is_attribute_table(steps: Sequence[Step], index: int) -> bool:
    table = steps[index].thing
    for owner in steps[max(index - 2, 0) : index]:
        fields = _fields_of(owner.thing) if type(owner.thing) is not dict else None
        if fields is table:
            return True
        if fields is not None and owner.kind == Kind.MODULE:
            return any(dict.get(fields, name) is table for name in MODULE_TABLES)
    return False


def _name_field(owner: object, value: object, slot: int | None) -> str:
    if (frame := _frame_of(owner)) is not None:
        return _name_local(frame, value)
    if type(owner) is types.TracebackType:
        return ""
    names = [*_find_keys(_fields_of(owner) or {}, value), *_find_members(owner, value)]
    name = _choose(names, slot)
    is_unsaid = name is None or (type(name) is str and name == "__closure__")
    return "" if is_unsaid else _name_attribute(name)


def _name_edge(steps: Sequence[Step], index: int, slot: int | None) -> str:
    """From that step to the next."""
    owner, kind, _ = steps[index]
    value = steps[index + 1].thing
    if kind == Kind.CELL or (type(owner) is not dict and _fields_of(owner) is value):
        return ""
    if type(owner) is LRU_CACHE:
        return ", its cache"
    if type(owner) is SimpleQueue and sys.version_info < (3, 13):
        return ""  # it has its items in a list
    if kind in (Kind.DICT, Kind.RECORD):
        key = _choose(_find_keys(owner, value), slot)
        is_attribute = kind == Kind.RECORD or _is_attribute_table(steps, index)
        return _name_attribute(key) if is_attribute else _name_item(key)
    if index > 0 and type(steps[index - 1].thing) is types.FunctionType and type(owner) is tuple:
        return _name_cell(steps[index - 1].thing, value) if _is_cell(value) else ANY_ITEM
    return ANY_ITEM if kind in (Kind.SEQUENCE, Kind.TUPLE) else _name_field(owner, value, slot)


def _is_cell(thing: object) -> bool:
    return type(thing) is types.CellType


def _is_function(thing: object) -> bool:
    return type(thing) is types.FunctionType or type(thing) is types.MethodType


def _join(parts: Sequence[str]) -> str:
    """The links of a linked list are said once."""
    runs = (list(run) for _, run in itertools.groupby(filter(None, parts)))
    text = "".join("".join(run) if len(run) <= 2 else f"{run[0]}..." for run in runs)
    return text if len(text) <= MAX_PATH_LENGTH else text[: MAX_PATH_LENGTH - 3] + "..."


class Namer:
    def __init__(self, roots: Roots) -> None:
        self._roots = roots

    def _file_of(self, kind: type) -> str | None:
        """None unless the class is the user's."""
        with contextlib.suppress(AttributeError):
            name = _module_of(kind)
            return self._roots.users_modules.get(name) if type(name) is str else None
        return None

    def _begin(self, steps: Sequence[Step], slot: int | None) -> tuple[str, Origin, int]:
        """The path's first word, where that is, and the step that it stands for."""
        first = steps[0]
        root = self._roots.find(first.thing)
        for index, step in enumerate(steps if root is None or root.rank != USERS else ()):
            if (file := self._file_of(type(step.thing))) is not None:
                return _class_name(type(step.thing)), Origin("instance", file), index
        if root is None and first.kind == Kind.TYPE:
            return _class_name(first.thing), Origin("class", self._file_of(first.thing) or ""), 0
        if root is None or len(steps) == 1:
            return _class_name(type(first.thing)), Origin("outside"), 0
        if root.scope == "local":
            name = list_locals(first.thing.f_code)[steps[1].slot]
            return _clean(name), Origin("local", root.file, root.name, root.line), 1
        key = _choose(_find_keys(first.thing, steps[1].thing), slot if len(steps) == 2 else None)
        name = _clean(key) if type(key) is str else "*"
        prefix = "" if root.rank == USERS else f"{_clean(root.name)}."
        return prefix + name, Origin("global", root.file), 1

    def find_depth(self, first: Step) -> int:
        return self._roots.depths.get(id(first.thing), 0)

    def name_path(self, steps: Sequence[Step], is_reference: bool) -> tuple[str, Origin]:
        """A reference is one of perhaps several from its owner to the last step."""
        if id(steps[-1].thing) in self._roots.handled:
            return _class_name(type(steps[-1].thing)), Origin("handled")
        slot = steps[-1].slot if is_reference else None
        first_word, origin, start = self._begin(steps, slot)
        last = len(steps) - 2
        parts = [_name_edge(steps, i, slot if i == last else None) for i in range(start, last + 1)]
        return _join([first_word, *parts]), origin

    @staticmethod
    def name_rest(steps: Sequence[Step], start: int, is_container: bool) -> str:
        """From that step on to a tensor, or to a local, which says enough."""
        if steps[start].kind == Kind.OTHER and not is_container:
            return ""  # a linked list
        parts: list[str] = []
        for index in range(start, len(steps) - 1):
            if steps[index].kind >= Kind.TENSOR or (parts and ", local " in parts[-1]):
                break
            is_item = is_container and index == start and type(steps[index].thing) is not LRU_CACHE
            if is_item:
                parts.append(".*" if _is_attribute_table(steps, index) else ANY_ITEM)
            else:
                parts.append(re.sub(r"^\[-?\d+\]$", ANY_ITEM, _name_edge(steps, index, None)))
        return _join(parts)

    def name_cycle(self, steps: Sequence[Step]) -> tuple[str, Origin]:
        """It begins at an object of the user's, or else at a frame or any instance."""

        def rank(index: int) -> tuple[bool, bool, bool]:
            thing, kind, _ = steps[index]
            is_plain = kind in (Kind.DICT, Kind.SEQUENCE, Kind.TUPLE, Kind.CELL)
            return self._file_of(type(thing)) is None, type(thing) is not types.FrameType, is_plain

        start = min(range(len(steps)), key=rank)
        cycle = [*steps[start:], *steps[: start + 1]]
        first = cycle[0].thing
        parts: list[str] = []
        for index in range(len(steps)):
            if _is_function(cycle[index].thing) and parts:
                break
            parts.append(_name_edge(cycle, index, None))
        name = _class_name(type(first))
        path = _join(parts).removeprefix(", ")
        path = path if type(first) is types.FrameType and path else name + _join(parts)
        return f"{path} -> {name}", Origin("", self._file_of(type(first)) or "")

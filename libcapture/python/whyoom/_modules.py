"""Finds the job's modules and optimizers, and tells the library each module's path."""

from __future__ import annotations

import functools
import gc
import sys
import weakref
from collections.abc import Iterator
from typing import Any, NamedTuple

from . import _library
from ._library import UnsupportedError

# WcCallKind
MODULE_CALL = 1
GATHER_CALL = 2
FUNCTION_FORWARD = 3
FUNCTION_BACKWARD = 4

# Listing all objects takes 8 bytes and some 50 ns for each. Past this, only the running model and
# the optimizers that step are found.
MAX_HEAP_BLOCKS = 30_000_000

# Wrappers that leave their own name out of a path, as a checkpoint's keys do.
WRAPPED_NAMES = ("_orig_mod", "_fsdp_wrapped_module", "_checkpoint_wrapped_module")
FSDP_MODULES = (
    "torch.distributed.fsdp._fully_shard._fsdp_param",
    "torch.distributed._composable.fsdp._fsdp_param",
)

_watched_codes: set[object] = set()


def _watch(owner: type, name: str, kind: int) -> bool:
    function = vars(owner).get(name)
    code = getattr(getattr(function, "__func__", function), "__code__", None)
    if code is None or code.co_argcount == 0:
        return False
    # The library reads the first local, which would be a cell if a closure used it.
    if kind != FUNCTION_FORWARD and code.co_varnames[0] in code.co_cellvars:
        return False
    _watched_codes.add(code)
    _library.load().whyoom_private_watch_code(code, kind)
    return True


def watch_calls() -> None:
    """Has the library see which module is running. A global hook would change compiled graphs."""
    import torch

    if not _watch(torch.nn.Module, "_wrapped_call_impl", MODULE_CALL):
        raise UnsupportedError("this version of PyTorch calls them in an unknown way")
    _watch(torch.autograd.Function, "apply", FUNCTION_FORWARD)
    for name in ("apply", "apply_boxed"):
        _watch(torch.autograd.function.BackwardCFunction, name, FUNCTION_BACKWARD)
    _watch_checkpointing()


def _watch_checkpointing() -> None:
    """The reentrant kind runs modules without grad mode, and Function.apply may have no frame."""
    function = getattr(sys.modules.get("torch.utils.checkpoint"), "CheckpointFunction", None)
    if function is not None:
        _watch(function, "forward", FUNCTION_FORWARD)


def _find_fsdp_types() -> list[type]:
    found = (getattr(sys.modules.get(name), "FSDPParam", None) for name in FSDP_MODULES)
    return [kind for kind in found if kind is not None]


def list_model_call() -> list[Any]:
    """The outermost module that this thread is inside of, its args and its kwargs; or nothing."""
    found: list[Any] = []
    _library.load().whyoom_private_list_model_call(found)
    return found


def fields_of(thing: object) -> dict[str, Any]:
    """Past any __getattribute__ of its class."""
    fields: dict[str, Any] = object.__getattribute__(thing, "__dict__")
    return fields


def list_table(module: object, name: str) -> list[tuple[str, Any]]:
    """Of `_modules`, `_parameters` or `_buffers`, which a module that is being built may lack."""
    table = fields_of(module).get(name)
    if issubclass(type(table), dict):
        items = list(dict.items(table))  # type: ignore[arg-type]
    elif type(table).__module__ == "torch.jit._script":
        items = list(table.items())  # type: ignore[union-attr]
    else:
        return []
    return [item for item in items if item[1] is not None]


def _walk(module: object, path: str, seen: set[int]) -> Iterator[tuple[object, str]]:
    torch = sys.modules["torch"]
    seen.add(id(module))
    yield module, path
    parallel = (torch.nn.parallel.DistributedDataParallel, torch.nn.DataParallel)
    is_parallel = issubclass(type(module), parallel)
    for name, child in list_table(module, "_modules"):
        if id(child) in seen:
            continue
        if is_parallel or name in WRAPPED_NAMES:
            yield from _walk(child, path, seen)
        else:
            yield from _walk(child, f"{path}.{name}" if path else name, seen)


def is_model(module: object) -> bool:
    """As against a loss or an activation function, which have no parameters."""
    return any(list_table(each, "_parameters") for each, _ in _walk(module, "", set()))


def list_parameters(module: object) -> list[Any]:
    tables = (list_table(each, "_parameters") for each, _ in _walk(module, "", set()))
    return [parameter for table in tables for _, parameter in table]


def _list_top_names(root: object) -> set[str]:
    """The first parts of the paths below it."""
    names = set()
    for module, path in _walk(root, "", set()):
        if path:
            names.add(path.partition(".")[0])
        else:
            names.update(name for name, _ in list_table(module, "_parameters"))
    return names


class Known(NamedTuple):
    reference: Any  # a weak one
    handle: _library.Module
    path: str


class Modules:
    def __init__(self) -> None:
        # All by id.
        self.known: dict[int, Known] = {}
        self.with_tensors: list[Known] = []
        self._optimizers: dict[int, weakref.ref[Any]] = {}
        self._sharded: dict[int, Known] = {}

    def add_optimizer(self, optimizer: object) -> None:
        reference = self._optimizers.get(id(optimizer))
        if reference is None or reference() is not optimizer:
            self._optimizers[id(optimizer)] = weakref.ref(optimizer)

    def list_optimizers(self) -> list[Any]:
        optimizers = []
        for key, reference in list(self._optimizers.items()):
            if (optimizer := reference()) is None:
                self._optimizers.pop(key, None)
            else:
                optimizers.append(optimizer)
        return optimizers

    def list_sharded(self) -> list[Any]:
        """FSDP's objects for its parameters."""
        found = (known.reference() for known in self._sharded.values())
        return [parameter for parameter in found if parameter is not None]

    def find(self) -> bool:
        """Returns whether any module is new."""
        import torch

        _watch_checkpointing()
        fsdp_types = _find_fsdp_types()
        found = list_model_call()[:1]
        found += (known.reference() for known in self.known.values())
        if sys.getallocatedblocks() <= MAX_HEAP_BLOCKS:
            types = [torch.nn.Module, torch.optim.Optimizer, *fsdp_types]
            _library.load().whyoom_private_find_instances(gc.get_objects, types, found)

        for thing in found:
            if issubclass(type(thing), torch.optim.Optimizer):
                self.add_optimizer(thing)
        former = self.known
        self._name_all([thing for thing in found if issubclass(type(thing), torch.nn.Module)])
        for kind in fsdp_types:
            self._name_sharded(kind, [thing for thing in found if type(thing) is kind])
        return any(former.get(key) is not known for key, known in self.known.items())

    def _list_roots(self, modules: list[object]) -> list[object]:
        """Those from before come first, so that they keep their paths."""
        import torch

        children = {id(child) for each in modules for _, child in list_table(each, "_modules")}
        roots = {id(module): module for module in modules if id(module) not in children}

        # What torch.compile has traced shares the job's modules, under other names.
        def rank(root: object) -> tuple[bool, bool]:
            is_known = id(root) in self.known and self.known[id(root)].reference() is root
            return issubclass(type(root), torch.fx.GraphModule), not is_known

        return sorted(roots.values(), key=rank)

    def _name_all(self, modules: list[object]) -> None:
        known: dict[int, Known] = {}
        with_tensors: list[Known] = []
        seen: set[int] = set()
        taken: set[str] = set()
        for root in self._list_roots(modules):
            names = _list_top_names(root)
            # A loss that is made anew in each step needs no path, and so no census.
            if not names and not list_table(root, "_buffers"):
                continue
            for module, path in _walk(root, _choose_prefix(root, names, taken), seen):
                known[id(module)] = self._name(module, path, self.known)
                if list_table(module, "_parameters") or list_table(module, "_buffers"):
                    with_tensors.append(known[id(module)])
        self.known = known
        self.with_tensors = with_tensors

    def _name_sharded(self, kind: type, parameters: list[Any]) -> None:
        """FSDP gathers a parameter into a bare storage, before the module that owns it runs."""
        _watch(kind, "init_all_gather_outputs", GATHER_CALL)
        _watch(kind, "alloc_all_gather_outputs", GATHER_CALL)
        sharded = {}
        for parameter in parameters:
            fields = fields_of(parameter)
            module = getattr(fields.get("_module_info"), "module", None)
            if id(module) not in self.known or "sharded_param" not in fields:
                continue
            dtype = fields.get("param_dtype") or fields["sharded_param"].dtype
            shape = _library.make_shape(fields.get("_orig_size", ()), dtype)
            path = self.known[id(module)].path
            sharded[id(parameter)] = self._name(parameter, path, self._sharded, type(module), shape)
        self._sharded = sharded

    @staticmethod
    def _name(
        thing: object,
        path: str,
        former: dict[int, Known],
        shown_as: type | None = None,
        shape: _library.Shape | None = None,
    ) -> Known:
        known = former.get(id(thing))
        is_same = known is not None and known.reference() is thing and known.path == path
        if known is not None and is_same and known.handle.type == id(type(thing)):
            return known
        library = _library.load()
        class_name = _library.encode((shown_as or type(thing)).__name__)
        handle = _library.Module(id(thing), id(type(thing)), class_name)
        library.whyoom_private_name_module(handle, _library.encode(path), shape)
        # Its address will be used again. The callback runs no bytecode.
        forget = functools.partial(library.whyoom_private_forget_module, handle)
        return Known(weakref.ref(thing, forget), handle, path)


def _choose_prefix(root: object, names: set[str], taken: set[str]) -> str:
    """None, as in named_modules(), unless another model has the same names."""
    if taken.isdisjoint(names):
        taken.update(names)
        return ""
    prefix = type(root).__name__
    number = 1
    while prefix in taken:
        number += 1
        prefix = f"{type(root).__name__}#{number}"
    taken.add(prefix)
    return prefix

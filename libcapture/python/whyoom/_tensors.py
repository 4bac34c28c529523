"""Tells the library which blocks are parameters, buffers, gradients, optimizer state and inputs.

Call everything here with torch functions disabled.
"""

from __future__ import annotations

import array
import functools
import gc
import itertools
import sys
from collections.abc import Iterator
from typing import Any

from . import _gradient_reads, _library
from ._modules import Known, Modules, fields_of, is_model, list_model_call, list_table

# WcTensorRole
PARAMETER = 1
BUFFER = 2
GRADIENT = 3
OPTIMIZER_STATE = 4
INPUT = 5

MAX_INPUTS = 16
MAX_NESTING = 3
MAX_ITEMS = 64
MAX_NAME_LENGTH = 100

Owner = tuple[Any, str]  # a module's handle or None, and the tensor's name in it

_encode = functools.lru_cache(maxsize=4096)(_library.encode)


def _is_tensor(thing: object) -> bool:
    return issubclass(type(thing), sys.modules["torch"].Tensor)


def list_plain_tensors(tensor: Any, depth: int = 0) -> list[Any]:
    """A DTensor or a quantised tensor has no memory of its own, but holds other tensors."""
    if not hasattr(type(tensor), "__tensor_flatten__") or depth == MAX_NESTING:
        return [tensor]
    fields = {
        id(field): field for field in (*gc.get_referents(tensor), *fields_of(tensor).values())
    }
    if _is_leaf(tensor):
        fields.pop(id(_gradient_reads.read([tensor])[0]), None)
    inner = [field for field in fields.values() if _is_tensor(field)]
    return [plain for field in inner for plain in list_plain_tensors(field, depth + 1)]


def _is_leaf(tensor: Any) -> bool:
    return bool(sys.modules["torch"]._C.TensorBase.is_leaf.__get__(tensor))


def _shape_of(tensor: Any) -> _library.Shape | None:
    """A subclass could answer with code of its own, and a nested tensor has no one shape."""
    torch = sys.modules["torch"]
    base = torch._C.TensorBase
    if base.is_nested.__get__(tensor) or issubclass(type(tensor), torch._subclasses.FakeTensor):
        return None
    return _library.make_shape(base.size(tensor), base.dtype.__get__(tensor))


def _find_tensors(thing: object, name: str, depth: int = 0) -> Iterator[tuple[Any, str]]:
    if _is_tensor(thing):
        yield thing, name
    elif depth == MAX_NESTING:
        return
    elif issubclass(type(thing), dict):
        table: Any = thing
        for key, value in list(itertools.islice(dict.items(table), MAX_ITEMS)):
            if type(key) is str:
                yield from _find_tensors(value, f"{name}.{key}" if name else key, depth + 1)
    elif issubclass(type(thing), (list, tuple)):
        plain: Any = list if issubclass(type(thing), list) else tuple
        for index, value in enumerate(plain.__getitem__(thing, slice(MAX_ITEMS))):
            yield from _find_tensors(value, f"{name}[{index}]", depth + 1)


class _Namer:
    """One pass. Views of one flat buffer share a block, which goes by the first."""

    def __init__(self, with_shapes: bool) -> None:
        torch = sys.modules["torch"]
        self.has_news = False
        self._with_shapes = with_shapes
        self._seen = {0}
        self._plain_types = (torch.Tensor, torch.nn.Parameter)
        # data_ptr() would copy a tensor that is copied on write.
        self._address_of = torch._C._data_address
        self._device_of = torch._C.TensorBase.get_device
        self._tell = _library.load().whyoom_private_name_tensor

    def add(self, tensor: Any, role: int, owner: Owner) -> None:
        for plain in (tensor,) if type(tensor) in self._plain_types else list_plain_tensors(tensor):
            try:
                address = self._address_of(plain)
            except RuntimeError:
                continue  # sparse, fake or without a storage
            if address in self._seen:
                continue
            self._seen.add(address)
            shape = _shape_of(plain) if self._with_shapes else None
            name = _encode(owner[1][:MAX_NAME_LENGTH])
            if self._tell(self._device_of(plain), address, role, owner[0], name, shape):
                self.has_news = True


class _PlainGradients:
    """Every step has new gradients, so the usual case is made fast: modules' plain parameters."""

    def __init__(self, modules: list[Known]) -> None:
        self._places = []
        parameters = []
        for known in modules:
            module = known.reference()
            for name, _ in list_table(module, "_parameters") if module is not None else ():
                self._places.append((known.reference, name))
                parameters.append(_library.Parameter(known.handle, _encode(name[:MAX_NAME_LENGTH])))
        self._parameters = (_library.Parameter * len(parameters))(*parameters)

    def name_all(self) -> bool:
        """Returns False, and names none, on meeting anything unusual."""
        torch = sys.modules["torch"]
        parameter_type, tensor_type = torch.nn.Parameter, torch.Tensor
        address_of, device_of = torch._C._data_address, torch._C.TensorBase.get_device
        get_attribute = object.__getattribute__
        found: list[int] = []
        try:
            for index, (reference, name) in enumerate(self._places):
                table = get_attribute(reference(), "__dict__")["_parameters"]
                parameter: Any = dict.get(table, name)
                if type(parameter) is not parameter_type:
                    return False
                if (gradient := parameter.grad) is None:
                    continue
                if type(gradient) is not tensor_type:
                    return False
                found += index, device_of(gradient), address_of(gradient)
        except (AttributeError, KeyError, RuntimeError, TypeError):
            return False
        places = array.array("q", found).tobytes()
        _library.load().whyoom_private_name_gradients(self._parameters, places, len(found) // 3)
        return True


class Tensors:
    def __init__(self, modules: Modules) -> None:
        self._modules = modules
        self._n_states = 0
        self._has_loose_parameters = False
        self._plain_gradients: _PlainGradients | None = None

    def _list_in_modules(self, table: str) -> Iterator[tuple[Any, Owner]]:
        for known in self._modules.with_tensors:
            module = known.reference()
            for name, tensor in list_table(module, table) if module is not None else ():
                if _is_tensor(tensor):
                    yield tensor, (known.handle, name)

    def _list_parameters(self, with_loose: bool) -> dict[int, tuple[Any, Owner]]:
        """By id. While an FSDP module runs it has gathered parameters in place of its shards."""
        fields = map(fields_of, self._modules.list_sharded())
        shards = {id(each.get("_unsharded_param")): each["sharded_param"] for each in fields}
        parameters: dict[int, tuple[Any, Owner]] = {}
        for tensor, owner in self._list_in_modules("_parameters"):
            parameter = shards.get(id(tensor), tensor)
            parameters.setdefault(id(parameter), (parameter, owner))
        if with_loose:
            n_in_modules = len(parameters)
            for parameter, name in self._list_optimized():
                if id(parameter) not in parameters:
                    parameters[id(parameter)] = (parameter, (None, name))
            self._has_loose_parameters = len(parameters) > n_in_modules
        return parameters

    def _list_optimized(self) -> Iterator[tuple[Any, str]]:
        for optimizer in self._modules.list_optimizers():
            for number, group in enumerate(list(fields_of(optimizer).get("param_groups", ()))):
                for index, parameter in enumerate(list(group.get("params", ()))):
                    if _is_tensor(parameter):
                        yield parameter, f"param_groups[{number}][{index}]"

    def _list_states(self) -> Iterator[dict[Any, Any]]:
        for optimizer in self._modules.list_optimizers():
            state = fields_of(optimizer).get("state")
            if issubclass(type(state), dict):
                yield state  # type: ignore[misc]

    def has_new_state(self) -> bool:
        former = self._n_states
        self._n_states = sum(1 + dict.__len__(state) for state in self._list_states())
        return self._n_states != former

    def name_lasting(self, with_shapes: bool) -> bool:
        """Parameters, buffers and optimizer state. Returns whether any was new."""
        namer = _Namer(with_shapes)
        parameters = self._list_parameters(with_loose=True)
        is_plain = not self._has_loose_parameters and not self._modules.list_sharded()
        self._plain_gradients = _PlainGradients(self._modules.with_tensors) if is_plain else None
        for parameter, owner in parameters.values():
            namer.add(parameter, PARAMETER, owner)
        for buffer, owner in self._list_in_modules("_buffers"):
            namer.add(buffer, BUFFER, owner)
        for state in self._list_states():
            for parameter, values in list(dict.items(state)):
                _, (module, name) = parameters.get(id(parameter), (None, (None, "state")))
                for tensor, key in _find_tensors(values, name):
                    namer.add(tensor, OPTIMIZER_STATE, (module, key))
        return namer.has_news

    def name_gradients(self, with_shapes: bool = False) -> bool:
        plain = self._plain_gradients
        if not with_shapes and plain is not None and plain.name_all():
            return True
        namer = _Namer(with_shapes)
        parameters = self._list_parameters(self._has_loose_parameters).values()
        leaves = [(parameter, owner) for parameter, owner in parameters if _is_leaf(parameter)]
        gradients = _gradient_reads.read([parameter for parameter, _ in leaves])
        for gradient, (_, owner) in zip(gradients, leaves):
            if gradient is not None:
                namer.add(gradient, GRADIENT, owner)
        return namer.has_news

    def name_inputs(self) -> bool:
        """Of the model that this thread is inside of."""
        call = list_model_call()
        if len(call) != 3 or not is_model(call[0]):
            return False
        found = itertools.chain(_find_tensors(call[1], "args"), _find_tensors(call[2], ""))
        namer = _Namer(with_shapes=False)
        inputs = []
        for tensor, name in itertools.islice(found, MAX_INPUTS):
            namer.add(tensor, INPUT, (None, name))
            if (shape := _shape_of(tensor)) is not None:
                inputs.append(_library.NamedShape(_encode(name[:MAX_NAME_LENGTH]), shape))
        array = (_library.NamedShape * len(inputs))(*inputs)
        _library.load().whyoom_private_set_inputs(array, len(inputs))
        return namer.has_news

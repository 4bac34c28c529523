"""One search for who holds the tensors. The library walks the objects; see wc-holders.h."""

from __future__ import annotations

import collections
import contextlib
import ctypes
import dataclasses
import enum
import functools
import gc
import os
import struct
import sys
import types
from collections.abc import Iterator, Mapping, Sequence
from queue import SimpleQueue
from typing import Any, NamedTuple

from . import _gradient_reads, _library
from ._holder_ipython import IPYTHON, LAST_ERROR, join_results
from ._holder_paths import ANY_ITEM, LRU_CACHE, Kind, Namer, Origin, Step, measure_container
from ._holder_roots import USERS, Roots, is_users
from ._library import UnsupportedError
from ._torch_hooks import unseen

MAX_SECONDS = 3.0
MAX_BYTES = 256 << 20
CPU = -1
OWNER_BITS = 16
MAX_SHARERS = 3
PROBE_BYTES = 4321
# In an object of pybind11 or of a Node, after its reference count and type.
VALUE_POINTER_OFFSET = 16
# A c10::DataPtr has its deleter and context between the address and the device.
DEVICE_AFTER_DATA = 24
CPU_DEVICE_BYTES = b"\x00\xff"
# How far into each a field is looked for.
SAVED_VARIABLE_SIZE = 128
SPARSE_TENSOR_SIZE = 320
TENSOR_SIZE = 64
META_SIZE = 80
NODE_SIZE = 1024
UNKNOWN_GRAPH = "this version of PyTorch lays out autograd's graph in an unknown way"

# They refer only to their class.
DESCRIPTORS = [types.GetSetDescriptorType, types.MemberDescriptorType]
DESCRIPTORS += [types.MethodDescriptorType, types.WrapperDescriptorType]

# They hold memory rightly, or cannot be let go of, and so come last, in this order.
LAST_KINDS = ("step", "model", "optimizer", "native", "other")


class Hold(enum.IntEnum):
    """WcHold."""

    MODEL = 0
    OPTIMIZER = 1
    CONTAINER = 2
    REFERENCE = 3
    STEP = 4
    GARBAGE = 5


class _Layout(ctypes.Structure):
    """WcTorchLayout."""

    _fields_ = (
        *((name, ctypes.c_int) for name in ("tensor", "storage_object", "storage", "data", "size")),
        *((name, ctypes.c_int) for name in ("device", "meta", "grad_fn", "edges", "edge_size")),
        *((name, ctypes.c_int) for name in ("context", "sparse", "saved", "saved_hooks")),
        *((name, ctypes.c_void_p) for name in ("hook_class", "node_classes")),
    )


class _Request(ctypes.Structure):
    _fields_ = (
        ("layout", _Layout),
        *((name, ctypes.c_void_p) for name in ("roots", "ignored", "kinds", "wrappers")),
        *((name, ctypes.c_uint64) for name in ("bytes_in_use", "max_us", "max_bytes")),
        *((name, ctypes.c_bool) for name in ("reads_graphs", "wants_cpu", "wants_gpus")),
    )


@dataclasses.dataclass
class Held:
    """What one holder has on one device. Each block counts for one holder."""

    kind: str
    path: str = ""
    origin: Origin = dataclasses.field(default_factory=Origin)
    length: int = 0
    max_length: int = 0
    bytes: int = 0
    retained_bytes: int = 0
    used_bytes: int = 0
    retained_used_bytes: int = 0
    graph_bytes: int = 0
    addresses: bytearray = dataclasses.field(default_factory=bytearray)
    sharers: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)
    results: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)

    @property
    def count(self) -> int:
        return len(self.addresses) // 8

    @property
    def shared_with(self) -> list[str]:
        return [path for path, _ in self.sharers.most_common(MAX_SHARERS)]


class Search(NamedTuple):
    devices: dict[int, list[Held]]
    time_us: int
    is_partial: bool
    lacks_graphs: bool


# The self-check


def _read(address: int, size: int) -> bytes:
    """Under a wrong layout a pointer may be wild, so the kernel reads it."""
    source, sink = os.pipe()
    try:
        os.write(sink, (ctypes.c_char * size).from_address(address))
        return os.read(source, size)
    except (OSError, OverflowError):
        return b""
    finally:
        os.close(source)
        os.close(sink)


def _read_word(address: int) -> int:
    return int.from_bytes(_read(address, 8), sys.byteorder)


def _find_pointer(address: int, size: int, inner_offset: int, content: bytes) -> int:
    """The offset of a pointer to something with that content at `inner_offset`, or 0."""
    for offset in range(8, size, 8):
        if _read(_read_word(address + offset) + inner_offset, len(content)) == content:
            return offset
    return 0


def _find_word(address: int, size: int, value: int) -> int:
    offset = _read(address, size).find(value.to_bytes(8, sys.byteorder))
    if offset < 0:
        raise UnsupportedError("this version of PyTorch lays out its tensors in an unknown way")
    return offset


@contextlib.contextmanager
def _without_saving_hooks(torch: Any) -> Iterator[None]:
    """A checkpoint's hook counts the tensors that are saved, and one more would fail the job."""
    set_aside = getattr(torch._C._autograd, "_saved_tensors_hooks_set_tracing", bool)
    was_set_aside = set_aside(True)
    try:
        yield
    finally:
        set_aside(bool(was_set_aside))


def _make_leaf(torch: Any) -> Any:
    return torch.empty(0, dtype=torch.float32, device="cpu", requires_grad=True)


def _address_of(node: Any) -> int:
    return _read_word(id(node) + VALUE_POINTER_OFFSET)


def _find_grad_fn(torch: Any) -> tuple[int, int]:
    result = _make_leaf(torch).sin()
    node = struct.pack("P", _address_of(result.grad_fn))
    for meta in range(8, TENSOR_SIZE, 8):
        if (offset := _read(_read_word(result._cdata + meta), META_SIZE).find(node)) > 0:
            return meta, offset
    raise UnsupportedError(UNKNOWN_GRAPH)


def _find_edges(torch: Any) -> tuple[int, int]:
    product = (_make_leaf(torch) * _make_leaf(torch)).grad_fn
    node = _address_of(product)
    first, second = (_address_of(each) for each, _ in product.next_functions)
    offset = _find_pointer(node, NODE_SIZE, 0, struct.pack("P", first))
    begin, end = _read_word(node + offset), _read_word(node + offset + 8)
    if offset == 0 or _read_word((begin + end) // 2) != second:
        raise UnsupportedError(UNKNOWN_GRAPH)
    return offset, (end - begin) // 2


def _find_context(torch: Any, meta: int, grad_fn: int) -> int:
    forward = staticmethod(lambda _, tensor: tensor.sin())
    function: Any = type("Probe", (torch.autograd.Function,), {"forward": forward})
    result = function.apply(_make_leaf(torch))
    node = _read_word(_read_word(result._cdata + meta) + grad_fn)
    for offset in range(8, NODE_SIZE, 8):
        if _read_word(node + offset) == id(result.grad_fn):
            return offset
    raise UnsupportedError(UNKNOWN_GRAPH)


def _find_saved_fields(torch: Any) -> tuple[int, int, int]:
    """Where this fails, PyTorch is asked for each saved tensor."""
    leaf = _make_leaf(torch)
    node = leaf.sin().grad_fn
    saved = node._raw_saved_self
    variable = _read_word(id(saved) + VALUE_POINTER_OFFSET)
    if _read_word(variable) != leaf._cdata:
        return 0, 0, 0

    saved.register_hooks(type, bool)
    objects = struct.pack("3P", id(type), id(bool), id(torch.Tensor))
    offset = _find_pointer(variable, SAVED_VARIABLE_SIZE, 8, objects[:8])
    hooks = _read_word(variable + offset)
    is_plain = _read(hooks + 8, len(objects)) == objects
    return VALUE_POINTER_OFFSET, offset, _read_word(hooks) if is_plain else 0


def _find_sparse_values(torch: Any, storage_offset: int) -> int:
    sparse = torch.empty(0, dtype=torch.float32, device="cpu", layout=torch.sparse_coo)

    def find(part: Any) -> int:
        storage = struct.pack("P", part.untyped_storage()._cdata)
        return _find_pointer(sparse._cdata, SPARSE_TENSOR_SIZE, storage_offset, storage)

    values = find(sparse._values())
    return values if values == find(sparse._indices()) + 8 else 0


@functools.cache
def check_layout() -> _Layout:
    """Finds the fields that the library reads, in a tensor of known address and size."""
    torch = sys.modules["torch"]
    _library.enable_stacks()
    _library.check(_library.load().whyoom_private_load_python_api())
    frame = sys._getframe()
    index = _library.load().whyoom_private_find_local(id(frame), 1, id(torch))
    del frame
    if index != 0:
        raise UnsupportedError("this build of Python keeps a frame's locals in an unknown way")

    with unseen(), torch.inference_mode(False), torch.enable_grad(), _without_saving_hooks(torch):
        tensor = torch.frombuffer(bytearray(PROBE_BYTES), dtype=torch.uint8)
        storage = tensor.untyped_storage()
        data = _find_word(storage._cdata, 64, storage.data_ptr())
        if _read(storage._cdata + data + DEVICE_AFTER_DATA, 2) != CPU_DEVICE_BYTES:
            raise UnsupportedError("this version of PyTorch keeps a device in an unknown way")
        storage_offset = _find_word(tensor._cdata, 48, storage._cdata)
        grad_fn = _find_grad_fn(torch)
        return _Layout(
            _find_word(id(tensor), 40, tensor._cdata),
            _find_word(id(storage), 32, storage._cdata),
            storage_offset,
            data,
            _find_word(storage._cdata, 80, PROBE_BYTES),
            data + DEVICE_AFTER_DATA,
            *grad_fn,
            *_find_edges(torch),
            _find_context(torch, *grad_fn),
            _find_sparse_values(torch, storage_offset),
            *_find_saved_fields(torch),
            id(vars(torch._C._functions)),
        )


def _list_kinds() -> list[tuple[type, int]]:
    torch = sys.modules["torch"]
    kinds: dict[Kind, Sequence[type]] = {
        Kind.TENSOR: [torch.Tensor],
        Kind.STORAGE: [torch._C.StorageBase],
        Kind.SAVED_TENSOR: [torch._C._autograd.SavedTensor],
        Kind.MODULE: [torch.nn.Module],
        Kind.OPTIMIZER: [torch.optim.Optimizer],
        Kind.DICT: [dict],
        Kind.TUPLE: [tuple],
        Kind.SEQUENCE: [list, set, frozenset, collections.deque, LRU_CACHE, SimpleQueue],
        Kind.FUNCTION: [types.FunctionType],
        Kind.CELL: [types.CellType],
        Kind.TYPE: [type],
        Kind.LEAF: DESCRIPTORS,
        Kind.EXCEPTION: [BaseException, types.TracebackType, types.FrameType],
    }
    return [(each, int(kind)) for kind, classes in kinds.items() for each in classes]


# Naming


class _Name(NamedTuple):
    """Holders with the same key are one, like the `cache` of each layer."""

    key: tuple[str, str, Origin]
    rest: str = ""
    length: int = 0
    max_length: int = 0
    depth: int = 0  # of a local's frame
    result: str = ""  # which of IPython's


OTHERS = _Name(("other", "", Origin()))
NATIVE = _Name(("native", "", Origin()))
# One command lets go of all of IPython's results, so they are one holder.
RESULTS = _Name(("variable", "Out", Origin(file=IPYTHON)))
ERROR = _Name(("exception", LAST_ERROR, Origin(file=IPYTHON)))


def _is_of_exception(step: Step) -> bool:
    """Before Python 3.11, a generator has a frame too."""
    return step.kind == Kind.EXCEPTION and type(step.thing) is not types.FrameType


def _name_ipythons(roots: Roots, hold: int, path: Sequence[Any]) -> _Name | None:
    if roots.ipython is None or hold == Hold.GARBAGE or len(path) < 2:
        return None
    things = [thing for thing, *_ in path]
    if things[0] is roots.ipython.results:
        return RESULTS._replace(result=roots.ipython.name_result(things[1]))
    root = roots.find(things[0])
    is_users_own = root is not None and root.rank == USERS
    return ERROR if not is_users_own and roots.ipython.is_last_error(things[-1]) else None


def _name(namer: Namer, hold: int, path: Sequence[Any], sample: Sequence[Any]) -> _Name:
    steps = [Step(*step) for step in path]
    if hold == Hold.STEP:
        return _Name(("step", "", Origin()))
    if hold == Hold.GARBAGE:
        return _Name(("garbage", *namer.name_cycle(steps)))
    text, origin = namer.name_path(steps, hold == Hold.REFERENCE)
    if hold in (Hold.MODEL, Hold.OPTIMIZER):
        return _Name((Hold(hold).name.lower(), text, origin))

    is_container = hold == Hold.CONTAINER
    whole = [*steps, *(Step(*step) for step in sample)]
    kind = "container" if is_container else "variable"
    if any(map(_is_of_exception, whole)):
        kind = "exception"
    rest = namer.name_rest(whole, len(steps) - 1, is_container)
    frames = (step.thing for step in whole[len(steps) :] if type(step.thing) is types.FrameType)
    if kind == "exception" and not all(is_users(each.f_code.co_filename) for each in frames):
        rest = rest.partition(", frame ")[0]
    lengths = measure_container(steps) if is_container else (0, 0)
    return _Name((kind, text, origin), rest, *lengths, namer.find_depth(steps[0]))


def _unpack_owners(packed: int, names: Sequence[_Name]) -> Iterator[tuple[_Name, bool]]:
    """And whether it is through an autograd graph."""
    while packed != 0:
        packed, owner = divmod(packed, 1 << OWNER_BITS)
        number, is_through_graph = divmod(owner, 2)
        yield (names[number - 1] if number <= len(names) else OTHERS), bool(is_through_graph)


def _describe_sharer(name: _Name, holder: _Name) -> str:
    kind, path, origin = name.key
    if origin.file == IPYTHON:
        return f"{name.result or path} ({IPYTHON})"
    if path == holder.key[1] and origin.function:
        return f"{path} ({origin.function})"
    return f"({origin.scope if path else kind})" if not path or origin.scope == "handled" else path


class _Tally:
    """Puts each group of one device's blocks down to one of its owners."""

    def __init__(self, names: Sequence[_Name], groups: Sequence[Any]) -> None:
        self._held: dict[object, Held] = {}
        self._rests: dict[object, str] = {}
        self._reach: collections.Counter[object] = collections.Counter()
        owned = [(list(_unpack_owners(packed, names)), rest) for _, packed, *rest in groups]
        for owners, (size, *_) in owned:
            self._reach.update(dict.fromkeys((name.key for name, _ in owners), size))
        for name in reversed(names):
            self._rests[name.key] = name.rest or self._rests.get(name.key, "")
        for owners, rest in owned:
            self._add(owners, *rest)

    def _rank(self, owner: tuple[_Name, bool]) -> tuple[object, ...]:
        name, is_through_graph = owner
        kind, path, origin = name.key
        is_obscure = path.startswith("_") or path in ("sys.last_value", "sys.last_exc")
        # A graph that a backward pass is working on is the step's, whoever else has its result.
        is_last = kind != "step" if is_through_graph else kind in LAST_KINDS
        first = (kind != "model", kind != "optimizer", is_through_graph, is_last)
        return *first, origin.file == IPYTHON, -self._reach[name.key], is_obscure, name.depth

    def _add(self, owners: list[Any], size: int, n_used: int, addresses: bytes) -> None:
        name, is_through_graph = min(owners, key=self._rank) if owners else (NATIVE, False)
        kind, path, origin = name.key
        empty = Held(kind, path, origin, name.length, name.max_length)
        held = self._held.setdefault(name.key, empty)
        others = {other.key: other for other, _ in owners if other.key != name.key}
        held.bytes += size
        held.retained_bytes += 0 if others else size
        held.used_bytes += n_used
        held.graph_bytes += size if is_through_graph else 0
        held.addresses += addresses
        if name.result:
            held.results[name.result] += size
        held.retained_used_bytes += 0 if others else n_used
        held.sharers.update({_describe_sharer(other, name): size for other in others.values()})

    def _merge_garbage(self) -> None:
        """One call frees it all. The largest cycle gives the name."""
        keys = [key for key, held in self._held.items() if held.kind == "garbage"]
        keys.sort(key=lambda key: -self._held[key].bytes)
        for key in keys[1:]:
            first, other = self._held[keys[0]], self._held.pop(key)
            first.bytes += other.bytes
            first.addresses += other.addresses
        for held in (self._held[key] for key in keys[:1]):
            held.retained_bytes = held.used_bytes = held.bytes
            held.sharers.clear()

    def _add_unseen(self, total: int) -> None:
        missing = total - sum(held.bytes for held in self._held.values())
        if missing > 0:
            native = self._held.setdefault(NATIVE.key, Held("native"))
            native.bytes += missing
            native.retained_bytes = native.used_bytes = native.bytes

    def finish(self, total: int) -> list[Held]:
        self._merge_garbage()
        self._add_unseen(total)
        for key, held in self._held.items():
            # Another name for the whole of a block says nothing of how much this holder uses.
            if held.retained_used_bytes > 0 and held.kind != "garbage":
                held.used_bytes = held.bytes * held.retained_used_bytes // held.retained_bytes
            if held.kind in ("container", "variable") and 2 * held.graph_bytes > held.bytes:
                held.kind = "graph"
            elif held.kind in ("container", "variable") and 2 * held.used_bytes <= held.bytes:
                held.kind = "view"
            if held.results:
                held.path = join_results([name for name, _ in held.results.most_common()])
            rest = self._rests.get(key, "")
            held.path += "" if held.kind == "container" and rest == ANY_ITEM else rest
        return sorted(self._held.values(), key=_order)


def _order(held: Held) -> tuple[int, int]:
    return (LAST_KINDS.index(held.kind) if held.kind in LAST_KINDS else -1), -held.bytes


# Searching


@contextlib.contextmanager
def without_collection() -> Iterator[None]:
    """The search's own objects could set off the collector, which would hide the garbage."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _can_read_graphs(roots: Roots, n_devices: int) -> bool:
    """A backward pass frees saved tensors without the GIL. It has a thread for each device."""
    is_in_one = sys.modules["torch"]._C._current_graph_task_id() >= 0
    return roots.n_backward_passes <= (is_in_one and n_devices <= 1)


def _search(roots: Roots, totals: Mapping[int, int], wants_cpu: bool) -> Search:
    reads_graphs = _can_read_graphs(roots, sum(size > 0 for size in totals.values()))
    objects = [roots.all, roots.ignored, _list_kinds(), []]
    in_use = sum(totals.values()) if CPU in totals or not wants_cpu else 0
    limits = in_use, int(MAX_SECONDS * 1e6), MAX_BYTES
    request = _Request(check_layout(), *map(id, objects), *limits, reads_graphs, wants_cpu, True)
    results: list[Any] = []
    # Another thread may have turned the collector on again.
    with unseen(), without_collection():
        search_holders = _library.load().whyoom_private_search_holders
        if _gradient_reads.is_another_thread_setting():
            request.reads_graphs = False
        search_holders(ctypes.byref(request), results)
    if not results:
        raise MemoryError
    holders, groups, is_partial, time_us = results[0]

    namer = Namer(roots)
    names = [_name_ipythons(roots, *holder[:2]) or _name(namer, *holder) for holder in holders]
    devices = {
        device: _Tally(names, [group for group in groups if group[0] == device]).finish(
            totals.get(device, 0)
        )
        for device in sorted({*totals, *(group[0] for group in groups)})
    }
    return Search(devices, time_us, bool(is_partial), not request.reads_graphs)


def search(
    totals: Mapping[int, int], wants_cpu: bool, fatal: Sequence[BaseException] = ()
) -> Search:
    """`totals` has the bytes in use on each device where that is known. See Roots for `fatal`."""
    with without_collection():
        roots = Roots(fatal)
        try:
            return _search(roots, totals, wants_cpu)
        finally:
            roots.clear()

"""Switches on each fact that the library can record, once its hook has passed a self-check."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable

from . import _census, _holder_watch, _library, _modules
from ._library import UnsupportedError, check, say
from ._options import Options
from ._torch_hooks import unseen

SEQUENCE_TO_FIND = 0x5EC0DE
RANGE_TO_FIND = b"whyoom self-check"
# In the Python object of a node, after its reference count and type.
NODE_POINTER_OFFSET = 16


@functools.cache
def _hook_shapes() -> None:
    import torch

    library = _library.load()
    check(library.whyoom_private_hook_shapes())
    with unseen():
        tensor = torch.empty(0, 3, 5, dtype=torch.bfloat16, device="cpu")
        check(library.whyoom_private_check_shapes(tensor._cdata, 3, b"bfloat16"))


def _hook_grad_mode() -> None:
    import torch

    check(_library.load().whyoom_private_hook_grad_mode(torch.is_grad_enabled()))


@functools.cache
def _hook_nodes() -> None:
    import torch

    library = _library.load()
    check(library.whyoom_private_hook_nodes())
    with unseen(), torch.inference_mode(False), torch.enable_grad():
        node = torch.empty(0, dtype=torch.float32, device="cpu", requires_grad=True).t().grad_fn
    node._set_sequence_nr(SEQUENCE_TO_FIND)
    pointer = ctypes.c_void_p.from_address(id(node) + NODE_POINTER_OFFSET)
    check(library.whyoom_private_check_nodes(pointer, SEQUENCE_TO_FIND, node.name().encode()))


def _hook_ranges() -> None:
    import torch

    library = _library.load()
    enter = torch.autograd._record_function_with_args_enter
    leave = torch.autograd._record_function_with_args_exit
    check(library.whyoom_private_hook_ranges(RANGE_TO_FIND))
    try:
        with unseen():
            leave(enter(RANGE_TO_FIND.decode()))
    finally:
        check(library.whyoom_private_check_ranges())


def _hook_operators() -> None:
    import torch

    library = _library.load()
    check(library.whyoom_private_hook_operators())
    with unseen():
        torch.zeros(0, device="cpu")
    check(library.whyoom_private_check_operators(b"aten::zeros"))


def _reads_own_locals(first: object) -> bool:
    return bool(_library.load().whyoom_private_reads_locals(first, type(first).__name__.encode()))


def _hook_modules() -> None:
    if not _reads_own_locals(Options("")):
        raise UnsupportedError("this build of Python keeps a frame's locals in an unknown way")
    _modules.watch_calls()


def _try(fact: str, hook: Callable[[], object]) -> None:
    try:
        hook()
    except Exception as error:
        _library.add_property(f"missing.{fact}", error)
        say(f"the recording has no {fact}: {error}. All else is recorded, and the job runs on.")


def connect(options: Options) -> None:
    """Call once PyTorch is imported and stacks can be read."""
    _try("shapes", _hook_shapes)
    _try("grad mode", _hook_grad_mode)
    _try("autograd nodes", _hook_nodes)
    _try("record_function ranges", _hook_ranges)
    if options.operators:
        _try("operators", _hook_operators)
    _try("modules", _hook_modules)
    _try("names of tensors", lambda: _census.start(options.source))
    if options.holders:
        _try("holders", _holder_watch.start)


def connect_cuda() -> None:
    library = _library.load()
    _try("allocator metadata", lambda: check(library.whyoom_private_check_cuda_labels()))
    _try("pinned memory", lambda: check(library.whyoom_private_record_pinned(True)))
    _holder_watch.observe_ooms()


def disconnect() -> None:
    """The other hooks stay, and cost next to nothing while there is no recording."""
    _census.stop()
    _holder_watch.stop()
    _library.load().whyoom_private_unhook_ranges()

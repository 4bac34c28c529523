"""libwhyoom-capture, which sits in this folder. wc-private-api.h declares these calls."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from ctypes import POINTER, c_bool, c_char_p, c_int, c_size_t, c_uint64, c_void_p, py_object
from types import FrameType
from typing import Any

PATH = os.path.join(os.path.dirname(os.path.abspath(__file__)), "libwhyoom-capture.so")
MAX_PATH_LENGTH = 4096

# From wc-format.h.
ALLOC = 1
FREE_REQUESTED = 2
SEGMENT_ALLOC = 5
SEGMENT_MAP = 7


class UnsupportedError(Exception):
    """A self-check has failed. The message says which."""


class _KnownFrame(ctypes.Structure):
    _fields_ = (
        ("code", c_void_p),
        ("file", c_void_p),
        ("function", c_void_p),
        ("file_text", c_char_p),
        ("line", c_int),
    )


class Shape(ctypes.Structure):
    _fields_ = (
        ("dimensions", POINTER(ctypes.c_int64)),
        ("n_dimensions", c_uint64),
        ("dtype", c_char_p),
        ("is_known", c_bool),
    )


class NamedShape(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("shape", Shape))


class Module(ctypes.Structure):
    _fields_ = (("object", c_void_p), ("type", c_void_p), ("class_name", c_char_p))


class Parameter(ctypes.Structure):
    _fields_ = (("module", Module), ("name", c_char_p))


_SHAPE = POINTER(Shape)
_MODULE = POINTER(Module)

# The result's type, then those of the parameters.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "whyoom_stop": (None,),
    "whyoom_get_path": (c_size_t, c_char_p, c_size_t),
    "whyoom_step": (None,),
    "whyoom_range_begin": (None, c_char_p),
    "whyoom_range_end": (None, c_char_p),
    "whyoom_private_start": (c_int, c_char_p, c_uint64, c_uint64, c_bool, c_bool),
    "whyoom_private_discard": (None,),
    "whyoom_private_is_on": (c_bool,),
    "whyoom_private_add_oom": (None, c_int, c_uint64, c_uint64, c_char_p, c_size_t),
    "whyoom_private_set_exception": (None, c_int, c_int, c_char_p, c_size_t),
    "whyoom_private_add_property": (None, c_char_p),
    "whyoom_private_add_cell": (c_bool, c_char_p, ctypes.c_uint32, ctypes.c_uint32, c_uint64),
    "whyoom_private_set_rank": (None, c_int),
    "whyoom_private_tell_runner": (None, c_char_p, c_char_p),
    "whyoom_private_enable_stacks": (c_char_p, c_int, c_void_p, c_size_t),
    "whyoom_private_hook_cpu": (c_char_p,),
    "whyoom_private_cpu_hooks_work": (c_bool,),
    "whyoom_private_record_cpu": (None, c_bool),
    "whyoom_private_begin_cuda": (c_char_p,),
    "whyoom_private_add_older": (None, c_int, c_int, *[c_uint64] * 6),
    "whyoom_private_end_cuda": (c_char_p,),
    "whyoom_private_stop_cuda": (None,),
    "whyoom_private_expect_cuda_labels": (None, c_int),
    "whyoom_private_check_cuda_labels": (c_char_p,),
    "whyoom_private_record_pinned": (c_char_p, c_bool),
    "whyoom_private_hook_shapes": (c_char_p,),
    "whyoom_private_check_shapes": (c_char_p, c_void_p, c_size_t, c_char_p),
    "whyoom_private_hook_grad_mode": (c_char_p, c_bool),
    "whyoom_private_hook_nodes": (c_char_p,),
    "whyoom_private_check_nodes": (c_char_p, c_void_p, c_uint64, c_char_p),
    "whyoom_private_hook_ranges": (c_char_p, c_char_p),
    "whyoom_private_check_ranges": (c_char_p,),
    "whyoom_private_hook_operators": (c_char_p,),
    "whyoom_private_check_operators": (c_char_p, c_char_p),
    "whyoom_private_unhook_ranges": (None,),
    "whyoom_private_reads_locals": (c_bool, py_object, c_char_p),
    "whyoom_private_watch_code": (None, py_object, c_int),
    "whyoom_private_start_census": (c_char_p, py_object),
    "whyoom_private_stop_census": (None,),
    "whyoom_private_census_after_step": (c_int, c_bool),
    "whyoom_private_find_instances": (None, py_object, py_object, py_object),
    "whyoom_private_list_model_call": (None, py_object),
    "whyoom_private_name_module": (None, _MODULE, c_char_p, _SHAPE),
    "whyoom_private_forget_module": (None, _MODULE, py_object),
    "whyoom_private_name_tensor": (c_bool, c_int, c_uint64, c_int, _MODULE, c_char_p, _SHAPE),
    "whyoom_private_name_gradients": (None, POINTER(Parameter), c_char_p, c_size_t),
    "whyoom_private_set_inputs": (None, POINTER(NamedShape), c_size_t),
    "whyoom_private_take_new_lines": (c_size_t, c_char_p, c_size_t),
    "whyoom_private_add_source": (None, c_char_p, ctypes.c_uint32, c_char_p, c_size_t),
    "whyoom_private_load_python_api": (c_char_p,),
    "whyoom_private_search_holders": (None, c_void_p, py_object),
    "whyoom_private_find_local": (c_int, c_void_p, c_int, c_void_p),
    "whyoom_private_start_searches": (None, py_object),
    "whyoom_private_stop_searches": (None,),
    "whyoom_private_add_search": (None, c_void_p, c_void_p),
    "whyoom_private_list_requested": (None, c_void_p),
}


@functools.cache
def load() -> ctypes.CDLL:
    # PyDLL keeps the GIL: these calls are short, and letting go would cost a switch of threads.
    library = ctypes.PyDLL(PATH)
    for name, (result, *parameters) in _SIGNATURES.items():
        function = getattr(library, name)
        function.restype = result
        function.argtypes = parameters
    return library


def encode(text: str) -> bytes:
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return text.encode("utf-8", "surrogatepass")


def check(fault: bytes | None) -> None:
    if fault is not None:
        raise UnsupportedError(fault.decode())


_listeners: list[list[str]] = []


@contextlib.contextmanager
def overhearing() -> Iterator[list[str]]:
    """Collects what is said meanwhile, for someone who cannot see the job's standard error."""
    _listeners.append([])
    try:
        yield _listeners[-1]
    finally:
        _listeners.pop()


def say(message: str) -> None:
    """One line on standard error, whatever the job has done to `logging` and `sys.stderr`."""
    for messages in _listeners:
        messages.append(message)
    with contextlib.suppress(OSError):
        os.write(2, encode(f"whyoom: {message}\n"))


def make_shape(dimensions: Sequence[int], dtype: object) -> Shape:
    numbers = (ctypes.c_int64 * len(dimensions))(*dimensions)
    return Shape(numbers, len(numbers), encode(str(dtype).removeprefix("torch.")), True)


def recording_path() -> str | None:
    buffer = ctypes.create_string_buffer(MAX_PATH_LENGTH)
    load().whyoom_get_path(buffer, len(buffer))
    return os.fsdecode(buffer.value) or None


def add_property(key: str, value: object) -> None:
    load().whyoom_private_add_property(encode(f"{key}={value}"))


def tell_runner(note: str, path: str | os.PathLike[str]) -> None:
    """wc-output-path.h lists the notes."""
    load().whyoom_private_tell_runner(encode(note), os.fsencode(path))


def _describe(frame: FrameType) -> _KnownFrame:
    code = frame.f_code
    line = -1 if frame.f_lineno is None else frame.f_lineno
    return _KnownFrame(
        id(code), id(code.co_filename), id(code.co_name), encode(code.co_filename), line
    )


def _list_frames() -> tuple[object, int]:
    """The caller's stack, as an array and its length."""
    frames = []
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        frames.append(_describe(frame))
        frame = frame.f_back
    return (_KnownFrame * len(frames))(*frames), len(frames)


def enable_stacks() -> None:
    """Has the library check its reading of this thread's frames against Python's own."""
    if sys.implementation.name != "cpython" or sysconfig.get_config_var("Py_GIL_DISABLED"):
        raise UnsupportedError("stacks can be read only from CPython with the GIL")
    if hasattr(sys, "getobjects"):
        raise UnsupportedError("stacks cannot be read from a Python built with Py_TRACE_REFS")
    # Both calls are on one line, so that this frame is the same for both.
    check(load().whyoom_private_enable_stacks(sys.version_info.minor, *_list_frames()))

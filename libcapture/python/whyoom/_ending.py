"""Notes the exception that ends the job, and whether it is an OOM."""

from __future__ import annotations

import contextlib
import functools
import re
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from types import TracebackType
from typing import Any, NamedTuple

from . import _census, _holder_watch, _library
from ._options import parse_size
from ._torch_hooks import hide_frames, untraced

# From wc-format.h.
NO_EXCEPTION = 0
OTHER_EXCEPTION = 1
TRACED_OOM = 2
UNTRACED_OOM = 3
CPU = 255
MAX_TEXT_BYTES = 16_000

MAX_TYPE_LENGTH = 200
MAX_MESSAGE_LENGTH = 1000
MAX_CHAINED = 32

# The one message that PyTorch's allocator raises after it has written an `oom` event.
_TRACED = re.compile(r"out of memory\. Tried to allocate \d.*?GPU (\d+)")
_ON_DEVICE = re.compile(
    r"out[ _]?of[ _]?memory|_ALLOC(ATION)?_FAILED|ErrorMemoryAllocation|Failed to CUDA [cm]alloc",
    re.IGNORECASE,
)
_ON_HOST = re.compile(r"DefaultCPUAllocator: (can't allocate|not enough) memory")
_REQUEST = re.compile(r"Requested(?: size)? *: ([\d.]+ [KMGT]iB)")
# A launcher's exception quotes that of a worker, whose own recording has the OOM.
_QUOTED = "Traceback (most recent call last)"


class Oom(NamedTuple):
    error: BaseException
    kind: int
    device: int


def _message(error: BaseException) -> str:
    try:
        return str(error)
    except Exception:
        return ""


def _type_name(error: BaseException) -> str:
    kind = type(error)
    is_plain = kind.__module__ in ("builtins", "__main__")
    return kind.__qualname__ if is_plain else f"{kind.__module__}.{kind.__qualname__}"


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    """`from None` only hides the context, which is still what went wrong."""
    for _ in range(MAX_CHAINED):
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__


def _current_device() -> int:
    cuda = sys.modules.get("torch.cuda")
    with contextlib.suppress(Exception):
        if cuda is not None and cuda.is_initialized():
            return int(cuda.current_device())
    return 0


def _as_oom(error: BaseException) -> Oom | None:
    message = _message(error)
    if not isinstance(error, (RuntimeError, MemoryError)) or _QUOTED in message:
        return None
    if traced := _TRACED.search(message):
        return Oom(error, TRACED_OOM, int(traced[1]))
    if _ON_DEVICE.search(f"{type(error).__name__} {message}"):
        return Oom(error, UNTRACED_OOM, _current_device())
    if isinstance(error, MemoryError) or _ON_HOST.search(message):
        return Oom(error, UNTRACED_OOM, CPU)
    return None


def _encode(*fields: object) -> bytes:
    return b"".join(_library.encode(str(field).replace("\0", "")) + b"\0" for field in fields)


def _encode_frames(error: BaseException, room: int) -> bytes:
    """Innermost first, as many as fit. A traceback lacks the frames above its handler."""
    frames = list(traceback.walk_tb(error.__traceback__))[::-1]
    if frames and frames[-1][0].f_back is not None:
        frames += traceback.walk_stack(frames[-1][0].f_back)
    text = b""
    for frame, line in frames:
        fields = _encode(frame.f_code.co_filename or "?", frame.f_code.co_name, line or 0)
        if len(text) + len(fields) > room:
            break
        text += fields
    return text


def _free_bytes(device: int) -> int:
    """Without a context, asking would try to make one."""
    with contextlib.suppress(Exception):
        torch = sys.modules["torch"]
        if torch.cuda.is_initialized() and torch._C._cuda_hasPrimaryContext(device):
            return int(torch.cuda.mem_get_info(device)[0])
    return 0


def _add_oom_event(oom: Oom) -> None:
    request = _REQUEST.search(_message(oom.error))
    size = parse_size(request[1]) if request else 0
    frames = _encode_frames(oom.error, MAX_TEXT_BYTES)
    add = _library.load().whyoom_private_add_oom
    add(oom.device, size, _free_bytes(oom.device), frames, len(frames))


def _set_exception(error: BaseException, oom: Oom | None) -> None:
    message = _message(error)[:MAX_MESSAGE_LENGTH]
    if oom is not None and oom.error is not error:
        earlier = _message(oom.error)[:MAX_MESSAGE_LENGTH]
        message += f" (after {_type_name(oom.error)[:MAX_TYPE_LENGTH]}: {earlier})"
    if oom is not None and oom.kind == UNTRACED_OOM and oom.device != CPU:
        # Several hooks may see one exception, also as the context of another.
        if not vars(oom.error).get("_whyoom_is_recorded"):
            _add_oom_event(oom)
        vars(oom.error)["_whyoom_is_recorded"] = True

    text = _encode(_type_name(error)[:MAX_TYPE_LENGTH], message)
    text += _encode_frames(error, MAX_TEXT_BYTES - len(text))
    kind, device = (OTHER_EXCEPTION, 0) if oom is None else (oom.kind, oom.device)
    _library.load().whyoom_private_set_exception(kind, device, text, len(text))


def _list_fatal(error: BaseException, oom: Oom | None) -> list[BaseException]:
    errors = list(_chain(error))
    n_errors = next((i for i, each in enumerate(errors) if oom and each is oom.error), 0) + 1
    return errors[:n_errors]


def _record(error: BaseException) -> None:
    oom = next(filter(None, map(_as_oom, _chain(error))), None)
    _set_exception(error, oom)
    is_traced = oom is not None and oom.kind == TRACED_OOM
    _holder_watch.search_at_end(
        _list_fatal(error, oom), is_oom=oom is not None, is_traced=is_traced
    )


def _as_new_oom(error: BaseException) -> Oom | None:
    """With the allocator's own word for it, an error that only quotes an OOM counts too, as that of
    DataParallel does. One that is raised again, from an earlier cell, does not."""
    has_failed = _holder_watch.has_new_oom()
    if has_failed is not None and (traced := _TRACED.search(_message(error))):
        return Oom(error, TRACED_OOM, int(traced[1])) if has_failed else None
    return None if vars(error).get("_whyoom_is_recorded") else _as_oom(error)


def find_new_oom(error: BaseException) -> Oom | None:
    """For the error that has ended a notebook's cell. It may be a group, as from a TaskGroup."""
    errors = list(_chain(error))
    for group in [each for each in errors if type(each).__name__.endswith("ExceptionGroup")]:
        for member in getattr(group, "exceptions", ())[:MAX_CHAINED]:
            errors += _chain(member)
    return next(filter(None, map(_as_new_oom, errors)), None)


@contextlib.contextmanager
def noted_for_now(error: BaseException, oom: Oom) -> Iterator[None]:
    """Meanwhile the recording reads as that of a job that has died of the OOM."""
    _set_exception(error, oom)
    try:
        _holder_watch.search_after_oom(_list_fatal(error, oom), is_traced=oom.kind == TRACED_OOM)
        _holder_watch.forget_ooms()
        _census.take_now()
        yield
    finally:
        _library.load().whyoom_private_set_exception(NO_EXCEPTION, 0, b"", 0)


def note(error: BaseException | None) -> None:
    """An exit is no exception, but one that reports failure may come from the handler of one."""
    if isinstance(error, SystemExit):
        error = error.__context__ if error.code not in (None, 0) else None
    if error is not None and _library.load().whyoom_private_is_on():
        with contextlib.suppress(Exception):
            _record(error)


def note_current() -> None:
    """For a call from a `finally` or `except` block."""
    note(sys.exc_info()[1])


def _is_interactive() -> bool:
    return hasattr(sys, "ps1") or bool(sys.flags.inspect)


def note_last() -> None:
    """At exit, for a job that has replaced `sys.excepthook`.

    Test runners set `sys.last_value` too, but their tracebacks do not reach the outermost frame.
    """
    trace = getattr(sys, "last_traceback", None)
    if trace is not None and trace.tb_frame.f_back is None and not _is_interactive():
        note(getattr(sys, "last_value", None))


@untraced
def _note_exit(leaving: SystemExit) -> None:
    if threading.current_thread() is threading.main_thread():
        note(leaving)


class _Exit:
    """Stands for `sys.exit`, which torch.multiprocessing, Hydra and others call from a handler.

    It is no function, so that like the original it does not turn into a method in a class.
    """

    def __init__(self, original: Callable[..., Any]) -> None:
        self._original = original
        functools.update_wrapper(self, original)

    def __call__(self, *arguments: Any) -> Any:
        try:
            return self._original(*arguments)
        except SystemExit as leaving:
            _note_exit(leaving)
            raise

    def __reduce__(self) -> str:
        return "exit"


def watch() -> None:
    """Exit may be slow or never come, so an exception is noted as soon as it is final."""
    previous = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        if not _is_interactive():
            note(error)
        previous(kind, error, trace)

    sys.excepthook = hook
    sys.exit = _Exit(sys.exit)
    hide_frames(_Exit.__call__)

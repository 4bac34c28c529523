"""start(), stop(), step() and annotate(), and the process's one recorder behind them."""

from __future__ import annotations

import atexit
import functools
import operator
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from . import _cells, _census, _ending, _holder_watch, _library, _torch_hooks
from ._options import DEFAULT_MAX_SIZE, Options, parse_size
from ._recorder import Recorder, reporting

_Function = TypeVar("_Function", bound=Callable[..., Any])

_recorder: Recorder | None = None
_temporary: Recorder | None = None


def is_active() -> bool:
    return _recorder is not None and not _recorder.is_over


def _mark(name: str, begins: bool) -> None:
    if _recorder is not None and _recorder.is_recording:
        library = _library.load()
        mark = library.whyoom_range_begin if begins else library.whyoom_range_end
        mark(_library.encode(name))


def _end_optimizer_step() -> None:
    _census.after_step()
    if _recorder is not None and _recorder.counts_optimizers:
        _recorder.end_step()


def _discard() -> None:
    if _recorder is not None:
        _recorder.stop(keeps_file=False)


def _finish() -> None:
    if _recorder is not None:
        _recorder.complain_if_never_started()
        _ending.note_last()
        _recorder.stop()


def _note_rank() -> None:
    if _recorder is not None:
        _recorder.note_rank()


@_torch_hooks.untraced
def _continue_in_child() -> None:
    if _recorder is not None:
        _recorder.continue_in_child()


@functools.cache
def _watch_process() -> None:
    atexit.register(_finish)
    os.register_at_fork(after_in_child=_continue_in_child)


@functools.cache
def _watch_torch() -> None:
    _ending.watch()
    _torch_hooks.hide_callbacks()
    with reporting("the rank may be wrong"):
        _torch_hooks.when_group_changes(_note_rank)
    with reporting("steps are not counted"):
        _torch_hooks.OptimizerWatcher(_mark, _census.note_optimizer, _end_optimizer_step).install()
    with reporting("data workers may be recorded too"):
        _torch_hooks.when_data_worker(_discard)


def _connect(recorder: Recorder) -> None:
    _watch_torch()
    with reporting("nothing is recorded"):
        recorder.connect()


def begin(options: Options, is_lazy: bool) -> None:
    """With `is_lazy`, the file is made at the first allocation. Raises OSError."""
    global _recorder
    recorder = Recorder(options, is_lazy)
    if options.start_step == 0:
        recorder.open()
    _recorder = recorder
    _watch_process()
    with reporting("a notebook's cells are not numbered"):
        _cells.record_all()
    _torch_hooks.when_imported(lambda: _connect(recorder))


def begin_temporary(folder: Path, max_size: int) -> None:
    """For a recording that gives way to one that the user starts. Raises OSError."""
    global _temporary
    begin(Options(str(folder), max_size), is_lazy=False)
    _temporary = _recorder


def is_temporary() -> bool:
    return is_active() and _recorder is _temporary


def discard_temporary() -> None:
    if is_temporary():
        _discard()


def begin_from_environment() -> None:
    """For a process that `whyoom run` has started."""
    with reporting("nothing is recorded"):
        begin(Options.from_environment(), is_lazy=True)


def catch_up_with_cuda() -> None:
    """For a recording that one thread began while another may have been initialising CUDA."""
    if _recorder is not None and sys.modules["torch"].cuda.is_initialized():
        _recorder.connect_cuda()


def start(
    output_dir: str | os.PathLike[str] = ".",
    *,
    max_size: int | str = DEFAULT_MAX_SIZE,
    start_step: int = 0,
    stop_step: int | None = None,
    cpu: bool | None = None,
    operators: bool = False,
    source: bool = True,
    holders: bool = True,
) -> Path | None:
    """Record this process into a new `.whyoom` file in `output_dir`, until `stop()` or its exit.

    `max_size` bounds the file, in bytes or as in "512MiB". Recording begins once `start_step` steps
    have ended, and stops once `stop_step` have. CPU tensors are recorded if `cpu` is true, and by
    default only if the job allocates nothing on a GPU. `operators` adds each allocation's operator,
    which slows the host. `source=False` keeps source code out of the recording, and
    `holders=False` turns off the searches for who holds the memory.

    Returns the file's path, or None if there is none yet. A bad argument is a ValueError. Any other
    failure, and a call during a recording, is reported on standard error and changes nothing.
    """
    options = Options(
        os.path.abspath(output_dir),
        parse_size(max_size) if isinstance(max_size, str) else operator.index(max_size),
        operator.index(start_step),
        None if stop_step is None else operator.index(stop_step),
        cpu,
        bool(operators),
        bool(source),
        bool(holders),
    )
    options.check()
    discard_temporary()
    if is_active():
        _library.say("start() is ignored, since this process is being recorded already")
        return current_path()
    with reporting("nothing is recorded"):
        begin(options, is_lazy=False)
    return current_path()


def current_path() -> Path | None:
    path = _library.recording_path() if _recorder is not None and _recorder.is_recording else None
    return None if path is None else Path(path)


def bring_up_to_date() -> Path | None:
    """Adds the present names, source and holders to a running recording, and returns its path."""
    path = current_path()
    if path is not None:
        _cells.record_rest()
        _census.take_now()
        _holder_watch.search_on_request()
    return path


def stop() -> Path | None:
    """End the recording, if one is running, and return its path."""
    path = current_path()
    if _recorder is not None:
        _recorder.finish()
    return path


def step() -> None:
    """Mark the end of a step. From the first call on, optimizers' steps no longer count."""
    if _torch_hooks.is_compiling() or _recorder is None:
        return
    _recorder.end_manual_step()


class annotate:
    """Name a range of the recording, in a `with` statement or as a decorator."""

    def __init__(self, name: str) -> None:
        self._name = str(name)

    def __enter__(self) -> None:
        if not _torch_hooks.is_compiling():
            _mark(self._name, True)

    def __exit__(self, *_exception: object) -> None:
        if not _torch_hooks.is_compiling():
            _mark(self._name, False)

    def __call__(self, function: _Function) -> _Function:
        # Some versions of torch.compile refuse to trace contextlib's ContextDecorator.
        name = self._name

        @functools.wraps(function)
        def annotated(*arguments: Any, **keywords: Any) -> Any:
            with annotate(name):
                return function(*arguments, **keywords)

        return cast(_Function, annotated)

"""Has PyTorch call back: once it is imported, when it starts a device, when an optimizer steps."""

from __future__ import annotations

import contextlib
import functools
import importlib
import importlib.util
import os
import sys
import traceback
import weakref
from collections.abc import Callable, Iterator, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, TypeVar, cast

# An optimizer that sits out so many steps of one other is no longer the job's main one.
MAX_IDLE_STEPS = 64
# PyTorch numbers its hooks from 0.
SET_ASIDE_KEY = -1

Hooks = dict[int, Callable[[object, object, object], object]]
_Callback = TypeVar("_Callback", bound=Callable[..., object])


class _Dynamo:
    """What `untraced` needs of PyTorch. Until there is one, nothing traces."""

    is_tracing: Callable[[], bool] = bool
    swap_frame_hook: Callable[[Any], object] = bool


def untraced(callback: _Callback) -> _Callback:
    """Inside a compiled function, torch.compile takes every new frame for the job's own code.

    This hides the callback's frames, as torch.compiler.disable would if it did not import all of
    Dynamo and break the graph. Where the caller is traced, the callback is left out.
    """

    def call_untraced(*arguments: object) -> object:
        if _Dynamo.is_tracing():
            return None
        swap = _Dynamo.swap_frame_hook
        previous = swap(None)
        try:
            return callback(*arguments)
        finally:
            swap(previous)

    return cast(_Callback, call_untraced)


@contextlib.contextmanager
def unseen() -> Iterator[None]:
    """For self-checks, whose CPU tensors allocate nothing: out of sight of the job's modes."""
    torch = sys.modules["torch"]
    with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
        yield


def is_from_signal_handler(error: Exception) -> bool:
    """A handler can interrupt a callback like any other code, and its exception is for the job."""
    files = (__file__, str(sys.modules["torch"].__file__))
    folders = [os.path.dirname(path) + os.sep for path in files]
    return any(
        not frame.f_code.co_filename.startswith((*folders, contextlib.__file__))
        for frame, _ in traceback.walk_tb(error.__traceback__)
    )


def hide_frames(function: Callable[..., object], *, and_callees: bool = False) -> None:
    """Keeps torch.compile from taking up the function's frames."""
    with contextlib.suppress(AttributeError):
        frames = sys.modules["torch"]._C._dynamo.eval_frame
        if hasattr(frames, "skip_code"):
            frames.skip_code(function.__code__)
            return
        skip = frames._FrameAction.SKIP
        callees = skip if and_callees else frames._FrameAction.DEFAULT
        frames.set_code_exec_strategy(function.__code__, frames._FrameExecStrategy(skip, callees))


@functools.cache
def hide_callbacks() -> None:
    """Puts `untraced` into effect. All its wrappers share one code object."""
    torch = sys.modules["torch"]
    hide_frames(untraced(print), and_callees=True)
    with contextlib.suppress(AttributeError):
        _Dynamo.is_tracing = torch.compiler.is_dynamo_compiling
        _Dynamo.swap_frame_hook = torch._C._dynamo.eval_frame.set_eval_frame


class _ImportWatcher:
    """Stays until the import has run, since a library may only be asking whether torch exists."""

    def __init__(self, callback: Callable[[], None]) -> None:
        self._callback = callback
        self._is_searching = False

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != "torch" or self._is_searching:
            return None
        self._is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._is_searching = False
        if spec is not None and hasattr(spec.loader, "exec_module"):
            self._wrap(spec.loader)
        return spec

    def _wrap(self, loader: Any) -> None:
        execute = loader.exec_module

        def exec_module(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == "torch" and self in sys.meta_path:
                sys.meta_path.remove(self)
                self._callback()

        loader.exec_module = exec_module


def when_imported(callback: Callable[[], None]) -> None:
    if "torch" in sys.modules:
        callback()
    else:
        sys.meta_path.insert(0, _ImportWatcher(callback))


def is_starting(backend: Any) -> bool:
    """Whether this thread is inside the lazy initialisation of torch.cuda or torch.xpu."""
    return hasattr(getattr(backend, "_tls", None), "is_initializing")


def when_started(backend: Any, callback: Callable[[], None]) -> None:
    """Calls back once, as soon as the job has initialised torch.cuda or torch.xpu.

    The callback may run inside the job's first use of the device, under PyTorch's lock. So it must
    not raise, nor wait for another thread. Use this and never `_lazy_call`, which in several
    releases takes that lock again.
    """
    hide_callbacks()
    pending = [callback]

    # After a failed initialisation, PyTorch goes through its queue again.
    @untraced
    def call_once() -> None:
        if pending:
            pending.pop()()

    if backend.is_initialized() or is_starting(backend):
        call_once()
    # A child forked during the initialisation can never start, and its lock stays held.
    elif not backend._is_in_bad_fork():
        backend._lazy_call(call_once)


def is_compiling() -> bool:
    """Whether torch.compile is tracing the caller, where a C call would break the job's graph."""
    compiler = getattr(sys.modules.get("torch"), "compiler", None)
    return bool(getattr(compiler, "is_compiling", bool)())


def _run_pre_hooks(hooks: Hooks, optimizer: object, arguments: object, keywords: object) -> object:
    for hook in hooks.values():
        result = hook(optimizer, arguments, keywords)
        if isinstance(result, tuple) and len(result) == 2:
            arguments, keywords = result
        elif result is not None:
            return result  # for PyTorch to object to
    return arguments, keywords


def _run_post_hooks(hooks: Hooks, optimizer: object, arguments: object, keywords: object) -> None:
    for hook in hooks.values():
        hook(optimizer, arguments, keywords)


def _set_hooks_aside(module: ModuleType, name: str, run: Callable[..., object]) -> None:
    """A step may be going through the job's own hooks right now, and would fail if one were added.

    So their dict is left as it is, where their handles still find them, and PyTorch gets a new one
    whose first hook runs them.
    """
    hooks = getattr(module, name, None)
    if hooks:
        hide_frames(run)
        setattr(module, name, type(hooks)({SET_ASIDE_KEY: functools.partial(run, hooks)}))


class OptimizerWatcher:
    """Reports each optimizer's step as a range, and the main optimizer's as the end of a step.

    The first to step is the main one, so a job with several counts each turn of its loop once.
    """

    def __init__(
        self,
        mark: Callable[[str, bool], None],
        note: Callable[[object], None],
        end_step: Callable[[], None],
    ) -> None:
        self._mark = mark
        self._note = note
        self._end_step = end_step
        self._main: Callable[[], object] = lambda: None
        self._is_main_stepping = False
        # By id, since the main one's last step. A job may have an optimizer for each parameter.
        self._steps_of_others: dict[int, int] = {}

    def install(self) -> None:
        """For good: removing a hook while PyTorch runs the hooks would fail the job's step."""
        module = importlib.import_module("torch.optim.optimizer")
        _set_hooks_aside(module, "_global_optimizer_pre_hooks", _run_pre_hooks)
        _set_hooks_aside(module, "_global_optimizer_post_hooks", _run_post_hooks)
        module.register_optimizer_step_pre_hook(untraced(self._before))
        module.register_optimizer_step_post_hook(untraced(self._after))

    def _before(self, optimizer: object, _arguments: object, _keywords: object) -> None:
        if is_compiling():
            return
        n_steps = self._steps_of_others.get(id(optimizer), 0)
        if self._main() is None or n_steps >= MAX_IDLE_STEPS:
            self._main = weakref.ref(optimizer)
        if self._main() is optimizer:
            self._is_main_stepping = True
            self._steps_of_others.clear()
        else:
            self._steps_of_others[id(optimizer)] = n_steps + 1
        self._note(optimizer)
        self._mark(_range_name(optimizer), True)

    def _after(self, optimizer: object, _arguments: object, _keywords: object) -> None:
        if is_compiling():
            return
        self._mark(_range_name(optimizer), False)
        # A subclass that calls its parent's step() runs the hooks twice.
        if self._main() is optimizer and self._is_main_stepping:
            self._is_main_stepping = False
            self._end_step()


def _range_name(optimizer: object) -> str:
    """As in PyTorch's own snapshots."""
    return f"Optimizer.step#{type(optimizer).__name__}.step"


def when_group_changes(callback: Callable[[], None]) -> None:
    """Calls back when torch.distributed has made or destroyed its default process group."""
    module: Any = sys.modules.get("torch.distributed.distributed_c10d")
    if module is None:
        return
    update = module._update_default_pg
    tell = untraced(callback)

    @functools.wraps(update)
    def update_and_tell(*arguments: object, **keywords: object) -> object:
        result = update(*arguments, **keywords)
        tell()
        return result

    module._update_default_pg = update_and_tell


def when_data_worker(callback: Callable[[], None]) -> None:
    """Calls back if this process, started by multiprocessing, turns out to serve a DataLoader."""
    multiprocessing = sys.modules.get("multiprocessing")
    if multiprocessing is None or not getattr(multiprocessing.current_process(), "_inheriting", 0):
        return
    module: Any = importlib.import_module("torch.utils.data._utils.worker")
    loop = module._worker_loop

    @functools.wraps(loop)
    def worker_loop(*arguments: object, **keywords: object) -> object:
        callback()
        return loop(*arguments, **keywords)

    module._worker_loop = worker_loop

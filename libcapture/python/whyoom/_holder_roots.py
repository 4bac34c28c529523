"""Where a search starts: each thread's frames, each module's globals, and exceptions."""

from __future__ import annotations

import functools
import sys
from collections.abc import Iterable, Iterator, Sequence
from importlib.machinery import SourceFileLoader
from types import CodeType, FrameType, ModuleType, TracebackType
from typing import Any, NamedTuple

from ._cells import find_shell
from ._holder_ipython import Kept
from ._source import LIBRARY_FOLDERS, OWN_FOLDER

# Paths from a lower rank are preferred, however long.
USERS = 0
LIBRARY_FRAME = 1
LIBRARY_GLOBAL = 2

# From a frame in one of these inwards, a thread is in a model's pass or in an optimizer's step.
STEP_FILES = ("/torch/nn/modules/module.py", "/torch/_tensor.py", "/torch/optim/optimizer.py")
AUTOGRAD_FOLDER = "/torch/autograd/"

TRACEBACK_OF = vars(BaseException)["__traceback__"].__get__
CONTEXT_OF = vars(BaseException)["__context__"].__get__
_GLOBALS_OF = vars(ModuleType)["__dict__"].__get__

# Each frame with its line, the outermost first.
Stack = list[tuple[FrameType, int]]


class Root(NamedTuple):
    """The library reads the first four."""

    thing: Any
    n_locals: int  # -1 unless it is a frame
    rank: int
    is_in_step: bool
    scope: str
    name: str = ""  # of the function or the module
    file: str = ""
    line: int = 0


def list_locals(code: CodeType) -> tuple[str, ...]:
    """In the frame's order. Before Python 3.11, an argument that is a cell has two places."""
    cells = code.co_cellvars
    if sys.version_info >= (3, 11):
        cells = tuple(name for name in cells if name not in code.co_varnames)
    return code.co_varnames + cells + code.co_freevars


@functools.lru_cache(maxsize=16384)
def is_users(file: str) -> bool:
    if file.startswith(("<frozen ", OWN_FOLDER)):
        return False
    return file != "" and not any(folder in file for folder in LIBRARY_FOLDERS)


def _text_in(names: dict[str, Any], key: str) -> str:
    text = dict.get(names, key)
    return text if type(text) is str else ""


def _describe_globals(names: dict[str, Any]) -> Root:
    name, file = _text_in(names, "__name__"), _text_in(names, "__file__")
    # Python takes a script's __file__ away when the script ends.
    if not file and type(loader := dict.get(names, "__loader__")) is SourceFileLoader:
        file = _text_in(vars(loader), "path")
    rank = USERS if name == "__main__" or is_users(file) else LIBRARY_GLOBAL
    return Root(names, -1, rank, False, "global", name, file)


def _is_librarys(names: dict[str, Any]) -> bool:
    file = dict.get(names, "__file__")
    return type(file) is str and not is_users(file) and _text_in(names, "__name__") != "__main__"


def _walk_outwards(frame: FrameType | None) -> Iterator[tuple[FrameType, int]]:
    while frame is not None:
        yield frame, frame.f_lineno or 0
        frame = frame.f_back


def _list_tracebacks(error: BaseException) -> Iterator[TracebackType]:
    trace = TRACEBACK_OF(error)
    while trace is not None:
        yield trace
        trace = trace.tb_next


def _list_handled() -> list[Any]:
    """Before Python 3.10, only this thread's. Before 3.12, each is in a triple."""
    current = getattr(sys, "_current_exceptions", lambda: {0: sys.exc_info()})()
    return [each[1] if type(each) is tuple else each for each in current.values()]


class Roots:
    """The frames in the tracebacks of `fatal`, which end the job, count as still running."""

    def __init__(self, fatal: Sequence[BaseException]) -> None:
        self.all: list[tuple[Any, ...]] = []
        self._by_id: dict[int, Root] = {}
        self.ignored: list[Any] = [*fatal]
        self.n_backward_passes = 0
        self.users_modules: dict[str, str] = {}
        self.depths: dict[int, int] = {}  # by a frame's id, from 1 for the outermost
        self.ipython = None if (shell := find_shell()) is None else Kept(shell)

        stacks = []
        for error in fatal:
            traces = list(_list_tracebacks(error))
            self.ignored += traces
            stacks.append(self._sift((each.tb_frame, each.tb_lineno or 0) for each in traces))
        running = [self._sift(_walk_outwards(top))[::-1] for top in sys._current_frames().values()]
        self.n_backward_passes = sum(map(_is_in_backward, running))

        handled = [*_list_handled(), *(CONTEXT_OF(error) for error in fatal)]
        self.handled = {id(error): error for error in handled if error is not None}
        for error in self.handled.values():
            self._add(Root({"": error}, -1, USERS, False, "handled"))
        self._add_globals(stacks + running)
        for stack in stacks + running:
            self._add_frames(stack)
        if self.ipython is not None:
            self.ignored += self.ipython.ignored
            self._add(Root(self.ipython.results, -1, LIBRARY_GLOBAL, False, "global"))

    def _sift(self, frames: Iterable[tuple[FrameType, int]]) -> Stack:
        """Sets Whyoom's frames aside. One in its own locals would keep all its callers' alive."""
        stack = []
        for frame, line in frames:
            if frame.f_code.co_filename.startswith(OWN_FOLDER):
                self.ignored.append(frame)
            else:
                stack.append((frame, line))
        return stack

    def _add(self, root: Root) -> None:
        if self._by_id.setdefault(id(root.thing), root) is root:
            self.all.append(root)

    def find(self, thing: Any) -> Root | None:
        """Of a path's first object. Libraries' modules are too many to describe beforehand."""
        root = self._by_id.get(id(thing))
        is_globals = type(thing) is dict and "__spec__" in thing
        return _describe_globals(thing) if root is None and is_globals else root

    def _add_globals(self, stacks: list[Stack]) -> None:
        """Those of running code come first. Under runpy, they are no module's."""
        tables = [frame.f_globals for stack in stacks for frame, _ in stack]
        modules = list(sys.modules.values())
        tables += (_GLOBALS_OF(each) for each in modules if issubclass(type(each), ModuleType))
        if (ipython := self.ipython) is not None:
            tables = [each for each in tables if each is not ipython.all_names]
            tables.insert(0, ipython.users_names)
        for names in tables:
            if _is_librarys(names):
                self.all.append((names, -1, LIBRARY_GLOBAL, False))
            else:
                root = _describe_globals(names)
                self._add(root)
                if root.rank == USERS:
                    self.users_modules.setdefault(root.name, root.file)

    def _add_frames(self, stack: Stack) -> None:
        is_in_step = False
        for depth, (frame, line) in enumerate(stack, start=1):
            self.depths[id(frame)] = depth
            code = frame.f_code
            file = code.co_filename
            is_in_step = is_in_step or file.endswith(STEP_FILES) or AUTOGRAD_FOLDER in file
            rank = USERS if is_users(file) else LIBRARY_FRAME
            n_locals = len(list_locals(code))
            self._add(Root(frame, n_locals, rank, is_in_step, "local", code.co_name, file, line))

    def clear(self) -> None:
        """They hold this thread's own frames, which hold them."""
        self.all.clear()
        self._by_id.clear()
        self.ignored.clear()
        self.handled.clear()
        self.ipython = None


def _is_in_backward(stack: Stack) -> bool:
    return any(
        frame.f_code.co_name in ("backward", "grad") and AUTOGRAD_FOLDER in frame.f_code.co_filename
        for frame, _ in stack
    )

"""Notes which file holds which of IPython's cells, so that frames can read "cell 7, line 3"."""

from __future__ import annotations

import linecache
import sys
import time
from typing import Any, NamedTuple

from . import _library

# %time and %%time compile all their code under these names.
TIMED_FILES = ("<timed exec>", "<timed eval>")
# Code of this name counts as generated, so the cell's own line is blamed.
TIMED_LINE_FILE = "<%time>"


class _Cell(NamedTuple):
    number: int
    n_lines_above: int = 0
    time_us: int = 0


def find_shell() -> Any:
    """The running IPython, or None."""
    return getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()


def list_magics(source: str) -> list[str]:
    """The cell magics that a cell begins with, outermost first, as in "%%time"."""
    magics = []
    for line in source.strip().splitlines():
        if not line.startswith("%%"):
            break
        magics.append(line.split()[0])
    return magics


class _Cells:
    def __init__(self, compiler: Any) -> None:
        # For the cells that have run already. IPython has this from version 8 on.
        numbers = sorted(getattr(compiler, "_filename_map", {}).items(), key=lambda item: item[1])
        self.by_file = {file: _Cell(number) for file, number in numbers}
        self.unrecorded: dict[str, _Cell] = {}
        self._announced: tuple[str, bool] | None = None
        self._running = _Cell(0)
        self._running_source = ""

    def announce(self, info: Any) -> None:
        """IPython compiles this code next. What a front end runs silently is not announced."""
        self._announced = info.raw_cell.strip(), info.store_history

    def note_compiled(self, file: str, number: int) -> None:
        source, is_numbered = self._announced or ("", False)
        self._announced = None
        if is_numbered:
            self._running = _Cell(number, time_us=time.monotonic_ns() // 1000)
            self._running_source = source
            self._add(file, self._running)
        elif source and list_magics(self._running_source) and self._running_source.endswith(source):
            self._add_body(file, source)

    def name_timed_code(self) -> str:
        magics = list_magics(self._running_source)
        if "%%time" not in magics:
            return TIMED_LINE_FILE
        body = self._running_source.split("\n", magics.index("%%time") + 1)[-1].strip()
        file = f"<timed cell {self._running.number}>"
        linecache.cache[file] = (len(body), None, body.splitlines(keepends=True), file)
        self._add_body(file, body)
        return file

    def _add_body(self, file: str, body: str) -> None:
        """A magic such as %%capture runs the rest of its cell as code of its own."""
        n_lines_above = self._running_source.count("\n") - body.count("\n")
        self._add(file, self._running._replace(n_lines_above=n_lines_above))

    def _add(self, file: str, cell: _Cell) -> None:
        """A kernel gives equal cells one file, which goes by the number that was shown last."""
        for cells in (self.by_file, self.unrecorded):
            cells.pop(file, None)
            cells[file] = cell
        self.record()

    def record(self) -> None:
        add = _library.load().whyoom_private_add_cell
        for file, cell in list(self.unrecorded.items()):
            if not add(_library.encode(file), *cell):
                return
            self.unrecorded.pop(file, None)


def _listen(compiler: Any, cells: _Cells) -> None:
    """No event of IPython's tells a cell's file, but its compiler makes up the name."""
    base: Any = type(compiler)

    def cache(self: Any, code: str, number: int = 0, *arguments: Any, **keywords: Any) -> str:
        file: str = base.cache(self, code, number, *arguments, **keywords)
        cells.note_compiled(file, number)
        return file

    def call(self: Any, source: Any, filename: str, *arguments: Any, **keywords: Any) -> Any:
        __tracebackhide__ = True
        name = cells.name_timed_code() if filename in TIMED_FILES else filename
        return base.__call__(self, source, name, *arguments, **keywords)

    compiler.__class__ = type(base.__name__, (base,), {"cache": cache, "__call__": call})


_cells: _Cells | None = None


def watch() -> None:
    """For good, if this process runs IPython."""
    global _cells
    if _cells is None and (shell := find_shell()) is not None:
        _library.load()  # so that a failure is raised here, and not in every cell
        _cells = _Cells(shell.compile)
        shell.events.register("pre_run_cell", _cells.announce)
        _listen(shell.compile, _cells)


def record_all() -> None:
    """For a new recording."""
    watch()
    if _cells is not None:
        _cells.unrecorded = dict(_cells.by_file)
        _cells.record()


def record_rest() -> None:
    """A recording that makes its file at the first allocation has had no room for them before."""
    if _cells is not None:
        _cells.record()


def locate(file: str, line: int) -> tuple[str, int]:
    """The place as the command gives it, where a cell's file is "<cell 7>"."""
    cell = _cells.by_file.get(file) if _cells is not None else None
    return (file, line) if cell is None else (f"<cell {cell.number}>", line + cell.n_lines_above)

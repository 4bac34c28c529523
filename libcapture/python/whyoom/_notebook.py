"""The IPython extension: `%load_ext whyoom`, `%whyoom` and `%%whyoom`."""

from __future__ import annotations

import atexit
import contextlib
import shutil
import sys
from pathlib import Path
from typing import Any

from . import (
    _cells,
    _census,
    _holder_ipython,
    _holder_watch,
    _holders,
    _notebook_answers,
    _notebook_view,
    _recording,
)
from ._command import MISSING, find_command
from ._notebook_folder import Folder

# Less than a job's, since the temporary folder may be in memory and each answer reads it all.
MAX_SIZE = 256 << 20
CELL_MAGIC = "%%whyoom"
USAGE = "write %%whyoom alone on a cell's first line, or run %whyoom, %whyoom free or %whyoom save"


def _drop_magic(lines: list[str]) -> list[str]:
    """A magic's function would have to run the cell itself. This way IPython does, so the cell
    keeps its traceback, line numbers, result and `await`."""
    if not lines or lines[0].strip() != CELL_MAGIC:
        return lines
    has_other_magic = "".join(lines[1:]).lstrip().startswith("%%")
    return lines[1:] if has_other_magic else [f"# {lines[0]}", *lines[1:]]


# IPython then leaves it out when it asks whether the input so far is complete.
vars(_drop_magic)["has_side_effects"] = True


def _is_measured(info: Any) -> bool:
    return CELL_MAGIC in _cells.list_magics(info.raw_cell)


def _complain(message: str) -> None:
    print(f"whyoom: {message}", file=sys.stderr)


def _make_usage_error(message: str) -> Exception:
    """IPython shows it without a traceback."""
    error: Exception = sys.modules["IPython.core.error"].UsageError(message)
    return error


class _Extension:
    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._folder: Folder | None = None

    def load(self) -> None:
        _cells.watch()
        self._ensure_recording()
        self._shell.events.register("pre_run_cell", self._before_cell)
        self._shell.events.register("post_run_cell", self._after_cell)
        self._shell.input_transformers_cleanup.append(_drop_magic)
        self._shell.register_magic_function(self.magic, "line_cell", "whyoom")
        # After the recorder's own, so that it runs first and spares the last search.
        atexit.register(self._remove_recording)
        self._tell_state()
        self._tell_of_last_error()

    def unload(self) -> None:
        self._shell.events.unregister("pre_run_cell", self._before_cell)
        self._shell.events.unregister("post_run_cell", self._after_cell)
        self._shell.input_transformers_cleanup.remove(_drop_magic)
        for magics in self._shell.magics_manager.magics.values():
            magics.pop("whyoom", None)
        atexit.unregister(self._remove_recording)
        self._remove_recording()

    # The recording

    def _ensure_recording(self) -> None:
        if _recording.is_active():
            return
        try:
            self._folder = self._folder or Folder()
            _recording.begin_temporary(self._folder.path, MAX_SIZE)
        except OSError as error:
            _complain(f"the kernel is not recorded: {error}")

    def _remove_recording(self) -> None:
        _recording.discard_temporary()
        if self._folder is not None:
            self._folder.remove()
            self._folder = None

    def _tell_state(self) -> None:
        path = _recording.current_path()
        if not _recording.is_active():
            print("Whyoom is not recording this kernel. %reload_ext whyoom starts it again.")
        elif _recording.is_temporary():
            print(f"Whyoom is recording this kernel in {path}")
            print("The file is deleted when the kernel ends; %whyoom save keeps it.")
        else:
            print(f"Whyoom uses the recording that is running, in {path or 'its own folder'}")
        if find_command() is None:
            _complain(f"an OOM will show its holders, but no explanation. {MISSING}")

    def _tell_of_last_error(self) -> None:
        """The extension is often loaded just after an OOM."""
        if not hasattr(sys, "last_traceback"):
            return
        held = _notebook_answers.measure_traceback(_holders.find_unrecorded(None))
        if held > 0:
            print(f"The last error holds {_holders.format_size(held)}; %whyoom free lets go of it.")

    # Cells

    def _before_cell(self, info: Any) -> None:
        _holder_watch.forget_ooms()
        _census.allow_descriptions()
        if _is_measured(info):
            self._ensure_recording()

    def _after_cell(self, result: Any) -> None:
        """`result` is None for a cell that was cancelled while it awaited something."""
        try:
            _cells.record_rest()
            _census.take_source()
            if result is not None and result.error_before_exec is None:
                self._answer(result)
        except KeyboardInterrupt:
            _complain("interrupted.")
        except Exception as error:
            _complain(f"there is no answer for this cell: {error!r}")

    def _answer(self, result: Any) -> None:
        if result.error_in_exec is not None:
            for answer in _notebook_answers.explain(result.error_in_exec, result.info.raw_cell):
                _notebook_view.show(self._shell, answer)
        if _is_measured(result.info):
            for answer in _notebook_answers.measure():
                _notebook_view.show(self._shell, answer)

    # Magics

    def magic(self, line: str, cell: str | None = None) -> None:
        """Look into this kernel's GPU memory.

        %%whyoom             Show this cell's peak, and what it leaves behind.
        %whyoom              Say where the recording is.
        %whyoom free         Let go of the results (Out, _) and the last error that IPython keeps.
        %whyoom save [PATH]  Move the recording to a file or folder, and begin a new one.
        """
        action, _, argument = line.strip().partition(" ")
        if cell is not None and not action:
            self._shell.run_cell(f"{CELL_MAGIC}\n{cell}")
        elif cell is None and not action:
            self._tell_state()
        elif cell is None and (action, argument) == ("free", ""):
            self._free()
        elif cell is None and action == "save":
            self._save(Path(argument.strip().strip("\"'")).expanduser())
        else:
            raise _make_usage_error(USAGE)

    def _free(self) -> None:
        before = _holders.measure_all()
        _holder_ipython.let_go(self._shell)
        freed = _holders.format_size(max(before - _holders.measure_all(), 0))
        # What the failed run has left in the cache would fragment the next.
        if "torch" in sys.modules and sys.modules["torch"].cuda.is_initialized():
            sys.modules["torch"].cuda.empty_cache()
        print(f"Let go of IPython's results and its last error, which freed {freed}.")

    def _save(self, target: Path) -> None:
        path = _recording.current_path()
        if path is None or not _recording.is_temporary():
            raise _make_usage_error("there is no temporary recording to save; see %whyoom")
        target = target / path.name if target.is_dir() else target
        try:
            target.touch(exist_ok=False)
        except OSError as error:
            raise _make_usage_error(f"cannot save to {target}: {error.strerror}") from None
        _recording.stop()
        try:
            shutil.move(path, target)
        except OSError as error:
            with contextlib.suppress(OSError):
                target.unlink()
            raise _make_usage_error(f"cannot move {path} to {target}: {error.strerror}") from None
        finally:
            self._ensure_recording()
        print(f"Saved {target}. A new recording has begun.")


_extension: _Extension | None = None


def load_ipython_extension(shell: Any) -> None:
    """For `%load_ext whyoom`."""
    global _extension
    if _extension is None:
        extension = _Extension(shell)
        extension.load()
        _extension = extension


def unload_ipython_extension(_shell: Any) -> None:
    """For `%unload_ext whyoom`, which deletes the recording if the extension began it."""
    global _extension
    if _extension is not None:
        _extension.unload()
        _extension = None

"""`python -m whyoom run`, which works where the `whyoom` command is not installed.

The library's wc-runner.h runs the job, as it does for that command. This only words the result.
"""

from __future__ import annotations

import ctypes
import os
import shlex
import signal
import subprocess
from ctypes import POINTER, byref, c_bool, c_char, c_char_p, c_int, c_long, c_size_t, c_uint64

from ._command import MISSING, find_command
from ._library import MAX_PATH_LENGTH, PATH, say
from ._options import Options

# WcRunOutcome
NO_TEMPORARY_FILE = 1
NOT_STARTED = 2

MAX_STEP = (1 << 64) - 1


class _RunOptions(ctypes.Structure):
    _fields_ = (
        ("package", c_char_p),
        ("folder", c_char_p),
        ("max_size", c_uint64),
        ("start_step", c_uint64),
        ("stop_step", c_uint64),
        ("exits_at_stop", c_bool),
        ("cpu", c_bool),
        ("operators", c_bool),
        ("without_source", c_bool),
        ("without_holders", c_bool),
        ("on_recording", ctypes.c_void_p),
    )


class _RunFile(ctypes.Structure):
    _fields_ = (
        ("path", c_char * MAX_PATH_LENGTH),
        ("spool", c_char * MAX_PATH_LENGTH),
        ("rank", c_long),
        ("is_dump", c_bool),
        ("has_oom", c_bool),
        ("died_of_oom", c_bool),
    )


class _Run(ctypes.Structure):
    _fields_ = (
        ("outcome", c_int),
        ("error", c_int),
        ("status", c_int),
        ("files", POINTER(_RunFile)),
        ("n_files", c_size_t),
        ("oom_file", POINTER(_RunFile)),
        ("has_recovered", c_bool),
    )


def _explain(path: str) -> None:
    command = find_command()
    if command is None:
        say(f"the job ran out of memory; `whyoom explain {shlex.quote(path)}` says why")
        say(MISSING)
    else:
        subprocess.run([command, "explain", path], stdout=2, check=False)


def _report(result: _Run) -> None:
    oom_path = os.fsdecode(result.oom_file.contents.path) if result.oom_file else ""
    if oom_path and not result.has_recovered:
        _explain(oom_path)
    for file in result.files[: result.n_files]:
        verb = "dumped" if file.is_dump else "recorded"
        remark = ", which ran out of memory" if file.has_oom and not result.has_recovered else ""
        say(f"{verb} {os.fsdecode(file.path)}{remark}")
    if result.has_recovered:
        say(
            "the job caught every out-of-memory error and finished normally. "
            f"For details: whyoom explain {shlex.quote(oom_path)}"
        )
    elif oom_path and not result.oom_file.contents.is_dump and result.n_files > 1:
        folder = shlex.quote(os.path.dirname(oom_path))
        say(f"the cause may lie in another rank. To compare them: whyoom explain {folder}")
    if result.n_files == 0:
        say(
            "there is no recording. Unless a reason is given above, the job allocated no "
            "PyTorch tensor, or its Python ran with -E, -I or -S."
        )


def _convert(options: Options) -> _RunOptions:
    return _RunOptions(
        package=os.fsencode(os.path.dirname(PATH)),
        folder=os.fsencode(options.folder),
        max_size=options.max_size,
        start_step=options.start_step,
        stop_step=min(options.stop_step or 0, MAX_STEP),
        cpu=bool(options.cpu),
        operators=options.operators,
        without_source=not options.source,
        without_holders=not options.holders,
    )


def run(command: list[str], options: Options) -> int:
    try:
        # Not _library.load(), whose calls keep the GIL.
        library = ctypes.CDLL(PATH)
    except OSError as error:
        say(f"cannot load the capture library: {error}")
        return 1

    # Python ignores it, which the job would inherit.
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    words = (c_char_p * (len(command) + 1))(*map(os.fsencode, command), None)
    result = _Run()
    library.wc_run(byref(result), words, byref(_convert(options)))
    if result.outcome == NO_TEMPORARY_FILE:
        reason = os.strerror(result.error)
        say(f"cannot make a temporary file: {reason}. Set TMPDIR to a folder that can be written.")
    elif result.outcome == NOT_STARTED:
        say(f"{command[0]}: {os.strerror(result.error)}")
    else:
        _report(result)
    return int(library.wc_run_end(byref(result)))

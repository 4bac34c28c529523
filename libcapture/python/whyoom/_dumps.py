"""Writes PyTorch's own history as a folder with a snapshot and a plot."""

from __future__ import annotations

import contextlib
import itertools
import logging
import os
import pickle
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from ._rank import find_rank
from ._torch_hooks import is_starting

EXPORT_TIMEOUT_SECONDS = 120
SNAPSHOT_NAME = "snapshot.pickle"

log = logging.getLogger("whyoom")


def log_beside_start(level: int, message: str) -> None:
    """For what may run while CUDA starts. A handler may then be held by a thread waiting for it."""
    if not is_starting(sys.modules["torch"].cuda):
        log.log(level, message)
        return
    with contextlib.suppress(RuntimeError):
        threading.Thread(target=log.log, args=(level, message)).start()


@contextlib.contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is complete."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def write_snapshot(snapshot: dict[str, Any], path: Path) -> None:
    with _replacing(path) as file:
        pickle.dump(snapshot, file)


def _make_new_folder(parent: Path, name: str) -> Path:
    parent.mkdir(parents=True, exist_ok=True)
    folder = parent / name
    numbers = itertools.count(2)
    while True:
        try:
            folder.mkdir()
        except FileExistsError:
            folder = parent / f"{name}_{next(numbers)}"
        else:
            return folder


def _export_report(snapshot_path: Path, plot_path: Path) -> bool:
    """Whether the `whyoom` command wrote its report."""
    command = shutil.which("whyoom")
    if command is None:
        return False
    try:
        subprocess.run(
            [command, "export", snapshot_path, "-o", plot_path],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=EXPORT_TIMEOUT_SECONDS,
            check=True,
        )
    except subprocess.CalledProcessError as error:
        reason = error.stderr.decode(errors="replace").strip() or str(error)
    except (OSError, subprocess.TimeoutExpired) as error:
        reason = str(error)
    else:
        return True
    log.warning("whyoom: using PyTorch's plot, since `whyoom export` failed: %s", reason)
    return False


def _write_plot(snapshot: dict[str, Any], snapshot_path: Path) -> None:
    plot_path = snapshot_path.with_name("trace_plot.html")
    if not _export_report(snapshot_path, plot_path):
        from torch.cuda._memory_viz import trace_plot

        with _replacing(plot_path) as file:
            file.write(trace_plot(snapshot).encode())


def _write_folder(parent: Path, label: str, plots: bool) -> Path:
    import torch

    if not torch.cuda.is_initialized():
        raise RuntimeError("PyTorch keeps a history of CUDA memory only, and this job used none")
    snapshot = torch.cuda.memory._snapshot()
    folder = _make_new_folder(parent, f"{label}_rank{find_rank()}")
    snapshot_path = folder / SNAPSHOT_NAME
    try:
        write_snapshot(snapshot, snapshot_path)
    except BaseException:
        with contextlib.suppress(OSError):
            folder.rmdir()
        raise

    try:
        if plots:
            _write_plot(snapshot, snapshot_path)
    except Exception as error:
        log.error("whyoom: could not plot %s: %s", snapshot_path, error)
    return folder


def dump(parent: Path, label: str, is_routine: bool = False) -> Path | None:
    """Write and return `parent/LABEL_rankR/`. A failure is logged, since the job matters more.

    A routine dump has no plot and is not announced.
    """
    try:
        folder = _write_folder(parent, label, plots=not is_routine)
    except Exception as error:
        log.error("whyoom: could not write the %s snapshot in %s: %s", label, parent, error)
        return None
    if not is_routine:
        # Python shows warnings even where logging is not set up.
        log.warning("whyoom: wrote a memory snapshot to %s", folder)
    return folder

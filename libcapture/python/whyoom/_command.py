"""Finds the `whyoom` command, which reads what this package records."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

# setup.py leaves this when it cannot build the command.
OBSTACLE_FILE = Path(__file__).with_name("_build_obstacle.txt")

# What holds this package, at some depth, in a prefix such as /usr or a virtual environment.
LIBRARY_FOLDERS = ("lib", "lib64", "libexec")


def _word_missing() -> str:
    obstacle = f" ({OBSTACLE_FILE.read_text(encoding='utf-8')})" if OBSTACLE_FILE.exists() else ""
    return (
        f"The whyoom command is not installed{obstacle}: install the wheel that `./dev wheel` "
        "builds, or install pkg-config and the development files of GLib 2.74, json-glib, "
        "libarchive, Pango and cairo, and repeat `pip install` with `--force-reinstall "
        "--no-cache-dir`."
    )


MISSING: str = _word_missing()


def _own_commands() -> list[Path]:
    """Where the command is if it was built or installed together with this package."""
    folder = Path(__file__).resolve().parent.parent
    if folder.match("libcapture/python"):
        return [folder.parent.parent / "app" / "cli" / "whyoom"]
    prefixes = [parent.parent for parent in folder.parents if parent.name in LIBRARY_FOLDERS]
    # `pip install --target` makes the package's own folder the prefix.
    return [prefix / "bin" / "whyoom" for prefix in [folder, *prefixes[:1]]]


def find_command() -> str | None:
    """The path of the command that came with this package, or else of the one on PATH."""
    for path in _own_commands():
        if os.path.isfile(path) and os.access(path, os.X_OK):
            return str(path)
    return shutil.which("whyoom")

"""Has the `whyoom` command read a recording."""

from __future__ import annotations

import os
import subprocess

from ._command import MISSING, find_command

MAX_SECONDS = 120


class CommandError(RuntimeError):
    """The message is a sentence for the user."""


def ask(*arguments: str | os.PathLike[str]) -> str:
    """Returns what the command prints."""
    command = find_command()
    if command is None:
        raise CommandError(MISSING)
    try:
        done = subprocess.run(
            [command, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=MAX_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise CommandError(f"{command} gave no answer within {MAX_SECONDS} seconds.") from None
    except OSError as error:
        raise CommandError(f"{command} could not be run: {error.strerror}.") from None
    if done.returncode != 0:
        raise CommandError(f"{command} failed with status {done.returncode}: {done.stderr.strip()}")
    return done.stdout

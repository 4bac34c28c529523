"""Runs a job with recording switched on, for where the `whyoom` command is not installed."""

from __future__ import annotations

import contextlib
import fcntl
import os
import resource
import shutil
import signal
import struct
import subprocess
import tempfile
from pathlib import Path

from ._library import say
from ._options import Options
from ._witness import PASSED_ON, Witness, die_with_parent

SENT_BY_KERNEL = 0x80  # SI_KERNEL
COMMAND_NOT_RUNNABLE = 126
COMMAND_NOT_FOUND = 127

# In a recording's header.
OOM_COUNT = struct.Struct("<112xQ")


def _environment(options: Options, listing: str) -> dict[str, str]:
    folders = [str(Path(__file__).absolute().with_name("_boot")), os.environ.get("PYTHONPATH")]
    return {
        **os.environ,
        **options.to_environment(),
        "WHYOOM_RUN_LIST": listing,
        "PYTHONPATH": os.pathsep.join(folder for folder in folders if folder),
    }


def _has_reached(job: int, received: signal.struct_siginfo, witness: Witness) -> bool:
    if witness.is_there():
        is_for_group = witness.confirms(received.si_signo)
    else:
        # Only a signal from the terminal is then known to be.
        is_for_group = received.si_code == SENT_BY_KERNEL
    return is_for_group and os.getpgid(job) == os.getpgrp()


def _wait_passing_on_signals(job: subprocess.Popen[bytes], witness: Witness) -> int:
    while job.poll() is None:
        received = signal.sigwaitinfo({*PASSED_ON, signal.SIGCHLD})
        if received.si_signo == signal.SIGCHLD:
            witness.check()
        elif not _has_reached(job.pid, received, witness):
            job.send_signal(received.si_signo)
    return job.returncode


def _run_job(command: list[str], environment: dict[str, str]) -> int:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {*PASSED_ON, signal.SIGCHLD})

    def prepare() -> None:
        die_with_parent()
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    job = subprocess.Popen(command, env=environment, close_fds=False, preexec_fn=prepare)
    # After the job, or it might vouch for a signal that the job was not there to get.
    with contextlib.closing(Witness()) as witness:
        return _wait_passing_on_signals(job, witness)


def _count_ooms(path: str) -> int:
    with contextlib.suppress(OSError, struct.error), open(path, "rb") as file:
        return int(OOM_COUNT.unpack(file.read(OOM_COUNT.size))[0])
    return 0


def _rescue(spool: str, path: str) -> None:
    """A job that was killed has left its newest events on the local disk."""
    with contextlib.suppress(OSError), open(spool, "rb") as file:
        fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        shutil.copy(spool, f"{path}.part")
        os.replace(f"{path}.part", path)
        os.unlink(spool)


def _explain(path: str) -> None:
    command = shutil.which("whyoom")
    if command is None:
        say(f"the job ran out of memory; `whyoom explain {path}` says why")
    else:
        subprocess.run([command, "explain", path], stdout=2, check=False)


def _report(listing: bytes) -> None:
    names = [os.fsdecode(name) for name in listing.split(b"\0")]
    paths = []
    for path, spool in zip(names[0::2], names[1::2]):
        if spool:
            _rescue(spool, path)
        if os.path.exists(path):
            paths.append(path)

    failed = [path for path in paths if _count_ooms(path) > 0]
    if failed:
        _explain(failed[0])
    for path in paths:
        say(f"recorded {path}")
    if not paths:
        say("there is no recording")


def _die_of(number: int) -> None:
    """So that the caller sees the job's own end."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with contextlib.suppress(OSError):
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {number})
    signal.raise_signal(number)


def run(command: list[str], options: Options) -> int:
    with tempfile.NamedTemporaryFile(prefix="whyoom-run-") as listing:
        try:
            status = _run_job(command, _environment(options, listing.name))
        except OSError as error:
            say(f"{command[0]}: {error.strerror}")
            is_missing = isinstance(error, FileNotFoundError)
            return COMMAND_NOT_FOUND if is_missing else COMMAND_NOT_RUNNABLE
        _report(listing.read())
    if status < 0:
        _die_of(-status)
    return status if status >= 0 else 128 - status

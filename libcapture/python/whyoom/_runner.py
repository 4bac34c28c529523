"""Runs a job with recording switched on, for where the `whyoom` command is not installed."""

from __future__ import annotations

import contextlib
import fcntl
import os
import re
import resource
import shlex
import shutil
import signal
import struct
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from ._ending import TRACED_OOM, UNTRACED_OOM
from ._library import say
from ._options import Options
from ._witness import PASSED_ON, Witness, die_with_parent

SENT_BY_KERNEL = 0x80  # SI_KERNEL
COMMAND_NOT_RUNNABLE = 126
COMMAND_NOT_FOUND = 127

# From wc-format.h: the header's magic, pid, n_ooms and ending.exception.
HEADER = struct.Struct("<8s16xQ80xQ4108xI")
MAGIC = b"\x89WHYOOM\n"
EXIT_OFFSET = 4224
EXIT_STATUS = 1 << 8
EXIT_SIGNAL = 1 << 9


@dataclass
class Output:
    """A file that the job has left."""

    path: str
    spool: str = ""
    rank: str = ""  # as in "rank3", if the job learnt it after naming the file
    is_dump: bool = False
    has_oom: bool = False
    died_of_oom: bool = False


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


def _wait_passing_on_signals(job: subprocess.Popen[bytes], witness: Witness) -> None:
    while job.poll() is None:
        received = signal.sigwaitinfo({*PASSED_ON, signal.SIGCHLD})
        if received.si_signo == signal.SIGCHLD:
            witness.check()
        elif not _has_reached(job.pid, received, witness):
            job.send_signal(received.si_signo)


def _run_job(command: list[str], environment: dict[str, str]) -> subprocess.Popen[bytes]:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {*PASSED_ON, signal.SIGCHLD})

    def prepare() -> None:
        die_with_parent()
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    job = subprocess.Popen(command, env=environment, close_fds=False, preexec_fn=prepare)
    # After the job, or it might vouch for a signal that the job was not there to get.
    with contextlib.closing(Witness()) as witness:
        _wait_passing_on_signals(job, witness)
    return job


def _read_listing(listing: bytes) -> list[Output]:
    """wc-output-path.h describes it. A dump that was written again moves to the end."""
    fields = [os.fsdecode(field) for field in listing.split(b"\0")]
    outputs: dict[str, Output] = {}
    for first, second in zip(fields[0::2], fields[1::2]):
        if first.startswith("/"):
            outputs[first] = Output(first, spool=second)
        elif first in ("oom", "end"):
            outputs.pop(second, None)
            outputs[second] = Output(second, is_dump=True, has_oom=first == "oom")
        elif first.startswith("rank") and second in outputs:
            outputs[second].rank = first
    return list(outputs.values())


def _rescue(spool: str, path: str) -> None:
    """A job that was killed has left its newest events on the local disk."""
    with contextlib.suppress(OSError), open(spool, "rb") as file:
        fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        shutil.copy(spool, f"{path}.part")
        os.replace(f"{path}.part", path)
        os.unlink(spool)


def _name_by_rank(output: Output) -> None:
    folder, name = os.path.split(output.path)
    path = os.path.join(folder, re.sub(r"^rank\d+", output.rank, name))
    if not os.path.lexists(path):
        with contextlib.suppress(OSError):
            os.rename(output.path, path)
            output.path = path


def _settle_header(output: Output, job: subprocess.Popen[bytes]) -> None:
    """Reads how the process ended, and adds what only the job's parent knows."""
    status = job.returncode
    outcome = EXIT_STATUS | status if status >= 0 else EXIT_SIGNAL | -status
    with contextlib.suppress(OSError, struct.error), open(output.path, "r+b", buffering=0) as file:
        magic, pid, n_ooms, exception = HEADER.unpack(file.read(HEADER.size))
        if magic != MAGIC:
            return
        output.died_of_oom = exception in (TRACED_OOM, UNTRACED_OOM)
        output.has_oom = n_ooms > 0 or output.died_of_oom
        if pid == job.pid:
            os.pwrite(file.fileno(), struct.pack("<I", outcome), EXIT_OFFSET)


def _collect(listing: bytes, job: subprocess.Popen[bytes]) -> list[Output]:
    outputs = _read_listing(listing)
    for output in outputs:
        if output.spool:
            _rescue(output.spool, output.path)
        if os.path.exists(output.spool):
            output.path = output.spool
        elif output.rank:
            _name_by_rank(output)
        if not output.is_dump:
            _settle_header(output, job)
    return [output for output in outputs if os.path.exists(output.path)]


def _choose(outputs: list[Output]) -> Output | None:
    """A dump cannot tell whether its OOM was caught, but the one that ends a job comes last."""
    fatal = [output for output in outputs if output.died_of_oom]
    dumps = [output for output in reversed(outputs) if output.is_dump and output.has_oom]
    caught = [output for output in outputs if output.has_oom]
    return next(iter(fatal + dumps + caught), None)


def _explain(path: str) -> None:
    command = shutil.which("whyoom")
    if command is None:
        say(f"the job ran out of memory; `whyoom explain {shlex.quote(path)}` says why")
    else:
        subprocess.run([command, "explain", path], stdout=2, check=False)


def _report(outputs: list[Output], has_succeeded: bool) -> None:
    chosen = _choose(outputs)
    has_recovered = has_succeeded and chosen is not None and not chosen.died_of_oom
    if chosen is not None and not has_recovered:
        _explain(chosen.path)
    for output in outputs:
        verb = "dumped" if output.is_dump else "recorded"
        remark = ", which ran out of memory" if output.has_oom and not has_recovered else ""
        say(f"{verb} {output.path}{remark}")
    if chosen is not None and has_recovered:
        say(
            "the job caught every out-of-memory error and finished normally. "
            f"For details: whyoom explain {shlex.quote(chosen.path)}"
        )
    if not outputs:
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
            job = _run_job(command, _environment(options, listing.name))
        except OSError as error:
            say(f"{command[0]}: {error.strerror}")
            is_missing = isinstance(error, FileNotFoundError)
            return COMMAND_NOT_FOUND if is_missing else COMMAND_NOT_RUNNABLE
        _report(_collect(listing.read(), job), has_succeeded=job.returncode == 0)
    status = job.returncode
    if status < 0:
        _die_of(-status)
    return status if status >= 0 else 128 - status

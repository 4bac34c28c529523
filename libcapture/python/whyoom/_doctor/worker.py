"""Runs checks in a child process, so that a hang or a crash is a result like any other.

The child is a fork, so it keeps the interpreter's options. Its parent never imports PyTorch.
"""

from __future__ import annotations

import contextlib
import ctypes
import faulthandler
import gc
import multiprocessing
import os
import re
import resource
import signal
import struct
import sys
import tempfile
import time
import traceback
from collections.abc import Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple, NoReturn

from .. import stop
from .job import Check, Job, MismatchError, UnableError
from .reader import Recording

OK, FAIL, ERROR, SKIP = "ok", "fail", "error", "skip"
# A process that is stuck in the driver may never die.
DEATH_PATIENCE_S = 5.0
PR_SET_PDEATHSIG = 1
N_OUTPUT_LINES = 12


class Result(NamedTuple):
    name: str
    status: str
    message: str
    details: Sequence[str] = ()


def _run_check(check: Check, job: Job) -> Result:
    gc.collect()
    try:
        return Result(check.name, OK, check.run(job))
    except MismatchError as error:
        return Result(check.name, FAIL, str(error))
    except UnableError as error:
        return Result(check.name, ERROR, str(error))
    except Exception as error:
        if re.search("out of memory|ALLOC_FAILED", str(error)):
            return Result(check.name, ERROR, f"there is no room for the check: {error}")
        places = reversed(traceback.extract_tb(error.__traceback__))
        details = [f'File "{at.filename}", line {at.lineno} in {at.name}' for at in places]
        return Result(
            check.name, FAIL, f"{type(error).__name__}: {error}", details[:N_OUTPUT_LINES]
        )


def _prepare(log: Path) -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for number in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    descriptor = os.open(log, os.O_WRONLY | os.O_APPEND)
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    faulthandler.enable(descriptor, all_threads=False)
    faulthandler.register(signal.SIGUSR1, descriptor, all_threads=False, chain=True)

    # Whatever PyTorch and Whyoom leave behind goes with the folder.
    tempfile.tempdir = os.environ["TMPDIR"] = os.environ["XDG_RUNTIME_DIR"] = str(log.parent)
    os.environ.pop("WHYOOM_RUN_LIST", None)
    sys.dont_write_bytecode = True
    # A collection could free tensors between a recording and the counters that it is compared with.
    gc.disable()
    # The doctor itself may be running under `whyoom run`.
    stop()


def _serve(parent: Connection, checks: Sequence[Check], log: Path) -> NoReturn:
    try:
        _prepare(log)
        while True:
            number, has_gpu = parent.recv()
            job = Job(log, has_gpu, lambda key, value: parent.send((key, value)))
            parent.send(_run_check(checks[number], job))
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


class Worker:
    def __init__(self, checks: Sequence[Check], versions: dict[str, str | None]) -> None:
        self._checks = checks
        self._versions = versions
        self._folder = tempfile.TemporaryDirectory(prefix="whyoom-doctor-")
        self._log = Path(self._folder.name, "output")
        self._log.touch()
        self._status: int | None = None
        self._connection, theirs = multiprocessing.Pipe()
        sys.stdout.flush()
        self._pid = os.fork()
        if self._pid == 0:
            self._connection.close()
            _serve(theirs, checks, self._log)
        theirs.close()

    def run(self, check: Check, timeout: float) -> Result:
        """After any result but OK, the process is of no further use."""
        deadline = time.monotonic() + timeout
        try:
            self._connection.send((self._checks.index(check), self._versions["gpu"] is not None))
            while self._connection.poll(max(deadline - time.monotonic(), 0)):
                message = self._connection.recv()
                if isinstance(message, Result):
                    return message
                key, value = message
                self._versions[key] = value or None
        except (EOFError, ConnectionError):
            self._wait()
            return Result(check.name, FAIL, f"the job {self._describe_end()}", self._last_output())
        # It prints where it is, and dies.
        os.kill(self._pid, signal.SIGUSR1)
        self._wait()
        message = f"the job did not finish within {timeout:g} s (--timeout allows more)"
        return Result(check.name, FAIL, message, self._last_output())

    def _wait(self) -> None:
        deadline = time.monotonic() + DEATH_PATIENCE_S
        while self._status is None and time.monotonic() < deadline:
            pid, status = os.waitpid(self._pid, os.WNOHANG)
            if pid != 0:
                self._status = os.waitstatus_to_exitcode(status)
            time.sleep(0.01)

    def _describe_end(self) -> str:
        if self._status is None:
            return "stopped answering"
        if self._status >= 0:
            return f"exited with status {self._status}"
        return f"died of signal {-self._status} ({signal.strsignal(-self._status)})"

    def _last_output(self) -> list[str]:
        """If it ends in a stack, the innermost frames and what came just before them."""
        lines = self._log.read_text(errors="replace").splitlines()
        lines = [line.strip() for line in lines if line.strip()]
        for number, line in enumerate(lines):
            if line.startswith("Stack (most recent call first)"):
                return lines[max(number - 3, 0) :][:N_OUTPUT_LINES]
        return lines[-N_OUTPUT_LINES:]

    def close(self) -> None:
        if self._status is None:
            os.kill(self._pid, signal.SIGKILL)
            self._wait()
        self._connection.close()
        # A recording that was cut short leaves its spool, which is in another folder.
        for path in Path(self._folder.name).glob("*/*.whyoom"):
            with contextlib.suppress(OSError, struct.error):
                spool = Recording(path).spool()
                if spool is not None:
                    spool.unlink()
        with contextlib.suppress(OSError):
            self._folder.cleanup()

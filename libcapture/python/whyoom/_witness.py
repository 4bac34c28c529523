"""Tells a signal for the whole process group or cgroup from one for this process alone.

The first kind has reached the job already, and a second would interrupt the checkpoint that it
began. So an idle process stands beside the job, and dies of those.
"""

from __future__ import annotations

import contextlib
import ctypes
import resource
import signal
import subprocess
import time

# A cgroup's processes are signalled one after another.
PATIENCE_S = 0.1
PR_SET_PDEATHSIG = 1
PASSED_ON = {
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGTERM,
    signal.SIGUSR1,
    signal.SIGUSR2,
}


def die_with_parent() -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def _prepare() -> None:
    die_with_parent()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for number in PASSED_ON:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())


def _start() -> subprocess.Popen[bytes] | None:
    """Another program, since `pkill -f whyoom` would take a mere fork of this one too."""
    null = subprocess.DEVNULL
    command = ["sleep", "2147483647"]
    try:
        return subprocess.Popen(command, stdin=null, stdout=null, stderr=null, preexec_fn=_prepare)
    except OSError:
        return None


class Witness:
    def __init__(self) -> None:
        self._process = _start()
        self._deaths: dict[int, float] = {}

    def is_there(self) -> bool:
        return self._process is not None

    def close(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.wait()

    def check(self) -> None:
        """Replaces the process if it has died. Call it after SIGCHLD."""
        status = self._process.poll() if self._process is not None else None
        if status is not None:
            self._deaths[-status] = time.monotonic()
            self._process = _start() if status < 0 else None

    def confirms(self, number: int) -> bool:
        """Whether it got this signal too, just now. To say no takes a tenth of a second."""
        earliest = time.monotonic() - PATIENCE_S
        if self._process is not None and self._deaths.get(number, earliest) <= earliest:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(PATIENCE_S)
            self.check()
        return self._deaths.pop(number, earliest) > earliest

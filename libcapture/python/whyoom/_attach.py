"""Serves `whyoom attach` and `whyoom detach` inside the job.

_injected.py runs this outside the package, on a thread of its own. So it can wait for a lock that
the job holds, its exceptions cannot reach the job, and the job's signals and dispatch modes miss
it. wo-attach-request.c is the other end, and describes the file that the two share.

The job may have imported another release of the package. So the private names that are used here,
of `_options`, `_library` and `_recording`, must never change.
"""

from __future__ import annotations

import atexit
import contextlib
import fcntl
import importlib
import importlib.util
import io
import os
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any

LOOK_INTERVAL_SECONDS = 0.02
MAX_EXIT_DELAY_SECONDS = 10


class Request:
    def __init__(self, path: str, file: io.FileIO, fields: dict[str, str]) -> None:
        self._path = path
        self._file = file
        self.fields = fields

    def is_wanted(self) -> bool:
        """A command that gives up removes the file, and one that is killed lets go of its lock."""
        try:
            fcntl.flock(self._file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return os.fstat(self._file.fileno()).st_nlink > 0
        self.claim()
        return False

    def claim(self) -> bool:
        """Whoever removes the file decides whether the request is carried out."""
        try:
            os.unlink(self._path)
        except FileNotFoundError:
            return False
        return True

    def reply(self, kind: str, text: object = "") -> None:
        self._file.write(os.fsencode(f"{kind}={text}".replace("\0", "") + "\0"))


def _is_being_imported(name: str) -> bool:
    spec = getattr(sys.modules.get(name), "__spec__", None)
    return bool(getattr(spec, "_initializing", False))


def _is_cuda_starting() -> bool:
    lock = getattr(sys.modules["torch"].cuda, "_initialization_lock", None)
    return lock is not None and bool(lock.locked())


def _find_obstacle() -> str | None:
    if "torch" not in sys.modules or _is_being_imported("torch") or _is_being_imported("whyoom"):
        return "import"
    return "cuda" if _is_cuda_starting() else None


def _wait_until_ready(request: Request) -> bool:
    reported = None
    while request.is_wanted():
        obstacle = _find_obstacle() if request.fields["action"] == "attach" else None
        if obstacle is None:
            return True
        if obstacle != reported:
            request.reply("waiting", obstacle)
            reported = obstacle
        time.sleep(LOOK_INTERVAL_SECONDS)
    return False


def _load_package(folder: str) -> None:
    """The job's own, if it has imported one: two libraries cannot share PyTorch's allocator."""
    if "whyoom" in sys.modules:
        return
    path = os.path.join(folder, "__init__.py")
    spec = importlib.util.spec_from_file_location("whyoom", path)
    if spec is None or spec.loader is None:
        raise ImportError(path)
    sys.modules["whyoom"] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(sys.modules["whyoom"])
    except BaseException:
        del sys.modules["whyoom"]
        raise


def _start(request: Request, recording: Any) -> None:
    options = importlib.import_module("whyoom._options").Options(
        request.fields["folder"],
        int(request.fields["max_size"]),
        cpu=request.fields["cpu"] == "1" or None,
    )
    # The first release records none of these.
    if "operators" in options._fields:
        options = options._replace(
            operators=request.fields.get("operators") == "1",
            source=request.fields.get("source") != "0",
            holders=request.fields.get("holders") != "0",
        )
    with importlib.import_module("whyoom._library").overhearing() as messages:
        recording.begin(options, is_lazy=False)
        # CUDA may have started meanwhile, and have run its queued calls before ours was added.
        while _is_cuda_starting():
            time.sleep(LOOK_INTERVAL_SECONDS)
        recording.catch_up_with_cuda()
    for message in messages:
        request.reply("note", message)


def _attach(request: Request) -> None:
    _load_package(request.fields["package"])
    recording = importlib.import_module("whyoom._recording")
    was_active = recording.is_active()
    if not was_active:
        _start(request, recording)
    path = recording.current_path()
    if path is not None:
        request.reply("done", path)
    else:
        request.reply("armed" if was_active else "unsupported")


def _detach(request: Request) -> None:
    path = sys.modules["whyoom"].stop() if "whyoom" in sys.modules else None
    if path is not None:
        request.reply("done", path)
    else:
        request.reply("foreign")


@contextlib.contextmanager
def _delaying_exit() -> Iterator[None]:
    """Python's exit ends other threads where they are, which inside PyTorch aborts the process."""
    pid = os.getpid()
    is_done = threading.Event()

    def wait() -> None:
        if os.getpid() == pid:
            is_done.wait(MAX_EXIT_DELAY_SECONDS)

    atexit.register(wait)
    try:
        yield
    finally:
        is_done.set()
        atexit.unregister(wait)


def serve(request: Request) -> None:
    try:
        if _wait_until_ready(request) and request.claim():
            with _delaying_exit():
                {"attach": _attach, "detach": _detach}[request.fields["action"]](request)
    except Exception as error:
        request.reply("failed", error if isinstance(error, OSError) else repr(error))

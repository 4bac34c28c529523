"""What `whyoom attach` has a job run. It finds the command's request and hands it to _attach.py.

sys.remote_exec interrupts the main thread at any bytecode, holding any lock, so that thread only
starts another. It also passes nothing, not even this file's path. The file is the same for every
request, so that it is still there for a job that gets to it late.
"""

import _thread


def _serve(path: str) -> None:
    import os
    import stat

    flags = os.O_RDWR | os.O_APPEND | os.O_NOFOLLOW | os.O_NONBLOCK
    with open(os.open(path, flags), "r+b", buffering=0) as file:
        status = os.fstat(file.fileno())
        is_private = status.st_uid == os.geteuid() and status.st_mode & 0o077 == 0
        if not (is_private and stat.S_ISREG(status.st_mode) and status.st_nlink == 1):
            return
        entries = os.fsdecode(file.read()).split("\0")
        fields = dict(entry.partition("=")[::2] for entry in entries)
        script = os.path.join(fields["package"], "_attach.py")
        with open(script, "rb") as source:
            code = compile(source.read(), script, "exec")
        module = type(os)("whyoom_attach")
        exec(code, vars(module))
        module.serve(module.Request(path, file, fields))


def _serve_all() -> None:
    import contextlib
    import glob
    import os

    for path in glob.glob(f"/tmp/whyoom-attach-{os.getpid()}-*"):
        with contextlib.suppress(Exception):
            _serve(path)


if __name__ != "whyoom._injected":
    _thread.start_new_thread(_serve_all, ())

"""Imports PyTorch once, then runs each job that it is sent in a forked process of its own.

A request is a line of JSON on standard input, and the answer is the job's exit status.
"""

import gc
import json
import os
import runpy
import signal
import sys

import torch._dynamo  # noqa: F401 (optimizers import it, which takes longer than most jobs)

TIMEOUT_SECONDS = 300


def redirect(number, path, flags):
    opened = os.open(path, flags)
    os.dup2(opened, number)
    os.close(opened)


def become_job(request):
    os.chdir(request["folder"])
    os.environ.update(request["variables"])
    redirect(0, os.devnull, os.O_RDONLY)
    redirect(1, request["stdout"], os.O_WRONLY)
    redirect(2, request["stderr"], os.O_WRONLY)
    signal.alarm(TIMEOUT_SECONDS)
    runpy.run_path(request["script"], run_name="__main__")
    sys.exit()


# Otherwise each job would go through all of PyTorch's objects, and so copy them, as it exits.
gc.freeze()
for line in sys.stdin:
    child = os.fork()
    if child == 0:
        become_job(json.loads(line))
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
# Triton would report the frozen objects as leaks.
os._exit(0)

"""Goes through the checks, in this Python or in the one that the user names."""

from __future__ import annotations

import contextlib
import importlib.metadata
import os
import signal
import sys
from collections.abc import Generator, Sequence
from pathlib import Path

from .._library import say
from . import report
from .checks import CHECKS
from .job import Check
from .machine import describe_system
from .worker import ERROR, FAIL, OK, SKIP, Result, Worker

LAUNCHER = Path(__file__).absolute().with_name("launch.py")


def installed_version() -> str:
    try:
        return importlib.metadata.version("whyoom")
    except importlib.metadata.PackageNotFoundError:
        return "unknown"


def _run_checks(
    checks: Sequence[Check], versions: dict[str, str | None], timeout: float
) -> Generator[Result, None, None]:
    worker: Worker | None = None
    obstacle: str | None = None
    with contextlib.ExitStack() as running:
        for check in checks:
            if obstacle is not None:
                yield Result(check.name, SKIP, f"needs the {obstacle} check to pass")
                continue
            if check.needs_gpu and versions["gpu"] is None:
                yield Result(check.name, SKIP, "needs a GPU")
                continue
            if worker is None or check.needs_new_process:
                running.close()
                worker = running.enter_context(contextlib.closing(Worker(checks, versions)))
            result = worker.run(check, timeout)
            if result.status == FAIL and check is checks[0]:
                # Whyoom has no part in the first check.
                result = result._replace(status=ERROR, message=f"without Whyoom, {result.message}")
            if result.status != OK:
                worker = None
                obstacle = check.name if check.is_essential else None
            yield result


def _examine(as_json: bool, timeout: float, whyoom_version: str) -> int:
    versions = describe_system(whyoom_version)
    results: list[Result] = []
    with contextlib.closing(_run_checks(CHECKS, versions, timeout)) as running:
        for result in running:
            if not as_json:
                # The first check completes the versions.
                if not results:
                    print(report.format_versions(versions))
                print(report.format_result(result), flush=True)
            results.append(result)
    if as_json:
        print(report.format_json(versions, results), flush=True)
    else:
        print(f"\n{report.conclude(versions, results)}", flush=True)
    return report.exit_status(results)


def run_here(as_json: bool, timeout: float, whyoom_version: str) -> int:
    # By an exception, so that the job is ended and its folder removed.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda received, _frame: sys.exit(128 + received))
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    try:
        return _examine(as_json, timeout, whyoom_version)
    except OSError as error:
        say(f"the checks cannot go on: {error}")
        return report.EXIT_UNABLE


def run_in(python: Sequence[str], as_json: bool, timeout: float, whyoom_version: str) -> int:
    """Becomes that Python, as the `whyoom` command does. Returns only on failure."""
    options = [f"--timeout={timeout}", f"--whyoom-version={whyoom_version}"]
    if as_json:
        options.append("--json")
    try:
        os.execvp(python[0], [*python, str(LAUNCHER), "doctor", *options])
    except OSError as error:
        say(f"cannot run {python[0]}: {error.strerror}. Name your job's Python after “--”")
    return report.EXIT_UNABLE

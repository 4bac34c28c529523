"""The doctor's findings as text or JSON, fit for a public bug report, and its exit status."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping, Sequence

from .worker import ERROR, FAIL, OK, Result

EXIT_OK, EXIT_UNABLE, EXIT_MISMATCH = 0, 1, 3
LABELS = {
    "whyoom": "Whyoom",
    "python": "Python",
    "pytorch": "PyTorch",
    "cuda": "CUDA",
    "hip": "HIP",
    "driver": "Driver",
    "gpu": "GPU",
    "kernel": "Kernel",
    "settings": "Settings",
}
SHOWN_IF_ABSENT = ("pytorch", "driver", "gpu")

Versions = Mapping[str, "str | None"]


def _clean(text: str) -> str:
    """One line, without the user's home folder or anything that a terminal would act on."""
    home = os.path.expanduser("~").rstrip("/")
    if home:
        text = re.sub(rf"(?<![\w/]){re.escape(home)}/", "~/", text)
    first_line = text.strip().partition("\n")[0]
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in first_line)


def exit_status(results: Sequence[Result]) -> int:
    statuses = {result.status for result in results}
    if FAIL in statuses:
        return EXIT_MISMATCH
    return EXIT_UNABLE if ERROR in statuses else EXIT_OK


def format_versions(versions: Versions) -> str:
    return "".join(
        f"{LABELS.get(key, key):<9} {_clean(value or 'not found')}\n"
        for key, value in versions.items()
        if value is not None or key in SHOWN_IF_ABSENT
    )


def format_result(result: Result) -> str:
    status = result.status.upper() if result.status in (FAIL, ERROR) else result.status
    lines = [f"{status:<6}{result.name:<15}{_clean(result.message)}"]
    lines += (f"{'':<8}{_clean(line)}" for line in result.details)
    return "\n".join(lines)


def conclude(versions: Versions, results: Sequence[Result]) -> str:
    failed = ", ".join(result.name for result in results if result.status == FAIL)
    unable = ", ".join(result.name for result in results if result.status == ERROR)
    if failed:
        return f"Failed: {failed}. Please paste all of this into a bug report."
    if unable:
        return f"Could not check: {unable}. Recording is not confirmed on this machine."
    n_passed = sum(result.status == OK for result in results)
    if versions["gpu"] is None:
        return f"{n_passed} checks passed on the CPU. Nothing was checked on a GPU."
    return f"All {n_passed} checks passed."


def format_json(versions: Versions, results: Sequence[Result]) -> str:
    checks = [
        {
            "name": result.name,
            "status": result.status,
            "message": _clean(result.message),
            "details": [_clean(line) for line in result.details],
        }
        for result in results
    ]
    report = {
        "schema": 1,
        "ok": exit_status(results) == EXIT_OK,
        "summary": conclude(versions, results),
        "versions": {key: value and _clean(value) for key, value in versions.items()},
        "checks": checks,
    }
    return json.dumps(report, indent=2)

"""Summarises a recording through a real sshd on loopback, beside copying it with ssh first."""

import contextlib
import os
import runpy
import shlex
import tempfile
from dataclasses import dataclass
from pathlib import Path

from measure import measure_once, progress

BASELINE = "ssh -C cat"


@dataclass(frozen=True)
class Transfer:
    seconds: float
    megabytes: float


def list_commands(whyoom: str, file: Path) -> dict[str, list[str]]:
    rest = f"cluster cat {shlex.quote(str(file))} >copy && {shlex.quote(whyoom)} summary copy"
    return {
        "ssh cat": ["sh", "-c", f"ssh {rest}"],
        BASELINE: ["sh", "-c", f"ssh -C {rest}"],
        "whyoom HOST:PATH": [whyoom, "summary", f"cluster:{file}"],
    }


def measure_remote(build: Path, file: Path, rounds: int) -> dict[str, Transfer]:
    progress(f"fetching {file.name}")
    whyoom = str(build / "app" / "cli" / "whyoom")
    start_sshd = runpy.run_path(str(Path(__file__).parents[1] / "support" / "sshd.py"))["Sshd"]
    transfers: dict[str, list[Transfer]] = {}
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        sshd = stack.enter_context(contextlib.closing(start_sshd(folder, {"WHYOOM_CLI": whyoom})))
        path = f"PATH={sshd.bin}:{os.environ['PATH']}"
        for name, command in [*list_commands(whyoom, file).items()] * rounds:
            sshd.n_bytes_sent = 0
            seconds = measure_once(["env", path, *command]).seconds
            transfers.setdefault(name, []).append(Transfer(seconds, sshd.n_bytes_sent / 1e6))
    return {name: min(each, key=lambda one: one.seconds) for name, each in transfers.items()}


def remote_table(transfers: dict[str, Transfer]) -> tuple[list[str], list[list[str]]]:
    baseline = transfers[BASELINE].seconds
    rows = [
        [name, f"{each.seconds:.2f}", f"{baseline / each.seconds:.1f}x", f"{each.megabytes:.1f}"]
        for name, each in transfers.items()
    ]
    return ["A remote summary", "Seconds", "Speed", "MB sent"], rows

"""What a search for holders costs, beside a collection of the same heap."""

import json
from collections.abc import Iterator
from pathlib import Path

from capture import run_on_standin
from measure import progress

JOB = Path(__file__).with_name("holders_job.py")
USUAL = "usual leak"

MAX_USUAL_SECONDS = 0.1
# With a million objects more.
MAX_SECONDS = 1.0
MAX_MEBIBYTES = 100.0

Figures = dict[str, dict[str, float]]


def measure_holders(build: Path, rounds: int) -> Figures:
    progress("measuring the search for holders")
    lines = map(json.loads, run_on_standin(JOB, build, str(rounds)).splitlines())
    return {line["shape"]: line["figures"] for line in lines}


def _describe(figures: dict[str, float]) -> list[str]:
    return [
        f"{figures['objects']:,.0f}",
        f"{figures['seconds']:.3f}",
        f"{figures['collect_seconds']:.3f}",
        f"{figures['seconds'] / figures['collect_seconds']:.2f}",
        f"{figures['mebibytes']:.0f}",
        "partial" if figures["is_partial"] else "whole",
    ]


def holders_table(figures: Figures) -> tuple[list[str], list[list[str]]]:
    header = ["Holders", "Python objects", "CPU s", "gc.collect() s", "Ratio", "MiB", "Result"]
    return header, [[shape, *_describe(each)] for shape, each in figures.items()]


def holders_limits(figures: Figures) -> Iterator[tuple[str, float, float]]:
    """Each target's name, figure and upper limit."""
    for shape, each in figures.items():
        if shape.startswith(USUAL):
            yield f"holders, {shape}: s", each["seconds"], MAX_USUAL_SECONDS
        else:
            yield f"holders, {shape}: s", each["seconds"], MAX_SECONDS
            yield f"holders, {shape}: MiB", each["mebibytes"], MAX_MEBIBYTES

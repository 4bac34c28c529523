"""Runs bench-live, which follows a job in the real window, under a virtual screen."""

import json
from collections.abc import Iterator
from pathlib import Path

from measure import progress, run

MAX_LAG_MS = 250.0
MAX_STALL_MS = 100.0
# From halfway to the end. A cost or a size that followed the history would double.
MAX_GROWTH = 1.25
MAX_IDLE_PERCENT = 1.0
# An update of the slow job has about a twentieth of the events.
MAX_SLOW_SHARE = 0.1

PHASES = ("early", "halfway", "late", "slow")
COLUMNS = {
    "events": "Events",
    "median_lag_ms": "Median lag ms",
    "worst_lag_ms": "Worst lag ms",
    "worst_stall_ms": "Worst stall ms",
    "pictures_per_second": "Pictures a second",
    "cpu_ms_per_picture": "CPU ms a picture",
    "megabytes": "MB",
}

Figures = dict[str, dict[str, float]]


def measure_following(build: Path, n_events: int) -> Figures:
    progress(f"following a job for {n_events:,} events")
    settings = [
        f"GSETTINGS_SCHEMA_DIR={build / 'data'}",
        "GSETTINGS_BACKEND=memory",
        "GDK_BACKEND=x11",
        "GSK_RENDERER=cairo",
        "GTK_A11Y=none",
        "DBUS_SESSION_BUS_ADDRESS=disabled:",
    ]
    screen = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1920x1200x24 -nolisten tcp"]
    program = [str(build / "tests" / "bench" / "bench-live"), str(n_events)]
    output = run([*screen, "env", *settings, *program])
    figures: Figures = json.loads(output[output.index("{") :])
    return figures


def following_table(figures: Figures) -> tuple[list[str], list[list[str]]]:
    rows = [[phase, *(f"{figures[phase][key]:,.0f}" for key in COLUMNS)] for phase in PHASES]
    return ["Following", *COLUMNS.values()], rows


def following_limits(figures: Figures) -> Iterator[tuple[str, float, float]]:
    """Each target's name, figure and upper limit."""
    # The slow job rests between its steps, so even its newest event is old.
    worst = {key: max(figures[phase][key] for phase in PHASES[:-1]) for key in COLUMNS}
    growth = {key: figures["late"][key] / figures["halfway"][key] for key in COLUMNS}
    yield "following: worst lag, ms", worst["worst_lag_ms"], MAX_LAG_MS
    yield "following: worst stall of the window, ms", worst["worst_stall_ms"], MAX_STALL_MS
    yield "following, second half: growth of an update", growth["cpu_ms_per_picture"], MAX_GROWTH
    yield "following, second half: memory growth", growth["megabytes"], MAX_GROWTH
    share = figures["slow"]["cpu_ms_per_picture"] / figures["late"]["cpu_ms_per_picture"]
    yield "following, a hundredth of the events: cost of an update", share, MAX_SLOW_SHARE
    yield "following an idle job: CPU %", figures["idle"]["cpu_percent"], MAX_IDLE_PERCENT

"""Files that are small, but whose shape makes the work large: deep stacks, and many OOMs."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from measure import Cost, Workload, measure_side_by_side, progress, run

DEEP = Workload("deep", 20_000)
FLAME_COMMANDS = {
    "PNG": ["export", "--view=flame", "-o", "x.png"],
    "SVG": ["export", "--view=flame", "-o", "x.svg"],
    "memory": ["memory"],
    "segments": ["segments"],
}
MAX_FLAME_MEGABYTES = 150.0

OOMS = [Workload("ooms", count) for count in (100, 1000, 10_000)]
MAX_RANKING_GROWTH = 12.0


@dataclass(frozen=True)
class Extremes:
    flames: dict[str, Cost]
    ranking_seconds: dict[Workload, float]


def measure_extremes(build: Path, rounds: int) -> Extremes:
    progress("measuring flame graphs and rankings")
    whyoom = str(build / "app" / "cli" / "whyoom")
    commands = {name: [whyoom, *words, str(DEEP.file())] for name, words in FLAME_COMMANDS.items()}
    program = str(build / "tests" / "bench" / "bench-ranking")
    seconds: dict[Workload, list[float]] = {workload: [] for workload in OOMS}
    for _, workload in itertools.product(range(rounds), OOMS):
        seconds[workload].append(float(run([program, str(workload.file())])))
    best = {workload: min(times) for workload, times in seconds.items()}
    return Extremes(measure_side_by_side(commands, rounds), best)


def flame_table(figures: Extremes) -> tuple[list[str], list[list[str]]]:
    rows = [
        [name, f"{cost.seconds:.2f}", f"{cost.megabytes:.0f}"]
        for name, cost in figures.flames.items()
    ]
    return [f"Flame graph of {DEEP}", "Seconds", "Peak MB"], rows


def ranking_table(figures: Extremes) -> tuple[list[str], list[list[str]]]:
    rows = [[str(file), f"{seconds:.3f}"] for file, seconds in figures.ranking_seconds.items()]
    return ["Ranking the settings", "CPU seconds"], rows


def extremes_limits(figures: Extremes) -> Iterator[tuple[str, float, float]]:
    """Each target's name, figure and upper limit."""
    for name, cost in figures.flames.items():
        yield f"flame graph, {DEEP}, {name}: MB", cost.megabytes, MAX_FLAME_MEGABYTES
    for small, large in itertools.pairwise(OOMS):
        growth = figures.ranking_seconds[large] / figures.ranking_seconds[small]
        yield f"ranking, {small} to {large}: time growth", growth, MAX_RANKING_GROWTH

#!/usr/bin/env python3
"""Measure whyoom beside Python's pickle.load, and say which performance targets are met.

sections (default: all):
  load      whole commands on a training loop of 100 thousand, 1 million and 10 million events
  shapes    the same on all-alive and first-in-first-out traces, which expose quadratic work
  real      the same on the recording and the snapshot of a transformers job; installs PyTorch
  long      a full recording beside the first release, and 1 to 100 million events
  extremes  a flame graph of 20,000 deep stacks, and the ranking of settings with many OOMs
  redraw    pan, zoom, slider, seek and the tables of a dragged range, inside one process
  capture   what recording costs a job, beside PyTorch's own history; installs PyTorch
  holders   a search for who holds the tensors, beside gc.collect(); installs PyTorch
  forecast  a prediction for another batch, and the ranking of remedies; installs PyTorch
  live      following a running job in the window
  remote    fetching a real recording through ssh, beside ssh's own compression; installs PyTorch
"""

import argparse
import itertools
import json
import os
import platform
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from capture import LLAMA_JOB, LOOP_JOB, CaptureCosts, measure_capture, run_on_standin
from extremes import extremes_limits, flame_table, measure_extremes, ranking_table
from forecast import forecast_limits, forecast_table, measure_forecast
from holders import holders_limits, holders_table, measure_holders
from live import following_limits, following_table, measure_following
from measure import CACHE, Cost, Workload, fill_page_cache, measure_side_by_side, progress, run
from recordings import full_limits, full_table, long_limits, long_table, measure_full, measure_long
from remote import measure_remote, remote_table

# What to measure: whyoom's arguments, run in an empty folder, with FILE standing for the input.
COMMANDS = {
    "summary": "summary FILE",
    "explain": "explain FILE",
    "whatif": "whatif FILE --conf expandable_segments:True",
    "export": "export FILE -o x.png",
    "report": "export FILE -o x.html",
}

BASELINE = "pickle.load"
# Python at its best: no garbage collector, and no time spent freeing the result.
BASELINE_CODE = """
import gc, os, pickle, sys
gc.disable()
snapshot = pickle.load(open(sys.argv[1], "rb"))
os._exit(0)
"""

SECTIONS = (
    "load",
    "shapes",
    "real",
    "long",
    "extremes",
    "redraw",
    "capture",
    "holders",
    "forecast",
    "live",
    "remote",
)
SMALL, MEDIUM, LARGE = (Workload("training", count) for count in (10**5, 10**6, 10**7))
OTHER_SHAPES = ("all-alive", "fifo")
REAL_JOB = Path(__file__).with_name("transformers_job.py")
# The steps of each, which have about 10,000 events.
REAL_FILES = {"llama.pickle": 30, "llama.whyoom": 500}

# At a million events, against the baseline.
MIN_SPEEDUP = {"summary": 15.0, "explain": 10.0, "export": 3.0}
MAX_MEMORY_SHARE = {"summary": 1 / 15}
# The same, against summary.
MAX_EXPLAIN_RATIO = 2.0
# For every shape at a million.
MAX_REPLAY_SHARE = 1.0
MIN_REPORT_SPEEDUP = 1.0
MAX_REPORT_MB = 10.0
# For ten times the input.
MAX_GROWTH = 12.0
MAX_REDRAW_GROWTH = 2.0

FRAME_CASES = ("pan", "zoom", "slider", "pan_stacked", "zoom_stacked", "drag_tables")
FRAME_MS = 1000 / 60
# Every other case has to feel instant.
INSTANT_MS = 100.0

# The time that recording adds to an event, against PyTorch's history.
MAX_CAPTURE_RATIO = 0.35
MAX_BYTES_PER_EVENT = 40.0
MIN_MILLION_EVENTS_PER_SECOND = 1.0

Costs = dict[Workload, dict[str, Cost]]
Redraws = dict[Workload, dict[str, dict[str, float]]]


@dataclass(frozen=True)
class Target:
    name: str
    value: float
    limit: float
    is_minimum: bool = False

    def row(self) -> list[str]:
        met = self.value >= self.limit if self.is_minimum else self.value <= self.limit
        goal = f"{'>=' if self.is_minimum else '<='} {self.limit:.3g}"
        return [self.name, f"{self.value:.3g}", goal, "met" if met else "short"]


def print_table(header: list[str], rows: list[list[str]]) -> None:
    """Print Markdown that also reads well in a terminal."""
    if not rows:
        return
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    print()
    for row in (header, ["-" * width for width in widths], *rows):
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        print(f"| {' | '.join(cells)} |")


def measure_commands(build: Path, file: Path, rounds: int) -> dict[str, Cost]:
    commands = {}
    if file.suffix == ".pickle":
        commands[BASELINE] = [sys.executable, "-I", "-S", "-c", BASELINE_CODE, str(file)]
    for name, template in COMMANDS.items():
        arguments = [str(file) if word == "FILE" else word for word in template.split()]
        commands[name] = [str(build / "app" / "cli" / "whyoom"), *arguments]
    progress(f"measuring {file.name}")
    fill_page_cache(file)
    return measure_side_by_side(commands, rounds)


def make_real_file(build: Path, name: str) -> Path:
    file = CACHE / name
    if not file.exists():
        progress(f"making {file}")
        CACHE.mkdir(parents=True, exist_ok=True)
        run_on_standin(REAL_JOB, build, str(file), str(REAL_FILES[name]))
    return file


def print_real_costs(build: Path, rounds: int) -> None:
    rows = []
    for name in REAL_FILES:
        file = make_real_file(build, name)
        for command, cost in measure_commands(build, file, rounds).items():
            rows.append([name, command, f"{cost.seconds:.3f}", f"{cost.megabytes:.0f}"])
    print_table(["File", "Command", "Seconds", "Peak MB"], rows)


def long_targets(build: Path, quick: bool, rounds: int) -> list[Target]:
    counts = [10**6, 10**7] if quick else [10**6, 10**7, 10**8]
    runs = [measure_long(build, count, rounds) for count in counts]
    print_table(*long_table(runs))
    limits = list(long_limits(runs))
    if not quick:
        full = measure_full(build, rounds)
        print_table(*full_table(full))
        limits += full_limits(full)
    return [Target(*limit) for limit in limits]


def measure_redraws(build: Path, workloads: list[Workload], rounds: int) -> Redraws:
    """The files take turns, and each case keeps its round with the lowest median."""
    best: Redraws = {workload: {} for workload in workloads}
    for _, workload in itertools.product(range(rounds), workloads):
        command = [str(build / "tests" / "bench" / "bench-redraw"), str(workload.file())]
        progress(f"redrawing {workload}")
        for name, case in json.loads(run(command)).items():
            former = best[workload].get(name, case)
            best[workload][name] = min(former, case, key=lambda times: times["median_ms"])
    return best


def print_costs(costs: Costs) -> None:
    rows = []
    for workload, commands in costs.items():
        baseline = commands[BASELINE]
        for name, cost in commands.items():
            figures = [f"{cost.seconds:.3f}", f"{cost.megabytes:.0f}"]
            speed = f"{baseline.seconds / cost.seconds:.1f}x"
            memory = f"{cost.megabytes / baseline.megabytes:.0%}"
            rows.append([str(workload), name, *figures, speed, memory])
    print_table(["File", "Command", "Seconds", "Peak MB", "Speed", "Memory"], rows)


def print_redraws(redraws: Redraws) -> None:
    rows = [
        [str(workload), name, f"{case['median_ms']:.2f}", f"{case['worst_ms']:.2f}"]
        for workload, cases in redraws.items()
        for name, case in cases.items()
    ]
    print_table(["File", "Redraw", "Median ms", "Worst ms"], rows)


def baseline_targets(costs: Costs) -> Iterator[Target]:
    if MEDIUM not in costs:
        return
    commands = costs[MEDIUM]
    for name, limit in MIN_SPEEDUP.items():
        speedup = commands[BASELINE].seconds / commands[name].seconds
        yield Target(f"{name}, {MEDIUM}: speed over {BASELINE}", speedup, limit, is_minimum=True)
    for name, limit in MAX_MEMORY_SHARE.items():
        share = commands[name].megabytes / commands[BASELINE].megabytes
        yield Target(f"{name}, {MEDIUM}: share of {BASELINE}'s memory", share, limit)
    ratio = commands["explain"].seconds / commands["summary"].seconds
    yield Target(f"explain, {MEDIUM}: time over summary's", ratio, MAX_EXPLAIN_RATIO)


def measure_report_megabytes(build: Path, workload: Workload) -> float:
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "x.html"
        whyoom = build / "app" / "cli" / "whyoom"
        run([str(whyoom), "export", str(workload.file()), "-o", str(report)])
        return report.stat().st_size / 1e6


def report_targets(build: Path, costs: Costs) -> Iterator[Target]:
    for workload, commands in costs.items():
        if workload.count != MEDIUM.count:
            continue
        speedup = commands[BASELINE].seconds / commands["report"].seconds
        label = f"report, {workload}"
        yield Target(
            f"{label}: speed over {BASELINE}", speedup, MIN_REPORT_SPEEDUP, is_minimum=True
        )
        yield Target(f"{label}: MB", measure_report_megabytes(build, workload), MAX_REPORT_MB)


def replay_targets(build: Path, costs: Costs) -> Iterator[Target]:
    for workload in costs:
        if workload.count != MEDIUM.count:
            continue
        command = [str(build / "tests" / "bench" / "bench-replay"), str(workload.file())]
        seconds = json.loads(run(command))
        share = seconds["replay"] / seconds["load"]
        yield Target(f"one replay, {workload}: CPU time over loading's", share, MAX_REPLAY_SHARE)


def growth_targets(costs: Costs) -> Iterator[Target]:
    for small, name in itertools.product(costs, COMMANDS):
        large = Workload(small.shape, 10 * small.count)
        if large in costs:
            before, after = costs[small][name], costs[large][name]
            label = f"{name}, {small} to {large}"
            yield Target(f"{label}: time growth", after.seconds / before.seconds, MAX_GROWTH)
            yield Target(f"{label}: memory growth", after.megabytes / before.megabytes, MAX_GROWTH)


def redraw_targets(redraws: Redraws) -> Iterator[Target]:
    if MEDIUM not in redraws:
        return
    for name in FRAME_CASES:
        median = redraws[MEDIUM][name]["median_ms"]
        yield Target(f"{name}, {MEDIUM}: median ms", median, FRAME_MS)
        if LARGE in redraws:
            growth = redraws[LARGE][name]["median_ms"] / median
            yield Target(f"{name}, {MEDIUM} to {LARGE}: time growth", growth, MAX_REDRAW_GROWTH)
    largest = LARGE if LARGE in redraws else MEDIUM
    for name, case in redraws[largest].items():
        if name not in FRAME_CASES:
            yield Target(f"{name}, {largest}: median ms", case["median_ms"], INSTANT_MS)


def print_capture(costs: CaptureCosts) -> None:
    rows = [
        [way, f"{costs.added_ns(way):.0f}", f"{costs.million_events_per_second(way):.2f}"]
        for way in costs.rounds
    ]
    title = f"Recording, PyTorch {costs.torch_version}"
    print_table([title, "Added ns per event", "Million events a second"], rows)


def capture_targets(costs: CaptureCosts) -> Iterator[Target]:
    for way, label in (("whyoom", "capture"), ("folding", "capture while folding")):
        ratio = costs.added_ns(way) / costs.added_ns("history")
        yield Target(f"{label}: added time over PyTorch's history", ratio, MAX_CAPTURE_RATIO)
        yield Target(
            f"{label}: million events a second",
            costs.million_events_per_second(way),
            MIN_MILLION_EVENTS_PER_SECOND,
            is_minimum=True,
        )
        yield Target(f"{label}: events lost", sum(map(abs, costs.values(way, "lost"))), 0)
    size = max(costs.values("whyoom", "bytes_per_event"))
    yield Target("capture: bytes per event on disk", size, MAX_BYTES_PER_EVENT)


def print_llama(costs: CaptureCosts) -> None:
    rows = [
        [
            way,
            f"{min(costs.values(way, 'ms_per_step')):.1f}",
            f"{costs.step_ratio(way):.3f}",
            f"{costs.added_ns(way):.0f}",
        ]
        for way in costs.rounds
    ]
    print_table(["A Llama step", "Host ms", "Over no recording", "Added ns per event"], rows)


def llama_targets(costs: CaptureCosts) -> Iterator[Target]:
    ratio = costs.added_ns("whyoom") / costs.added_ns("history")
    yield Target("Llama step: added time over PyTorch's history", ratio, MAX_CAPTURE_RATIO)
    size = max(costs.values("whyoom", "bytes_per_event"))
    yield Target("Llama step: bytes per event on disk", size, MAX_BYTES_PER_EVENT)


def command_workloads(sections: list[str], quick: bool) -> list[Workload]:
    workloads = []
    if "load" in sections:
        workloads += [SMALL, MEDIUM] if quick else [SMALL, MEDIUM, LARGE]
    if "shapes" in sections:
        counts = [10**5] if quick else [10**5, 10**6]
        workloads += [Workload(shape, count) for shape in OTHER_SHAPES for count in counts]
    return workloads


def redraw_workloads(sections: list[str], quick: bool) -> list[Workload]:
    if "redraw" not in sections:
        return []
    if quick:
        return [MEDIUM]
    return [MEDIUM, LARGE, *(Workload(shape, 10**6) for shape in OTHER_SHAPES)]


def describe_machine() -> str:
    processor = platform.machine()
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        if line.startswith("model name"):
            processor = line.partition(":")[2].strip()
    return f"{processor}, {len(os.sched_getaffinity(0))} cores, Python {platform.python_version()}"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--quick", action="store_true", help="fewer rounds, and no large files")
    parser.add_argument("sections", nargs="*", metavar="SECTION")
    arguments = parser.parse_args()
    for section in arguments.sections:
        if section not in SECTIONS:
            parser.error(f"unknown section '{section}'; the sections are: {' '.join(SECTIONS)}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    build = arguments.build.resolve()
    sections = arguments.sections or list(SECTIONS)
    rounds = 2 if arguments.quick else 5
    print(f"{describe_machine()}; best of {rounds} rounds")

    costs = {
        workload: measure_commands(build, workload.file(), rounds)
        for workload in command_workloads(sections, arguments.quick)
    }
    print_costs(costs)
    redraws = measure_redraws(build, redraw_workloads(sections, arguments.quick), rounds)
    print_redraws(redraws)
    targets = [
        *baseline_targets(costs),
        *report_targets(build, costs),
        *replay_targets(build, costs),
        *growth_targets(costs),
        *redraw_targets(redraws),
    ]
    if "real" in sections:
        print_real_costs(build, rounds)
    if "long" in sections:
        targets += long_targets(build, arguments.quick, rounds)
    if "extremes" in sections:
        extremes = measure_extremes(build, rounds)
        print_table(*flame_table(extremes))
        print_table(*ranking_table(extremes))
        targets += [Target(*limit) for limit in extremes_limits(extremes)]
    if "capture" in sections:
        capture = measure_capture(LOOP_JOB, build, rounds)
        print_capture(capture)
        targets += capture_targets(capture)
        llama = measure_capture(LLAMA_JOB, build, rounds)
        print_llama(llama)
        targets += llama_targets(llama)
    if "holders" in sections:
        searches = measure_holders(build, rounds)
        print_table(*holders_table(searches))
        targets += [Target(*limit) for limit in holders_limits(searches)]
    if "forecast" in sections:
        predictions = measure_forecast(build)
        print_table(*forecast_table(predictions))
        targets += [Target(*limit) for limit in forecast_limits(predictions)]
    if "live" in sections:
        figures = measure_following(build, 10**7 if arguments.quick else 5 * 10**7)
        print_table(*following_table(figures))
        targets += [Target(*limit) for limit in following_limits(figures)]
    if "remote" in sections:
        recording = make_real_file(build, "llama.whyoom")
        print_table(*remote_table(measure_remote(build, recording, rounds)))
    print_table(["Target", "Measured", "Goal", "Result"], [target.row() for target in targets])


if __name__ == "__main__":
    main()

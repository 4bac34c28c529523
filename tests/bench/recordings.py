"""Long recordings: a full one beside the first release, and ever longer ones beside each other."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from measure import CACHE, Cost, fill_page_cache, measure_side_by_side, progress, run

ROOT = Path(__file__).resolve().parents[2]
FIRST_RELEASE = "c706072"
DEFAULT_MIB = 1024
# Half as many again as fit, so that the recording is full and has a history.
EVENTS_TO_FILL = 50_000_000
UNTHINNED_MIB = 8192
FRAMES = ("pan_stacked", "zoom_stacked")

MIN_SPEEDUP = 6.0
MAX_BYTES_PER_EVENT = 32.0
MAX_OPENING_SHARE = 1 / 20
MAX_GROWTH = 12.0
MAX_FRAME_GROWTH = 2.0


@dataclass(frozen=True)
class FullRecording:
    n_events: int
    explain: dict[str, Cost]  # by the reader and the format
    opening: dict[str, float]  # seconds until the verdict, and until the plot


@dataclass(frozen=True)
class LongRecording:
    n_events: int
    explain: Cost
    frame_ms: dict[str, float]


def build_first_release() -> Path:
    folder = CACHE / FIRST_RELEASE
    build = folder / "build"
    if not (build / "bench-record").exists():
        progress(f"building release {FIRST_RELEASE}")
        shutil.rmtree(folder, ignore_errors=True)
        run(["git", "clone", "--quiet", "--no-checkout", str(ROOT), str(folder)])
        run(["git", "checkout", "--quiet", FIRST_RELEASE], cwd=str(folder))
        run(["meson", "setup", "-Dgui=disabled", str(build), str(folder)])
        run(["ninja", "-C", str(build), "app/cli/whyoom", "libcapture/libwhyoom-capture.so.0"])
        library = build / "libcapture"
        flags = [f"-I{folder / 'libcapture'}", f"-L{library}", f"-Wl,-rpath,{library}"]
        source = str(Path(__file__).with_name("bench-record.c"))
        run(["cc", "-O2", source, *flags, "-lwhyoom-capture", "-o", str(build / "bench-record")])
    return build


def record(program: Path, name: str, max_mib: int, n_events: int) -> Path:
    """The recording, made on first use."""
    path = CACHE / f"{name}.whyoom"
    if not path.exists():
        progress(f"recording {path}")
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            run([str(program), folder, str(max_mib), str(n_events)])
            (made,) = Path(folder).glob("*.whyoom")
            made.rename(path)
    fill_page_cache(path)
    return path


def command_in(build: Path) -> str:
    return str(build / "app" / "cli" / "whyoom")


def count_events(build: Path, path: Path) -> int:
    summary = json.loads(run([command_in(build), "summary", "--json", str(path)]))
    return sum(device["events"] for device in summary["devices"])


def measure_full(build: Path, rounds: int) -> FullRecording:
    release = build_first_release()
    programs = build / "tests" / "bench"
    first = record(release / "bench-record", "full-version1", DEFAULT_MIB, EVENTS_TO_FILL)
    second = record(programs / "bench-record", "full-version2", DEFAULT_MIB, EVENTS_TO_FILL)
    progress("measuring a full recording")
    commands = {
        FIRST_RELEASE: [command_in(release), "explain", str(first)],
        "version 1": [command_in(build), "explain", str(first)],
        "version 2": [command_in(build), "explain", str(second)],
    }
    costs = measure_side_by_side(commands, rounds)
    openings = [json.loads(run([str(programs / "bench-open"), str(second)])) for _ in range(rounds)]
    opening = min(openings, key=lambda seconds: seconds["plot"])
    return FullRecording(count_events(build, second), costs, opening)


def measure_long(build: Path, n_events: int, rounds: int) -> LongRecording:
    programs = build / "tests" / "bench"
    path = record(programs / "bench-record", f"long-{n_events}", UNTHINNED_MIB, n_events)
    progress(f"measuring {n_events:,} events")
    costs = measure_side_by_side({"explain": [command_in(build), "explain", str(path)]}, rounds)
    frames = json.loads(run([str(programs / "bench-redraw"), str(path), *FRAMES]))
    medians = {name: frames[name]["median_ms"] for name in FRAMES}
    return LongRecording(n_events, costs["explain"], medians)


def full_table(full: FullRecording) -> tuple[list[str], list[list[str]]]:
    rows = [
        [f"explain, {name}", f"{cost.seconds:.2f}", f"{cost.megabytes:.0f}"]
        for name, cost in full.explain.items()
    ]
    rows += [[f"window, {name}", f"{seconds:.2f}", ""] for name, seconds in full.opening.items()]
    return [f"A full recording, {full.n_events:,} events", "Seconds", "Peak MB"], rows


def long_table(runs: list[LongRecording]) -> tuple[list[str], list[list[str]]]:
    rows = []
    for long in runs:
        cost = [f"{long.explain.seconds:.2f}", f"{long.explain.megabytes:.0f}"]
        frames = [f"{milliseconds:.1f}" for milliseconds in long.frame_ms.values()]
        rows.append([f"{long.n_events:,}", *cost, *frames])
    return ["Events", "explain, seconds", "Peak MB", *(f"{name} ms" for name in FRAMES)], rows


def full_limits(full: FullRecording) -> Iterator[tuple[str, float, float]]:
    """Each target's name, figure and upper limit."""
    baseline = full.explain[FIRST_RELEASE].seconds
    for name in ("version 1", "version 2"):
        cost = full.explain[name]
        label = f"explain, full recording of {name}"
        yield f"{label}: time over {FIRST_RELEASE}'s", cost.seconds / baseline, 1 / MIN_SPEEDUP
        yield f"{label}: bytes an event", 1e6 * cost.megabytes / full.n_events, MAX_BYTES_PER_EVENT
    for name, seconds in full.opening.items():
        yield f"window, {name}: time over that explain's", seconds / baseline, MAX_OPENING_SHARE


def long_limits(runs: list[LongRecording]) -> Iterator[tuple[str, float, float]]:
    shortest, before, longest = runs[0], runs[-2], runs[-1]
    label = f"explain, {before.n_events:,} to {longest.n_events:,} events"
    yield f"{label}: time growth", longest.explain.seconds / before.explain.seconds, MAX_GROWTH
    growth = longest.explain.megabytes / before.explain.megabytes
    yield f"{label}: memory growth", growth, MAX_GROWTH
    for name in FRAMES:
        label = f"{name}, {shortest.n_events:,} to {longest.n_events:,} events"
        growth = longest.frame_ms[name] / shortest.frame_ms[name]
        yield f"{label}: time growth", growth, MAX_FRAME_GROWTH

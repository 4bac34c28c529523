"""The benchmark's input files, and the measuring of whole processes."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

GENERATOR = Path(__file__).with_name("generate.py")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "whyoom" / "bench"

# Raise this when the generator's output changes, so that stale files are not measured.
GENERATOR_VERSION = 1


@dataclass(frozen=True)
class Workload:
    shape: str
    count: int

    def __str__(self) -> str:
        if self.count >= 1_000_000:
            return f"{self.shape}-{self.count // 1_000_000}M"
        if self.count >= 1000:
            return f"{self.shape}-{self.count // 1000}k"
        return f"{self.shape}-{self.count}"

    def file(self) -> Path:
        """The snapshot, generated on first use."""
        path = CACHE / f"v{GENERATOR_VERSION}" / f"{self}.pickle"
        if not path.exists():
            progress(f"generating {path}")
            path.parent.mkdir(parents=True, exist_ok=True)
            run([sys.executable, str(GENERATOR), self.shape, str(self.count), str(path)])
        return path


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def progress(message: str) -> None:
    print(f"bench: {message}", file=sys.stderr)


def run(command: list[str], cwd: str | None = None) -> str:
    """Return the command's output. A command that fails has no meaningful time, so stop."""
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        sys.exit(f"bench: {' '.join(command)} exited {done.returncode}\n{done.stderr}")
    return done.stdout


def measure_once(command: list[str]) -> Cost:
    # Linux counts the parent's memory at the fork towards a child's peak. GNU time is small
    # enough not to matter; Python is larger than whyoom on a small file.
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "peak-kib"
        start = time.perf_counter()
        run(["time", "--format=%M", f"--output={report}", *command], cwd=folder)
        seconds = time.perf_counter() - start
        return Cost(seconds, int(report.read_text()) * 1024 / 1e6)


def best_cost(costs: list[Cost]) -> Cost:
    return Cost(min(cost.seconds for cost in costs), min(cost.megabytes for cost in costs))


def fill_page_cache(path: Path) -> None:
    with path.open("rb", buffering=0) as file:
        while file.read(1 << 20):
            pass


def measure_side_by_side(commands: dict[str, list[str]], rounds: int) -> dict[str, Cost]:
    """The commands take turns, so that a busy spell on the machine affects them alike."""
    costs: dict[str, list[Cost]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            costs[name].append(measure_once(command))
    return {name: best_cost(costs[name]) for name in commands}

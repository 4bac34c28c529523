"""What recording costs a job, beside PyTorch's own history."""

import json
import os
import statistics
from dataclasses import dataclass
from pathlib import Path

from measure import progress, run

LOOP_JOB = Path(__file__).with_name("capture_job.py")
LLAMA_JOB = Path(__file__).with_name("llama_job.py")

Figures = dict[str, float]


@dataclass(frozen=True)
class CaptureCosts:
    torch_version: str
    rounds: dict[str, list[Figures]]  # by the way of recording

    def values(self, way: str, name: str) -> list[float]:
        return [figures[name] for figures in self.rounds[way]]

    def added_ns(self, way: str) -> float:
        name = "ns_per_event"
        rounds = zip(self.values(way, name), self.values("none", name), strict=True)
        return statistics.median(recorded - plain for recorded, plain in rounds)

    def step_ratio(self, way: str) -> float:
        """A step's host time, over that without any recording."""
        rounds = zip(
            self.values(way, "ms_per_step"), self.values("none", "ms_per_step"), strict=True
        )
        return statistics.median(recorded / plain for recorded, plain in rounds)

    def million_events_per_second(self, way: str) -> float:
        return max(self.values(way, "events_per_second")) / 1e6


def run_on_standin(script: Path, build: Path, *arguments: str) -> str:
    """`./dev bench` names PyTorch's Python and the stand-in CUDA runtime in the environment."""
    environment = [
        "OMP_NUM_THREADS=1",
        f"LD_PRELOAD={os.environ['WHYOOM_STANDIN']}",
        f"PYTHONPATH={build / 'libcapture' / 'python'}",
    ]
    job = [os.environ["WHYOOM_TORCH_PYTHON"], "-B", str(script)]
    return run(["env", *environment, *job, *arguments])


def measure_capture(script: Path, build: Path, rounds: int) -> CaptureCosts:
    progress(f"measuring capture with {script.name}")
    output = run_on_standin(script, build, str(rounds), str(build / "app" / "cli" / "whyoom"))

    lines = [json.loads(line) for line in output.splitlines()]
    by_way: dict[str, list[Figures]] = {}
    for line in lines:
        by_way.setdefault(line["way"], []).append(line["figures"])
    return CaptureCosts(lines[0]["torch"], by_way)

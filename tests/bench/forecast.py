"""What a prediction for another batch costs, beside loading the recording that it is made from."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from capture import run_on_standin
from measure import progress, run

JOB = Path(__file__).with_name("forecast_job.py")
PREDICTIONS = ("batch", "batch and three remedies")
MAX_MILLISECONDS = 100.0

Figures = dict[str, float]


def measure_forecast(build: Path) -> Figures:
    progress("measuring predictions")
    with tempfile.TemporaryDirectory() as folder:
        run_on_standin(JOB, build, folder)
        (recording,) = Path(folder).glob("*.whyoom")
        program = build / "tests" / "bench" / "bench-forecast"
        figures: Figures = json.loads(run([str(program), str(recording)]))
    return figures


def forecast_table(figures: Figures) -> tuple[list[str], list[list[str]]]:
    title = f"Steps of {figures['events_per_step']:,.0f} events"
    rows = [
        [name, f"{1000 * figures[name]:.1f}", f"{figures[name] / figures['load']:.2f}"]
        for name in (*PREDICTIONS, "ranking")
    ]
    return [title, "CPU ms", "Over loading"], rows


def forecast_limits(figures: Figures) -> Iterator[tuple[str, float, float]]:
    """Each target's name, figure and upper limit."""
    for name in PREDICTIONS:
        yield f"prediction, {name}: ms", 1000 * figures[name], MAX_MILLISECONDS

"""What to record, and how a runner passes that on to its job."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

DEFAULT_MAX_SIZE = 1 << 30
MIN_MAX_SIZE = 1 << 20
MAX_NUMBER = 1 << 55

_SIZE = re.compile(r"([0-9]+(?:\.[0-9]+)?) ?(?:b|([kmgt])(i?b|i)?)?", re.IGNORECASE)


def parse_size(text: str) -> int:
    """Reads "1500000", "512MiB", "1.5 GB" or "40G". A lone K, M, G or T counts in 1024s."""
    match = _SIZE.fullmatch(text)
    if match is None:
        raise ValueError(f"max_size must be a size such as 512MiB or 4GB, but is {text!r}")
    number, prefix, ending = match.groups("")
    base = 1000 if ending.lower() == "b" else 1024
    power = " kmgt".index(prefix.lower() or " ")
    return int(min(float(number) * base**power, MAX_NUMBER) + 0.5)


class Options(NamedTuple):
    folder: str
    max_size: int = DEFAULT_MAX_SIZE
    start_step: int = 0
    stop_step: int | None = None
    cpu: bool | None = None  # None: until the job allocates on a GPU
    operators: bool = False
    source: bool = True
    holders: bool = True
    exits_at_stop: bool = False  # for `whyoom fit`

    def check(self) -> None:
        if not MIN_MAX_SIZE <= self.max_size <= MAX_NUMBER:
            raise ValueError(f"max_size must be at least 1 MiB, but is {self.max_size}")
        if not 0 <= self.start_step <= MAX_NUMBER:
            raise ValueError(f"start_step must not be negative, but is {self.start_step}")
        if self.stop_step is not None and self.stop_step <= self.start_step:
            raise ValueError(f"stop_step must be above {self.start_step}, but is {self.stop_step}")

    @staticmethod
    def from_environment(variables: Mapping[str, str] = os.environ) -> Options:
        """wc-runner.c sets these variables."""
        return Options(
            variables["WHYOOM_RUN_FOLDER"],
            int(variables["WHYOOM_RUN_MAX_SIZE"]),
            int(variables["WHYOOM_RUN_START_STEP"]),
            int(variables["WHYOOM_RUN_STOP_STEP"]) or None,
            variables["WHYOOM_RUN_CPU"] == "1" or None,
            variables.get("WHYOOM_RUN_OPERATORS") == "1",
            variables.get("WHYOOM_RUN_SOURCE") != "0",
            variables.get("WHYOOM_RUN_HOLDERS") != "0",
            variables.get("WHYOOM_RUN_EXIT") == "1",
        )

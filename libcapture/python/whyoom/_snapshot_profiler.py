"""PyTorch's own memory history, for a range of steps and at each OOM."""

from __future__ import annotations

import functools
import logging
import numbers
import os
from pathlib import Path

from . import _oom_observer
from ._dumps import dump, log_beside_start
from ._torch_hooks import when_started


def _check_whole_number(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}")


def _check_steps(start_step: int | None, stop_step: int | None) -> None:
    if start_step is not None:
        _check_whole_number("start_step", start_step)
        if start_step < 0:
            raise ValueError(f"start_step must not be negative, but is {start_step}")
    if stop_step is not None:
        _check_whole_number("stop_step", stop_step)
        if stop_step <= 0:
            raise ValueError(f"stop_step must be positive, but is {stop_step}")

    if start_step is None:
        return
    if stop_step is None:
        raise ValueError("start_step needs a stop_step, which is when the snapshot is written")
    if start_step >= stop_step:
        raise ValueError(f"start_step ({start_step}) must be less than stop_step ({stop_step})")


class SnapshotProfiler:
    """Writes snapshots of PyTorch's CUDA memory history into folders under `output_dir`.

    Call `step()` after each training step. Recording starts when the count reaches `start_step`,
    or at once if that is 0 or None. At `stop_step`, `step_N_rankR/` is written and recording
    stops. With `enable_oom_observer`, each OOM writes `oom_rankR/`. `max_entries` is the number of
    latest events that PyTorch keeps for each device.

    This is not a context manager, since a block would conflict with the range of steps.
    """

    def __init__(
        self,
        output_dir: str | os.PathLike[str],
        start_step: int | None = None,
        stop_step: int | None = None,
        max_entries: int = 100_000,
        enable_oom_observer: bool = True,
    ) -> None:
        _check_steps(start_step, stop_step)
        _check_whole_number("max_entries", max_entries)
        if max_entries <= 0:
            raise ValueError(f"max_entries must be positive, but is {max_entries}")
        if stop_step is None and not enable_oom_observer:
            raise ValueError("nothing would be written: set stop_step or enable_oom_observer")

        # The job may change its working folder later.
        self._output_dir = Path(output_dir).absolute()
        self._start_step = start_step
        self._stop_step = stop_step
        self._max_entries = int(max_entries)
        self._steps_done = 0
        self._recording = False

        if enable_oom_observer:
            _oom_observer.add(self._output_dir, functools.partial(dump, self._output_dir, "oom"))
        if not start_step:
            self.start()

    def start(self) -> None:
        """Start recording with an empty history, unless this profiler already records."""
        self._set_recording(True)

    def stop(self) -> None:
        """Stop recording and discard the history. OOMs are still dumped, without events."""
        self._set_recording(False)

    def step(self) -> None:
        """Count a finished step, then start, or dump and stop, if the count has come to that."""
        self._steps_done += 1
        if self._steps_done == self._start_step:
            self.start()
        elif self._steps_done == self._stop_step:
            dump(self._output_dir, f"step_{self._steps_done}")
            self.stop()

    def _set_recording(self, recording: bool) -> None:
        import torch

        if recording != self._recording:
            self._recording = recording
            # PyTorch would initialise CUDA for this, so wait until the job does.
            when_started(torch.cuda, lambda: self._switch_history(recording))

    def _switch_history(self, recording: bool) -> None:
        import torch

        try:
            torch.cuda.memory._record_memory_history(None)
            if recording:
                # Resolving C++ frames can hold up a dump for minutes.
                torch.cuda.memory._record_memory_history(
                    stacks="python", max_entries=self._max_entries
                )
        except Exception as error:
            message = f"whyoom: could not switch PyTorch's memory history: {error}"
            log_beside_start(logging.ERROR, message)

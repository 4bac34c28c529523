"""Looks at the job's objects when the library asks for it; see wc-census.h.

A census runs none of the job's code, allocates no tensor, and keeps only weak references.
"""

from __future__ import annotations

import sys

from . import _library, _training_setup
from ._modules import Modules
from ._source import Source
from ._tensors import Tensors
from ._torch_hooks import is_from_signal_handler, untraced

# WcCensusPart
MODULES = 1 << 0
TENSORS = 1 << 1
GRADIENTS = 1 << 2
INPUTS = 1 << 3
SOURCE = 1 << 4
EVERYTHING = 1 << 5

MAX_DESCRIPTIONS = 16


class Census:
    """Of one recording."""

    def __init__(self, has_source: bool) -> None:
        self.has_source = has_source
        self.modules = Modules()
        self.tensors = Tensors(self.modules)
        self.has_complained = False
        self._source = Source()
        self.n_descriptions = 0

    def _describe_training(self) -> None:
        """A search for a batch size may come before the optimizer is made."""
        if self.n_descriptions < MAX_DESCRIPTIONS:
            self.n_descriptions += 1
            _training_setup.record(self.modules)

    def take(self, part: int) -> bool:
        """Returns whether it has found anything new."""
        if part == GRADIENTS:
            return self.tensors.name_gradients()
        if part == TENSORS:
            return self.tensors.name_lasting(with_shapes=False)
        if part == INPUTS:
            return self.tensors.name_inputs()
        is_news = False
        if part in (MODULES, EVERYTHING):
            is_news = self.modules.find()
            self.tensors.name_lasting(with_shapes=True)
        if part == EVERYTHING:
            self.tensors.name_gradients(with_shapes=True)
            self._describe_training()
        if part in (SOURCE, EVERYTHING):
            self._source.take_new_lines(keeps_them=self.has_source)
        return is_news


_census: Census | None = None


@untraced
def _take(part: int) -> bool:
    census = _census
    if census is None:
        return False
    try:
        with sys.modules["torch"]._C.DisableTorchFunction():
            return census.take(part)
    except (RecursionError, MemoryError):
        return False
    except Exception as error:
        if is_from_signal_handler(error):
            raise
        if not census.has_complained:
            census.has_complained = True
            _library.say(f"some tensors or modules may lack a name: {error!r}. The job runs on.")
        return False


def start(has_source: bool) -> None:
    global _census
    _census = Census(has_source)
    _library.check(_library.load().whyoom_private_start_census(_take))


def restart() -> None:
    """For the new recording of a forked child."""
    if _census is not None:
        start(_census.has_source)


def stop() -> None:
    global _census
    _library.load().whyoom_private_stop_census()
    _census = None


def take_now() -> None:
    if _census is not None and _library.recording_path() is not None:
        _take(EVERYTHING)


def take_source() -> None:
    if _census is not None and _library.recording_path() is not None:
        _take(SOURCE)


def allow_descriptions() -> None:
    """Each cell of a notebook may train something else."""
    if _census is not None:
        _census.n_descriptions = 0


def note_optimizer(optimizer: object) -> None:
    if _census is not None:
        _census.modules.add_optimizer(optimizer)


def after_step() -> None:
    census = _census
    if census is not None:
        _library.load().whyoom_private_census_after_step(census.tensors.has_new_state())

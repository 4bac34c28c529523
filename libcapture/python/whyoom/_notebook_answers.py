"""What to show under a cell that has run out of memory, or that `%%whyoom` has measured."""

from __future__ import annotations

import json
import sys

from . import _ending, _holders, _recording
from ._ask_command import CommandError, ask
from ._holder_ipython import IPYTHON, LAST_ERROR
from ._notebook_view import Answer, Section

MAX_HOLDERS = 6
MIN_NOTED_BYTES = 1 << 20
NOT_RECORDED = "The kernel is not being recorded, so there is no more to tell."


def _ask(*options: str) -> list[Answer]:
    path = _recording.current_path()
    if path is None:
        raise CommandError(NOT_RECORDED)
    answers: list[Answer] = json.loads(ask("cell", path, *options))["answers"]
    return answers


def _answer_with_holders(headline: str, why: str, holders: list[_holders.Holder]) -> Answer:
    """For when the command cannot be asked."""
    sections: list[Section] = [{"paragraphs": [why]}]
    if holders:
        points = [str(holder) for holder in holders[:MAX_HOLDERS]]
        sections.append({"heading": "Who holds the memory now", "points": points})
    return {"headline": headline, "sections": sections}


def measure_traceback(holders: list[_holders.Holder]) -> int:
    """The bytes that only the last error keeps, or 0 if they are not worth a word."""
    kept = (each for each in holders if (each.file, each.path) == (IPYTHON, LAST_ERROR))
    size = sum(each.retained_bytes for each in kept)
    return size if size >= MIN_NOTED_BYTES else 0


def _note_traceback(holders: list[_holders.Holder]) -> list[Section]:
    """The cell's next run would begin with this much less room."""
    size = measure_traceback(holders)
    note = (
        f"The traceback above now holds {_holders.format_size(size)}. "
        "Run “%whyoom free” before you try again."
    )
    return [{"paragraphs": [note]}] if size > 0 else []


def _explain_on_gpu(error: BaseException, oom: _ending.Oom) -> Answer:
    try:
        with _ending.noted_for_now(error, oom):
            [answer] = _ask(f"--device={oom.device}")
    except CommandError as fault:
        holders = _holders.find_unrecorded(oom.device)
        answer = _answer_with_holders(f"GPU {oom.device}: Out of memory", str(fault), holders)
    else:
        holders = _holders.find_unrecorded(oom.device)
    answer["sections"] += _note_traceback(holders)
    return answer


def explain(error: BaseException) -> list[Answer]:
    """Nothing unless the cell has died of an OOM of its own."""
    oom = _ending.find_new_oom(error) if "torch" in sys.modules else None
    if oom is None:
        return []
    if oom.device != _ending.CPU:
        return [{**_explain_on_gpu(error, oom), "is_alarm": True}]
    holders = _holders.find_unrecorded("cpu")
    why = "It is the host's memory that ran out, and not a GPU's."
    answer = _answer_with_holders("CPU: Out of memory", why, holders)
    answer["sections"] += _note_traceback(holders)
    return [{**answer, "is_alarm": True}]


def measure() -> list[Answer]:
    _recording.bring_up_to_date()
    try:
        answers = _ask("--memory")
    except CommandError as fault:
        headline = "This cell was not measured"
        return [_answer_with_holders(headline, str(fault), _holders.find_unrecorded(None))]
    return answers or [{"headline": "This cell made and freed no recorded tensor", "sections": []}]

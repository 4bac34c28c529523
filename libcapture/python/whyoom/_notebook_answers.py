"""What to show under a cell that has run out of memory, or that `%%whyoom` has measured."""

from __future__ import annotations

import collections
import json
import re
import sys

from . import _cell_variables, _cells, _ending, _holders, _library, _recording
from ._ask_command import CommandError, ask
from ._holder_ipython import IPYTHON, LAST_ERROR
from ._notebook_view import Answer, Section

MAX_HOLDERS = 6
MIN_NOTED_BYTES = 1 << 20
LEFT_OVER_DIVISOR = 10
# Within the size of a property.
MAX_VARIABLES_BYTES = 8000
AFTER_VARIABLE = re.compile(r"\W")
DELETION = re.compile(r"[“„]del ([\w, ]+)")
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


def _list_deleted(answer: Answer) -> list[str]:
    """The variables that its fix deletes, which a second `del` would stumble over."""
    fixes = (section for section in answer["sections"] if section.get("is_fix"))
    text = " ".join(paragraph for fix in fixes for paragraph in fix.get("paragraphs", ()))
    return [name for names in DELETION.findall(text) for name in names.split(", ")]


def _list_left_by_cell(holders: list[_holders.Holder], made: set[str]) -> dict[str, int]:
    """The bytes of each variable that the cell makes, and that holds or shares any."""
    left: dict[str, int] = collections.Counter()
    for holder in holders:
        name = AFTER_VARIABLE.split(holder.path)[0]
        if holder.scope == "global" and name in made:
            left[name] += holder.bytes
            sharers = (AFTER_VARIABLE.split(path)[0] for path in holder.shared_with)
            left.update({sharer: 0 for sharer in sharers if sharer in made})
    return left


def _note_leftovers(answer: Answer, holders: list[_holders.Holder], source: str) -> None:
    """The cell's next run would begin with this much less room."""
    size = measure_traceback(holders)
    made = _cell_variables.list_made(_cells.find_shell(), source)
    left = _list_left_by_cell(holders, made.difference(_list_deleted(answer)))
    if sum(left.values()) > sum(holder.bytes for holder in holders) // LEFT_OVER_DIVISOR:
        note = (
            f"This cell has left {_holders.format_size(size + sum(left.values()))} behind. "
            f"Run “del {', '.join(left)}” and “%whyoom free” before you try again."
        )
    elif size > 0:
        note = (
            f"The traceback above now holds {_holders.format_size(size)}. "
            "Run “%whyoom free” before you try again."
        )
    else:
        return
    answer["sections"].append({"paragraphs": [note]})


def _record_used_variables(source: str) -> None:
    """Part of the list would make the others seem idle."""
    names = " ".join(_cell_variables.list_used(_cells.find_shell(), source))
    is_whole = len(_library.encode(names)) <= MAX_VARIABLES_BYTES
    _library.add_property("cell_variables", f" {names} " if is_whole else "")


def _explain_on_gpu(error: BaseException, oom: _ending.Oom, source: str) -> Answer:
    _record_used_variables(source)
    try:
        with _ending.noted_for_now(error, oom):
            [answer] = _ask(f"--device={oom.device}")
    except CommandError as fault:
        holders = _holders.find_unrecorded(oom.device)
        answer = _answer_with_holders(f"GPU {oom.device}: Out of memory", str(fault), holders)
    else:
        holders = _holders.find_unrecorded(oom.device)
    _note_leftovers(answer, holders, source)
    return answer


def explain(error: BaseException, source: str) -> list[Answer]:
    """Nothing unless the cell with this source has died of an OOM of its own."""
    oom = _ending.find_new_oom(error) if "torch" in sys.modules else None
    if oom is None:
        return []
    if oom.device != _ending.CPU:
        return [{**_explain_on_gpu(error, oom, source), "is_alarm": True}]
    holders = _holders.find_unrecorded("cpu")
    why = "It is the host's memory that ran out, and not a GPU's."
    answer = _answer_with_holders("CPU: Out of memory", why, holders)
    _note_leftovers(answer, holders, source)
    return [{**answer, "is_alarm": True}]


def measure() -> list[Answer]:
    _recording.bring_up_to_date()
    try:
        answers = _ask("--memory")
    except CommandError as fault:
        headline = "This cell was not measured"
        return [_answer_with_holders(headline, str(fault), _holders.find_unrecorded(None))]
    return answers or [{"headline": "This cell made and freed no recorded tensor", "sections": []}]

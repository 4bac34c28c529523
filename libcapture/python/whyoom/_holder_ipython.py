"""What IPython keeps by itself: the results of cells, and the last error.

It keeps each under several names, none of which frees anything alone. So a search sees the user's
namespace without those, and each result and the error once.
"""

from __future__ import annotations

import gc
import re
import sys
from collections.abc import Iterator, Sequence
from typing import Any

# In place of a holder's file. wo-holder.c has it too.
IPYTHON = "IPython"
LAST_ERROR = "sys.last_traceback"
MAX_NAMED_RESULTS = 4

LATEST_RESULTS = ("_", "__", "___")
RESULT_NAME = re.compile(r"_{1,3}|_\d+")
SHELL_NAMES = ("Out", "_oh", "get_ipython", "exit", "quit")
ERROR_NAMES = ("last_type", "last_value", "last_traceback", "last_exc")


def _list_aliases(shell: Any) -> Iterator[str]:
    """The names in the user's namespace that stand for results. `_` may be the user's own."""
    hidden = shell.user_ns_hidden
    for name, value in dict.copy(shell.user_ns).items():
        if type(name) is not str or not RESULT_NAME.fullmatch(name):
            continue
        if value is hidden.get(name) or value is getattr(shell.displayhook, name, None):
            yield name


def _find_results(shell: Any) -> dict[int | str, Any]:
    """By a cell's number, or by its name for one that is no longer in `Out`."""
    results: dict[int | str, Any] = dict.copy(shell.history_manager.output_hist)
    others = {name: getattr(shell.displayhook, name) for name in LATEST_RESULTS}
    hidden = dict.copy(shell.user_ns_hidden)
    named = [*others.items(), *(item for item in hidden.items() if RESULT_NAME.fullmatch(item[0]))]
    seen = {id(value) for value in results.values()}
    for name, value in named:
        if id(value) not in seen:
            seen.add(id(value))
            results.setdefault(name, value)
    return results


class Kept:
    """One search's view of a shell. `results` and `users_names` are among its roots."""

    def __init__(self, shell: Any) -> None:
        self.results = _find_results(shell)
        self.users_names = dict.copy(shell.user_ns)
        hidden = shell.user_ns_hidden
        shells_own = [name for name in SHELL_NAMES if shell.user_ns.get(name) is hidden.get(name)]
        for name in (*_list_aliases(shell), *shells_own):
            self.users_names.pop(name, None)
        self.all_names = shell.user_ns
        self.ignored = [shell.user_ns, hidden, shell.history_manager.output_hist]
        self.ignored += [shell.displayhook, shell.last_execution_result, shell.InteractiveTB]
        self._errors = [vars(sys).get(name) for name in ERROR_NAMES]

    def name_result(self, result: object) -> str:
        key = next(key for key, each in reversed(self.results.items()) if each is result)
        return key if isinstance(key, str) else f"Out[{key}]"

    def is_last_error(self, thing: object) -> bool:
        return any(thing is each for each in self._errors)


def join_results(names: Sequence[str]) -> str:
    """As in "Out[3, 7]". The largest must come first."""
    named = names[:MAX_NAMED_RESULTS]
    keys = [name[len("Out[") : -1] for name in named if name.startswith("Out[")]
    keys.sort(key=lambda key: (len(key), key))
    keys += ["..."] * (len(names) > len(named))
    others = [name for name in named if not name.startswith("Out[")]
    return ", ".join([f"Out[{', '.join(keys)}]", *others] if keys else others)


def let_go(shell: Any) -> None:
    """`%reset out` misses the last three results in some versions, and nothing clears the error."""
    for name in list(_list_aliases(shell)):
        del shell.user_ns[name]
    for name in list(filter(RESULT_NAME.fullmatch, shell.user_ns_hidden)):
        del shell.user_ns_hidden[name]
    for name in LATEST_RESULTS:
        setattr(shell.displayhook, name, "")
    shell.history_manager.output_hist.clear()

    for name in ERROR_NAMES:
        vars(sys).pop(name, None)
    shell.InteractiveTB.tb = None
    shell.last_execution_result = None
    # An error and the frames of its traceback are a cycle.
    gc.collect()

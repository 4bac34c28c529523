"""Stacks for the events of a `torch.profiler` run, from the calls and operators around them."""

from __future__ import annotations

import os
import sys
from typing import Any

from torch._C._profiler import _EventType

Frame = dict[str, Any]


class Stacks:
    """Equal frames are one object, which a pickle then holds once."""

    def __init__(self) -> None:
        self._frames: dict[tuple[str, int, str], Frame] = {}

    def of(self, event: Any) -> list[Frame]:
        """The frames around an event, innermost first."""
        frames = []
        in_python = False
        while (event := event.parent) is not None:
            if event.tag == _EventType.TorchOp and not in_python:
                frames.append(self._frame("", 0, event.name))
            elif event.tag in (_EventType.PyCall, _EventType.PyCCall):
                # An operator such as `+` is no call, so only the function around it is known.
                if event.tag == _EventType.PyCall and not in_python:
                    frames.append(self._python_frame(event.extra_fields.callsite))
                # The profiler makes a thread's outermost function its own caller.
                if event.tag == _EventType.PyCCall or event.parent is not None:
                    frames.append(self._python_frame(event.extra_fields.caller))
                in_python = True
        return frames

    def _python_frame(self, state: Any) -> Frame:
        return self._frame(state.file_name, state.line_number, state.function_name)

    def _frame(self, filename: str, line: int, name: str) -> Frame:
        key = (filename, line, name)
        if key not in self._frames:
            self._frames[key] = {"filename": _full_path(filename), "line": line, "name": name}
        return self._frames[key]


def _full_path(filename: str) -> str:
    """The profiler cuts import folders off, but they tell a library from the user's own code."""
    candidates = (os.path.join(folder, filename) for folder in sys.path)
    return next((os.path.abspath(path) for path in candidates if os.path.isfile(path)), filename)

"""Reads `.grad` while another thread may be in `zero_grad()`.

Setting `.grad` to None releases the GIL halfway, and reading it just then crashes the process.
"""

from __future__ import annotations

import opcode
import sys
import threading
from collections.abc import Sequence
from types import FrameType
from typing import Any

SETTERS = (opcode.opmap["STORE_ATTR"], opcode.opmap["DELETE_ATTR"])


def _is_setting(frame: FrameType | None) -> bool:
    while frame is not None:
        code = frame.f_code
        if "grad" in code.co_names and code.co_code[frame.f_lasti] in SETTERS:
            return True
        frame = frame.f_back
    return False


def is_another_thread_setting() -> bool:
    """The answer holds until this thread next gives up the GIL, so ask at the last moment."""
    frames = sys._current_frames()
    del frames[threading.get_ident()]
    return any(map(_is_setting, frames.values()))


def read(tensors: Sequence[Any]) -> list[Any]:
    """Each leaf's gradient or None. It is None for all while another thread is setting one."""
    get_gradient = sys.modules["torch"]._C.TensorBase.grad.__get__
    if is_another_thread_setting():
        return [None] * len(tensors)
    return list(map(get_gradient, tensors))  # runs no bytecode, so it keeps the GIL

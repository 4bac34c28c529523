"""Starts recording in each Python process of a job that `whyoom run` has started.

Python runs the first `sitecustomize` on its path, so this one also runs the one that it hides. Any
Python 3 must be able to read this file, since a job may call an old one.
"""

import importlib
import importlib.util
import os
import sys

OLDEST_PYTHON = (3, 9)
BOOT_FOLDER = os.path.dirname(os.path.abspath(__file__))


def _run_hidden_customization() -> None:
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != BOOT_FOLDER]
    ours = sys.modules.pop("sitecustomize")
    try:
        if importlib.util.find_spec("sitecustomize") is not None:
            importlib.import_module("sitecustomize")
    finally:
        sys.modules.setdefault("sitecustomize", ours)


def _start_recording() -> None:
    """A job that imports `whyoom` gets this same package, whatever its environment holds."""
    if "whyoom" not in sys.modules:
        path = os.path.join(os.path.dirname(BOOT_FOLDER), "__init__.py")
        spec = importlib.util.spec_from_file_location("whyoom", path)
        if spec is None or spec.loader is None:
            raise ImportError(path)
        sys.modules["whyoom"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["whyoom"])
    importlib.import_module("whyoom._recording").begin_from_environment()


def _try_recording() -> None:
    if "WHYOOM_RUN_FOLDER" not in os.environ:
        return
    try:
        if sys.version_info < OLDEST_PYTHON:
            raise ImportError("it needs Python 3.9 or later")
        _start_recording()
    except Exception as error:
        sys.stderr.write("whyoom: this process is not recorded: " + str(error) + "\n")


try:
    _run_hidden_customization()
finally:
    _try_recording()

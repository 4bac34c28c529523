"""Runs `python -m whyoom doctor` from this copy of the package, whatever the Python has installed.

Any Python must be able to read this file, so that an old one gets a clear message.
"""

import os
import sys

OLDEST_PYTHON = (3, 9)
FOLDER = os.path.dirname(os.path.abspath(__file__))

if __name__ == "__main__":
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(
            "whyoom: recording needs Python 3.9 or later, and this is " + sys.version.split()[0]
        )

    import importlib.util
    import runpy

    sys.dont_write_bytecode = True
    sys.path[:] = [entry for entry in sys.path if entry != os.path.realpath(FOLDER)]
    if "whyoom" not in sys.modules:
        path = os.path.join(os.path.dirname(FOLDER), "__init__.py")
        spec = importlib.util.spec_from_file_location("whyoom", path)
        if spec is None or spec.loader is None:
            raise ImportError(path)
        sys.modules["whyoom"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["whyoom"])
    runpy.run_module("whyoom", run_name="__main__")

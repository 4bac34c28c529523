"""Record why a PyTorch job runs out of GPU memory. Importing this does not import PyTorch."""

from ._holders import Holder, holders
from ._notebook import load_ipython_extension, unload_ipython_extension
from ._profile import check_profiler, save_profile
from ._recording import annotate, start, step, stop
from ._report import report
from ._snapshot_profiler import SnapshotProfiler

__all__ = [
    "Holder",
    "SnapshotProfiler",
    "annotate",
    "check_profiler",
    "holders",
    "load_ipython_extension",
    "report",
    "save_profile",
    "start",
    "step",
    "stop",
    "unload_ipython_extension",
]

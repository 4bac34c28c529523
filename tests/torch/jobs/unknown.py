"""Each function makes this process look like one that Whyoom cannot record, for another reason.

Call it before the recording starts.
"""

import collections
import sys
import sysconfig
import types

import torch
from whyoom import _library


def _report_python(minor):
    version = collections.namedtuple("Version", "major minor")(3, minor)
    _library.sys = types.SimpleNamespace(**{**vars(sys), "version_info": version})


def python():
    _report_python(99)


def frames():
    _report_python(9 if sys.version_info.minor > 10 else 13)


def free_threading():
    sysconfig.get_config_vars()["Py_GIL_DISABLED"] = 1


def allocator():
    _library.load().whyoom_private_begin_cuda = lambda: b"no known allocator"


def events():
    """The check expects a snapshot's markers to arrive in the layout that it knows."""
    real = torch._C._cuda_memorySnapshot

    def without_markers(*_):
        torch._C._cuda_memorySnapshot = real
        return {"segments": []}

    torch._C._cuda_memorySnapshot = without_markers


def rocm():
    """Only Whyoom is told, since PyTorch would go on to look for AMD's libraries."""

    class Version(types.ModuleType):
        def __getattr__(self, name):
            is_ours = sys._getframe(1).f_globals["__name__"].startswith("whyoom.")
            return "6.4.0" if name == "hip" and is_ours else getattr(real, name)

    real, torch.version = torch.version, Version("torch.version")

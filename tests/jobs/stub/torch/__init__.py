"""As much of PyTorch as finding a job and switching its recording on need. It allocates nothing."""

import builtins
import mmap
import os
import threading
import types

__version__ = "0+stub"

# From outside, this mapping is what shows that a process has loaded PyTorch.
with open(os.environ["STUB_TORCH_LIBRARY"], "rb") as _file:
    _mapping = mmap.mmap(_file.fileno(), 0, prot=mmap.PROT_READ)

# Lets a test keep the import half done.
getattr(builtins, "while_importing_torch", bool)()

cuda = types.SimpleNamespace(_initialization_lock=threading.Lock(), is_initialized=bool)


def _lazy_call(_function):
    with cuda._initialization_lock:
        pass


cuda._lazy_call = _lazy_call

"""`window_job.py recording|unprepared`: the jobs of this folder's tests, for the window's tests."""

import ctypes
import os
import sys
import textwrap
from pathlib import Path

from attaching import ALLOW_TRACING
from harness import PACKAGES, RECORDING, STUB, UNPREPARED


def allocate():
    """For a test to call once it has attached, since the stub has no allocator."""
    capture = ctypes.CDLL(str(PACKAGES / "whyoom" / "libwhyoom-capture.so"))
    address, size = ctypes.c_void_p(1 << 30), ctypes.c_size_t(2 << 20)
    capture.whyoom_record_segment_alloc(1, address, size, None, None)
    capture.whyoom_record_alloc(1, address, size, size, None, None)


library = Path("libtorch_python.so")
if not library.exists():
    library.write_bytes(b"stub")
os.environ["STUB_TORCH_LIBRARY"] = str(library)
sys.path.insert(0, str(STUB))
exec(ALLOW_TRACING + textwrap.dedent(RECORDING if sys.argv[1] == "recording" else UNPREPARED))

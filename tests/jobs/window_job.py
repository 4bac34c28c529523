"""`window_job.py recording|unprepared`: the jobs of this folder's tests, for the window's tests."""

import os
import sys
import textwrap
from pathlib import Path

from attaching import ALLOW_TRACING
from harness import RECORDING, STUB, UNPREPARED

library = Path("libtorch_python.so")
if not library.exists():
    library.write_bytes(b"stub")
os.environ["STUB_TORCH_LIBRARY"] = str(library)
sys.path.insert(0, str(STUB))
exec(ALLOW_TRACING + textwrap.dedent(RECORDING if sys.argv[1] == "recording" else UNPREPARED))

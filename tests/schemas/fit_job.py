"""A job for `whyoom fit` without PyTorch. It asks a card of 100 MiB for 20 MiB times its value."""

import ctypes
import os
import sys
from ctypes import c_size_t, c_uint64, c_void_p

MIB = 1 << 20
CAPACITY = 100 * MIB

library = ctypes.CDLL(sys.argv[1])
size = c_size_t(int(sys.argv[2]) * 20 * MIB)
address = c_void_p(1 << 32)

assert library.whyoom_start(os.environb[b"WHYOOM_RUN_FOLDER"], c_uint64(0)) == 0
if size.value > CAPACITY:
    library.whyoom_record_oom(0, size, c_size_t(CAPACITY), None, None)
    sys.exit(1)
library.whyoom_record_segment_alloc(0, address, size, None, None)
library.whyoom_record_alloc(0, address, size, size, None, None)

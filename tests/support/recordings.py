"""Recordings put together by hand, after libcapture/format/wc-format.h."""

import struct

CHUNK_SIZE = 65536
ALLOC, FREE_REQUESTED, FREE_COMPLETED, FREE = 1, 2, 3, 4
SEGMENT_ALLOC, SEGMENT_FREE, SEGMENT_MAP, SEGMENT_UNMAP, OOM, ANNOTATE = 5, 6, 7, 8, 9, 11
STEP, RANGE_BEGIN, RANGE_END, SAMPLE, CLOCK, TENSOR, INPUTS = 32, 33, 34, 35, 36, 39, 40
DESCRIBED, OLDER = 64, 128
CPU = 255
STRING, FRAME, STACK, QUEUE, THREAD, PROPERTY = range(1, 7)
ORIGIN, SHAPE, MODULE, INPUT_LIST, SOURCE, SEARCH, HELD, CELL = range(7, 15)

SYMBOLS = [
    (STRING, b"train.py"),
    (STRING, b"forward"),
    (FRAME, struct.pack("<IIi", 1, 2, 10)),
    (STACK, struct.pack("<I", 1)),
    (QUEUE, struct.pack("<4Q", 0, 0, 0, 1)),
    (QUEUE, struct.pack("<4Q", 7, 0, 1, 1)),
    (THREAD, b"MainThread"),
    (PROPERTY, b"command=python train.py"),
    (PROPERTY, b"first_step=0"),
    (PROPERTY, b"allocator.roundup_power2_divisions.1=4"),
    (STRING, b"float32"),
    (STRING, b"Linear"),
    (STRING, b"layers.3.up"),
    (SHAPE, struct.pack("<II2q", 3, 0, 1024, 1024)),
    (MODULE, struct.pack("<3I", 4, 0, 0)),
    (MODULE, struct.pack("<3I", 4, 5, 1)),
    (ORIGIN, struct.pack("<8I2H4B", 1, 1, 1, 2, 2, 2, 2, 2, 1, 1, 2, 1, 0, 0)),
    (INPUT_LIST, struct.pack("<II", 2, 1)),
    (SOURCE, struct.pack("<II", 1, 9) + b"def forward(x):\n    return up(x)\n"),
]


def record(kind, address, size=0, time=0, device=0, queue=1, slack=1, stack=1):
    where = (kind, device, queue, stack, address)
    return struct.pack("<BBHIQIHHII", *where, size & 0xFFFF_FFFF, size >> 32, 1, time, slack)


def described(kind, address, size=0, time=0, extra=1):
    """With the one origin and the one shape. A TENSOR's `size` is its module."""
    where = (kind if kind == TENSOR else kind | DESCRIBED, 0, 1, 1, address)
    return struct.pack("<BBHIQIHHII", *where, size & 0xFFFF_FFFF, size >> 32, 0, time, extra)


def link(index):
    return index << 24 | index


def chunk(index, payload, next_index=0):
    return struct.pack("<4Q", link(index), link(next_index), len(payload), 0) + payload


def search_symbols(time, addresses, size):
    """A search at an OOM, which finds the blocks in a local container."""
    count, total = len(addresses), len(addresses) * size
    holder = struct.pack(
        "<5I2BH4Q2I", 5, 1, 2, 4, 10, 2, 2, 0, count, total, total, total, count, 0
    )
    return [
        (HELD, struct.pack(f"<II{count}Q", 1, 0, *addresses)),
        (SEARCH, struct.pack("<QQI4B", time, total, 1, 0, 1, 0, 0) + holder),
    ]


def cell_symbol(time, number, n_lines_above=0):
    """Makes the one file a notebook's cell."""
    return CELL, struct.pack("<Q4I", time, 1, number, n_lines_above, 0)


def chunks(history, *event_runs, more_symbols=()):
    """The header, the symbols, the thinned history and a chunk for each run of events, unpadded."""
    start = struct.pack("<8sIIqQQQ", b"\x89WHYOOM\n", 2, 1, 1_700_000_000_000_000, 42, link(1), 0)
    header = start + struct.pack("<10Q", link(2) if history else 0, link(3), *[0] * 8)
    symbols = b"".join(
        struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)
        for kind, data in (*SYMBOLS, *more_symbols)
    )
    parts = [header, chunk(1, symbols), chunk(2, b"".join(history))]
    for index, run in enumerate(event_runs, start=3):
        is_last = index == len(event_runs) + 2
        parts.append(chunk(index, b"".join(run), 0 if is_last else index + 1))
    return parts


def recording(history, *event_runs):
    return b"".join(part.ljust(CHUNK_SIZE, b"\0") for part in chunks(history, *event_runs))

"""A small consistent snapshot for tests to vary, and its figures."""

import unittest

from command import summarise
from pickles import BASE, MIB, block, event, segment

PLAIN_FIGURES = {
    "events": 5,
    "allocations": 2,
    "final_requested_bytes": 100,
    "final_allocated_bytes": 512,
    "final_reserved_bytes": 2 * MIB,
    "peak_requested_bytes": 1100,
    "peak_allocated_bytes": 1536,
    "peak_reserved_bytes": 2 * MIB,
}


def plain(base=BASE):
    """Two allocations, of which the second is freed."""
    trace = [
        event("segment_alloc", base, 2 * MIB),
        event("alloc", base, 100),
        event("alloc", base + 512, 1000),
        event("free_requested", base + 512, 1000),
        event("free_completed", base + 512, 1000),
    ]
    blocks = [block(base, 512, 100), block(base + 512, 2 * MIB - 512, 1000, "inactive")]
    return {"segments": [segment(base, blocks)], "device_traces": [trace]}


class Case(unittest.TestCase):
    def assert_figures(self, source, **expected):
        (device,) = summarise(source)["devices"]
        self.assertEqual({key: device[key] for key in expected}, expected)

    def assert_plain(self, source, **changes):
        self.assert_figures(source, **(PLAIN_FIGURES | changes))
        self.assertEqual(summarise(source)["warnings"], [])

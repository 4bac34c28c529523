"""The page size and the base that PyTorch states for an expandable segment."""

import json
import pickle
import tempfile
import unittest
from pathlib import Path

import tap
from command import whyoom
from pickles import BASE, MIB, block, event, segment

PAGE = 32 * MIB
STATED = {
    "expandable_segment_base": BASE,
    "expandable_reservation_size": 100 * PAGE,
    "expandable_segment_size": PAGE,
    "expandable_segment_handle_type": 1,
}


def two_pages(stated):
    trace, blocks = [], []
    for address in (BASE, BASE + PAGE):
        trace += [event("segment_map", address, PAGE), event("alloc", address, PAGE)]
        blocks.append(block(address, PAGE, PAGE))
    whole = segment(BASE, blocks, stream=0, is_expandable=True, **stated)
    return pickle.dumps({"segments": [whole], "device_traces": [trace]})


class Pages(unittest.TestCase):
    def is_replayed_exactly(self, stated):
        done = whyoom("whatif", "-", "--json", stdin=two_pages(stated))
        return json.loads(done.stdout)["devices"][0]["self_check"]["exact"]

    def test_the_replay_uses_the_stated_size(self):
        self.assertTrue(self.is_replayed_exactly(STATED))
        self.assertFalse(self.is_replayed_exactly({}))

    def test_impossible_values_are_passed_over(self):
        for key in list(STATED)[:3]:
            for value in (-1, 0, 3, "text", 2**64 - 1):
                with self.subTest(key=key, value=value):
                    self.assertFalse(self.is_replayed_exactly({**STATED, key: value}))

    def test_a_pickle_keeps_them(self):
        path = Path(self.enterContext(tempfile.TemporaryDirectory())) / "x.pickle"
        for options in ([], ["--redact"], ["--range", "0:1"]):
            whyoom("export", "-", "-o", path, *options, stdin=two_pages(STATED), check=True)
            [written] = pickle.loads(path.read_bytes())["segments"]
            self.assertEqual({key: written.get(key) for key in STATED}, STATED)


if __name__ == "__main__":
    tap.main()

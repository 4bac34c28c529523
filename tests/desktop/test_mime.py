"""GIO recognises snapshots by their content, and leaves other pickles alone."""

import itertools
import pickle
import pickletools
import re
import shutil
import unittest

from command import FIXTURES, SHARED
from harness import APP_ID, BUILT_DATA, MIME_TYPE, SAMPLE, run_tool, temporary_folder
from tap import main

PROTOCOLS = (2, 3, 4, 5)

SEGMENT = {
    "device": 0,
    "address": 0x7F00_0000_0000,
    "total_size": 2 << 20,
    "allocated_size": 0,
    "active_size": 0,
    "stream": 0,
    "segment_type": "small",
    "blocks": [{"size": 2 << 20, "state": "inactive"}],
}
EVENT = {"action": "segment_alloc", "addr": SEGMENT["address"], "size": 2 << 20, "stream": 0}
SNAPSHOT = {
    "segments": [SEGMENT],
    "device_traces": [[EVENT]],
    "allocator_settings": {"PYTORCH_CUDA_ALLOC_CONF": "", "max_split_size": -1},
    "external_annotations": [{"stage": "START", "name": "step", "device": 0, "time_us": 1}],
    "host_segments": [],
    "host_traces": [],
}
OTHER_DATA = [
    {},
    [],
    "segments",
    list(range(100)),
    ["device_traces", "segments"],
    {"model": {"weight": [0.5, 0.25]}, "epoch": 3},
    {"segments": [{"start": 0.0, "end": 1.5, "text": "a transcript"}], "language": "en"},
    {"external_annotations": [{"label": "cat", "box": [1, 2, 3, 4]}]},
    {"name": "results", "device_traces": []},
    [{"name": "a shop", "address": "1 High Street"}],
    [{"device": "sda", "total_size": 100, "allocated_size": 50}],
]


class ContentType(unittest.TestCase):
    def setUp(self):
        self.folder = temporary_folder(self)
        packages = self.folder / "mime" / "packages"
        packages.mkdir(parents=True)
        shutil.copy(BUILT_DATA / f"{APP_ID}.xml", packages)
        run_tool("update-mime-database", packages.parent, XDG_DATA_HOME=str(self.folder))

    def recognised(self, paths, wanted=MIME_TYPE):
        """The paths that have our type, with the system's own types competing for them."""
        arguments = ["info", "--attributes=standard::content-type", *paths]
        done = run_tool("gio", *arguments, XDG_DATA_HOME=str(self.folder), GIO_USE_VFS="local")
        types = re.findall(r"standard::content-type: (\S+)", done.stdout)
        return [path for path, found in zip(paths, types, strict=True) if found == wanted]

    def assert_snapshots(self, paths):
        self.assertTrue(paths)
        self.assertCountEqual(self.recognised(paths), paths)

    def write(self, values):
        """Pickle each value in every protocol, with and without unused memo entries."""
        paths = []
        for (index, value), protocol in itertools.product(enumerate(values), PROTOCOLS):
            plain = pickle.dumps(value, protocol)
            for style, data in {"plain": plain, "lean": pickletools.optimize(plain)}.items():
                paths.append(self.folder / f"value{index}-protocol{protocol}-{style}.pickle")
                paths[-1].write_bytes(data)
        return paths

    def test_fixtures_and_sample(self):
        self.assert_snapshots([*FIXTURES.glob("*.pickle"), SAMPLE])

    def test_public_snapshots(self):
        public = SHARED / "snapshots" / "public"
        if not public.is_dir():
            self.skipTest(f"{public} is absent; set WHYOOM_SHARED")
        self.assert_snapshots(list(public.glob("*.pickle")))

    def test_any_key_first(self):
        self.assert_snapshots(self.write({key: SNAPSHOT[key], **SNAPSHOT} for key in SNAPSHOT))

    def test_empty_list_first(self):
        pairs = itertools.product(["segments", "external_annotations"], SNAPSHOT)
        self.assert_snapshots(self.write({a: [], b: SNAPSHOT[b]} for a, b in pairs if a != b))

    def test_single_key(self):
        self.assert_snapshots(self.write({key: value} for key, value in SNAPSHOT.items()))

    def test_bare_segment_lists(self):
        sorted_keys = dict(sorted(SEGMENT.items()))
        self.assert_snapshots(self.write([[SEGMENT], [SEGMENT, dict(SEGMENT)], [sorted_keys]]))

    def test_any_file_name(self):
        paths = [self.folder / name for name in ("snapshot", "snapshot.pkl")]
        for path in paths:
            path.write_bytes(pickle.dumps(SNAPSHOT))
        self.assert_snapshots(paths)

    def test_recordings_by_content_or_name(self):
        fixture = FIXTURES / "version1.whyoom"
        renamed = shutil.copy(fixture, self.folder / "recording")
        foreign = self.folder / "notes"
        foreign.write_bytes(b" " + fixture.read_bytes()[1:])
        cut = self.folder / "cut.whyoom"
        cut.write_bytes(b"\x89WH")
        found = self.recognised([fixture, renamed, foreign, cut], "application/x-whyoom-recording")
        self.assertEqual(found, [fixture, renamed, cut])

    def test_other_pickles_are_left_alone(self):
        self.assertEqual(self.recognised(self.write(OTHER_DATA)), [])

    def test_a_key_without_a_pickle_is_left_alone(self):
        path = self.folder / "notes"
        path.write_bytes(b"  " + pickle.dumps(SNAPSHOT)[2:])
        self.assertEqual(self.recognised([path]), [])


if __name__ == "__main__":
    main()

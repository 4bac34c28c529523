"""What users mistake for a snapshot is refused with a message that says what it is."""

import gzip
import json
import os
import pickle
import struct

import tap
from command import FIXTURES, whyoom
from plain import plain
from profiles import call, trace
from refusal import Case
from wrappers import COMPRESSORS, torch_saved, torch_saved_without_zip, zipped

STATE_DICT = (
    b"\x80\x02ccollections\nOrderedDict\n)RX\x06\0\0\0weight"
    b"ctorch._utils\n_rebuild_tensor_v2\n((X\x07\0\0\0storagetQK\0tRs."
)


class NearMisses(Case):
    def test_empty_file(self):
        self.assert_refused(b"", "the file is empty")
        self.assert_refused(b"\xef\xbb\xbf\r\n", "the file is empty")

    def test_compressed_nothing(self):
        for name, compress in COMPRESSORS.items():
            with self.subTest(name):
                self.assert_fails(whyoom("summary", "-", stdin=compress(b"")), 1, "the file ")

    def test_zeros(self):
        self.assert_refused(bytes(4096), "never reached the disk")

    def test_git_lfs_pointer(self):
        pointer = b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"
        self.assert_refused(pointer, "git lfs pull")

    def test_checkpoints(self):
        header = json.dumps({"weight": {"dtype": "F32"}}).encode().ljust(128)
        checkpoints = {
            "zip": torch_saved(STATE_DICT),
            "old": torch_saved_without_zip(STATE_DICT),
            "pickle": STATE_DICT,
            "safetensors": struct.pack("<Q", len(header)) + header,
            "gguf": b"GGUF\3\0\0\0",
        }
        for name, data in checkpoints.items():
            with self.subTest(name):
                self.assert_refused(data, "a model checkpoint")

    def test_another_pickle(self):
        data = pickle.dumps({"epoch": 3})
        for wrapped in (data, gzip.compress(data), torch_saved(data)):
            self.assert_refused(wrapped, "a pickle, but not")

    def test_another_json(self):
        values = [
            {"vocab": {"a": 1}},
            {},
            [1, 2, 3],
            [[10, 2, 30, 4], [10, 2, 30, 4]],
            [[1], [[2]]],
            [{"text": "hello"}],
            {"model": {"segments": []}},
        ]
        for value in values:
            with self.subTest(value):
                self.assert_refused(json.dumps(value).encode(), "JSON, but neither")

    def test_profile_without_memory(self):
        data = json.dumps(trace([call("aten::mul", 1, 2)])).encode()
        self.assert_refused(data, "profile_memory=True, with_stack=True")

    def test_folder_without_snapshots(self):
        folder = self.make_folder()
        (folder / "model.pt").write_bytes(torch_saved(STATE_DICT))
        (folder / "train.log").write_text("[rank0]: loss 3.2")
        self.assert_fails(whyoom("explain", folder), 1, "the folder has no snapshots")

    def test_old_protocols(self):
        for protocol in (0, 1):
            self.assert_refused(pickle.dumps(plain(), protocol), "protocol 2 or later")

    def test_printed_snapshot(self):
        self.assert_refused(str(plain()).encode(), "printed Python data")

    def test_another_page(self):
        self.assert_refused(b"<!DOCTYPE html><title>base64</title>", "fetch the raw file")

    def test_memory_timeline_without_tensors(self):
        for times in ([1_700_000_000_000_000] * count for count in (1, 4, 9)):
            data = json.dumps([times, [[0] * 9] * len(times)]).encode()
            self.assert_refused(data, "only totals by category")
            self.assert_refused(gzip.compress(data), "ends in .raw.json.gz")
        page = b"<html><title>GPU Memory Timeline HTML</title><img src='data:image/png;base64,iV'>"
        self.assert_refused(page, "holds only a picture")

    def test_plot_page_without_a_snapshot(self):
        for name in (b"alloc_data", b"trace_data"):
            page = b'<!DOCTYPE html><script type="module">let %s = {"actions": [0]}' % name
            self.assert_refused(page, "open the pickle that it was made from")

    def test_own_report(self):
        report = self.make_folder() / "report.html"
        whyoom("export", FIXTURES / "private_pool.pickle", "-o", report, check=True)
        self.assert_refused(report.read_bytes(), "a web page with no snapshot")

    def test_another_archive(self):
        for files in ({}, {"notes.txt": b"hello"}):
            self.assert_refused(zipped(files), "an archive with no memory snapshot")

    def test_no_permission(self):
        path = self.make_folder() / "private.pickle"
        path.touch(mode=0)
        # Root may read any file, but not this one of the kernel's.
        if os.access(path, os.R_OK):
            path = "/proc/sys/vm/drop_caches"
        if os.access(path, os.R_OK) or not os.path.exists(path):
            self.skipTest("there is no file here that this user may not read")
        self.assert_fails(whyoom("summary", path), 1, f"{path}: Permission denied")


if __name__ == "__main__":
    tap.main()

"""Past a limit, or out of memory, the answer is a refusal: under caps on memory and CPU time."""

import bz2
import gzip
import json
import os
import pickle
import resource
import subprocess
import sys
import unittest
from pathlib import Path

import recordings as rec
import tap
from command import SOURCE, whyoom
from pickles import BASE, MIB, event, segment
from plain import plain
from profiles import CPU, call, memory, trace
from refusal import Case
from wrappers import zipped, zstd

PROTOCOL = b"\x80\x04"
# A sanitizer reserves terabytes of address space, and is several times slower.
IS_SANITIZED = b"__asan_init" in Path(os.environ["WHYOOM_CLI"]).read_bytes()


def capped(mebibytes=768, seconds=20):
    def set_limits():
        if not IS_SANITIZED:
            resource.setrlimit(resource.RLIMIT_DATA, (mebibytes * MIB,) * 2)
            resource.setrlimit(resource.RLIMIT_CPU, (seconds,) * 2)

    return {"preexec_fn": set_limits}


def bomb(start, piece, mebibytes, end=b"", compress=zstd):
    """Streams can be joined, so only one piece is ever compressed."""
    return compress(start) + compress(piece * (MIB // len(piece))) * mebibytes + compress(end)


class Limits(Case):
    def assert_refused(self, source, cause):
        super().assert_refused(source, cause, **capped())

    def test_nesting(self):
        self.assert_refused(PROTOCOL + pickle.MARK * 100_001, "nested more than 100,000 deep")
        self.assert_refused(b'{"segments":' + b"[" * 1000, "nested more than 1,000 deep")

    def test_string_length(self):
        start = PROTOCOL + pickle.BINUNICODE + (64 * MIB + 1).to_bytes(4, "little")
        self.assert_refused(start, "a string is longer than 64 MiB")
        self.assert_refused(b'{"' + b"x" * 65 * MIB, "a string is longer than 64 MiB")

    def test_number_length(self):
        self.assert_refused(b'{"segments": ' + b"9" * MIB, "more than 512 digits")

    def test_memo_index(self):
        self.assert_refused(PROTOCOL + b"Nr\xff\xff\xff\x0f.", "memo index")
        padding = PROTOCOL + pickle.BINBYTES + (200 * MIB).to_bytes(4, "little")
        jump = pickle.LONG_BINPUT + (200 * MIB).to_bytes(4, "little")
        self.assert_refused(bomb(padding, b"\0", 200, jump), "expands far more")

    def test_device_count(self):
        self.assert_refused({"device_traces": [[event("oom", 0, 1)]] * 1025}, "device 1024")

    def test_wrappers_in_wrappers(self):
        data = pickle.dumps(plain())
        for _ in range(7):
            data = gzip.compress(data)
        self.assert_refused(data, "packed more than 6 times over")

    def test_unpacked_size(self):
        skipped = PROTOCOL + pickle.BINBYTES8 + (2**50).to_bytes(8, "little")
        bombs = {
            "bytes": bomb(skipped, b"\0", 5000, compress=bz2.compress),
            "space": gzip.compress(bomb(b"[", b" ", 100_000)),
            "page": gzip.compress(bomb(b"<", b"<", 100_000)),
            "after the end": gzip.compress(bomb(pickle.dumps(plain()), b"\0", 100_000)),
            "another file": zipped({"notes": bomb(b"<", b"<", 100_000)}),
        }
        for name, data in bombs.items():
            with self.subTest(name):
                self.assert_refused(data, "expands far more")

    def test_unpacked_objects(self):
        bombs = {
            "values": (PROTOCOL, pickle.NONE),
            "lists": (PROTOCOL, pickle.EMPTY_LIST),
            "memo": (PROTOCOL + pickle.NONE, pickle.MEMOIZE),
            "items": (PROTOCOL + pickle.EMPTY_LIST, pickle.NONE + pickle.APPEND),
            "recording": (rec.recording([], []), b"x"),
            "json": (b'{"segments": [', b"1,"),
            "profile": (b'{"traceEvents": [', b'{"name":"[memory]","args":{"Bytes":8}},'),
        }
        for name, (start, piece) in bombs.items():
            with self.subTest(name):
                self.assert_refused(bomb(start, piece, 300), "expands far more")

    def test_references_behind_padding(self):
        events = [event("oom", 0, 1) for _ in range(1000)]
        snapshot = {"padding": bytes(100 * MIB), "segments": [], "device_traces": [events * 100]}
        snapshot["device_traces"] *= 1000
        self.assert_refused(zstd(pickle.dumps(snapshot)), "expands far more")

    def test_cycles(self):
        blocks, traces = [], []
        blocks.append(segment(BASE, []) | {"blocks": blocks, "frames": blocks})
        traces.append(traces)
        self.assert_refused({"device_traces": traces}, "holds something")
        done = whyoom("explain", "-", stdin=pickle.dumps({"segments": blocks}), **capped())
        self.assertEqual(done.returncode, 0)

    def test_sums(self):
        events = [memory(i, 2**55, BASE + i) for i in range(300)]
        self.assert_refused(json.dumps(trace(events)).encode(), "add up to more than")

    def test_image_size(self):
        path = self.make_folder() / "plot.png"
        options = ["-o", path, "--size", "100000x100000"]
        done = whyoom("export", "-", *options, stdin=pickle.dumps(plain()), **capped())
        self.assert_fails(done, 2, "16")
        self.assertFalse(path.exists())


class Streaming(Case):
    def assert_streams(self, start, piece, end):
        """The document is larger than all the memory that the process may have."""
        with subprocess.Popen(
            [os.environ["WHYOOM_CLI"], "summary", "--json", "-"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            **capped(mebibytes=96),
        ) as process:
            process.stdin.write(start)
            for _ in range(128):
                process.stdin.write(piece * (MIB // len(piece)))
            output, _ = process.communicate(end)
        return json.loads(output)["devices"][0]["events"]

    def test_snapshot(self):
        frames = [{"name": "forward" * 20, "filename": "model.py", "line": 1}] * 20
        piece = json.dumps(event("snapshot", 0, 0, frames=frames)).encode() + b","
        n_events = self.assert_streams(b'{"device_traces": [[', piece, b"]]}")
        self.assertEqual(n_events, 128 * (MIB // len(piece)))

    def test_profile(self):
        piece = json.dumps(call("gemm" * 100, 1, 2, "kernel")).encode() + b","
        end = json.dumps(memory(1, 8, device=(CPU, -1))).encode() + b"]}"
        self.assertEqual(self.assert_streams(b'{"traceEvents": [', piece, end), 1)


@unittest.skipIf(IS_SANITIZED, "a sanitizer cannot run under a cap on memory")
class OutOfMemory(Case):
    def assert_never_aborts(self, path):
        """Raises the cap until the file opens."""
        picture = path.with_suffix(".png")
        for n_refusals, mebibytes in enumerate(range(32, 1024, 12)):
            done = whyoom("export", path, "-o", picture, **capped(mebibytes))
            if done.returncode == 0:
                self.assertGreater(n_refusals, 2)
                return
            self.assert_fails(done, 1, "not enough free memory")
        self.fail("it never opened")

    def generate(self, shape, count):
        path = self.make_folder() / "snapshot.pickle"
        script = SOURCE / "tests" / "bench" / "generate.py"
        subprocess.run([sys.executable, script, shape, str(count), path], check=True)
        return path

    def test_long_trace(self):
        self.assert_never_aborts(self.generate("training", 400_000))

    def test_everything_alive(self):
        self.assert_never_aborts(self.generate("all-alive", 150_000))

    def test_recording(self):
        path = self.make_folder() / "job.whyoom"
        events = [rec.record(rec.ALLOC, 512 * i, 512, i, rec.CPU) for i in range(200_000)]
        runs = [events[first : first + 2000] for first in range(0, len(events), 2000)]
        path.write_bytes(rec.recording([], *runs))
        self.assert_never_aborts(path)

    def test_profile(self):
        path = self.make_folder() / "trace.json"
        piece = json.dumps(memory(1, 512)) + "," + json.dumps(call("aten::mul", 0, 2)) + ","
        path.write_text('{"traceEvents": [' + piece * 150_000 + "{}]}")
        self.assert_never_aborts(path)


if __name__ == "__main__":
    tap.main()

"""A snapshot dumped as JSON gives what its pickle gives."""

import gzip
import json
import pickle

import tap
from command import FIXTURES, SHARED, summarise, whyoom
from pickles import BASE, event
from plain import plain
from refusal import Case


def with_name(name):
    frames = [{"name": name, "filename": "model.py", "line": 1}]
    return {"device_traces": [[event("alloc", BASE, 100, frames=frames)]]}


def top_function(data):
    done = whyoom("top", "--json", "-", stdin=data, check=True)
    return json.loads(done.stdout)["groups"][0]["function"]


class Same(Case):
    def assert_same_as_pickles(self, paths):
        for path in paths:
            with self.subTest(path.name):
                data = json.dumps(pickle.loads(path.read_bytes())).encode()
                for command in ("summary", "explain"):
                    from_json = whyoom(command, "--json", "-", stdin=data, check=True)
                    self.assertEqual(from_json.stdout, whyoom(command, "--json", path).stdout)

    def test_recorded_snapshots(self):
        names = ("annotations", "cuda_graph", "expandable", "oom_leak", "streams", "two_devices")
        self.assert_same_as_pickles(FIXTURES / f"{name}.pickle" for name in names)

    def test_public_snapshots(self):
        folder = SHARED / "snapshots" / "public"
        if not folder.exists():
            self.skipTest(f"{folder} is absent")
        # The others come to hundreds of megabytes as JSON.
        paths = [path for path in folder.glob("*.pickle") if path.stat().st_size < 400_000]
        self.assert_same_as_pickles(paths)

    def test_layouts_and_encodings(self):
        indented = json.dumps(plain(), indent=2)
        files = {
            "compact": json.dumps(plain(), separators=(",", ":")).encode(),
            "indented": indented.encode(),
            "tabs and sorted keys": json.dumps(plain(), indent="\t", sort_keys=True).encode(),
            "bom and crlf": indented.replace("\n", "\r\n").encode("utf-8-sig"),
            "utf-16": indented.encode("utf-16"),
            "utf-16 big-endian": ("\ufeff" + indented).encode("utf-16-be"),
            "space around": b"\n" * 1000 + indented.encode() + b"\n\n",
            "gzip": gzip.compress(indented.encode()),
            "doubles": json.dumps(json.loads(indented, parse_int=float)).encode(),
        }
        for name, data in files.items():
            with self.subTest(name):
                self.assertEqual(summarise(data), summarise(plain()))

    def test_bare_list_of_segments(self):
        segments = plain()["segments"]
        self.assertEqual(summarise(json.dumps(segments).encode()), summarise(segments))

    def test_what_only_python_writes(self):
        snapshot = plain(base=0xFFFF_8000_0000_0000)
        extras = [float("nan"), float("inf"), -float("inf"), 2**200, {"]": '"}\\'}, None, True]
        snapshot["device_traces"][0][0]["extras"] = extras
        snapshot = {"extras": extras, **snapshot}
        self.assertEqual(summarise(json.dumps(snapshot).encode()), summarise(snapshot))

    def test_escapes(self):
        for name in ('q"b\\s/t\tn\n', "größe 快照 🙂", "lone\udc80", "\\u0041", "x" * 300_000):
            expected = top_function(pickle.dumps(with_name(name)))
            for ensure_ascii in (True, False):
                with self.subTest(ascii(name[:20]), ensure_ascii=ensure_ascii):
                    text = json.dumps(with_name(name), ensure_ascii=ensure_ascii)
                    self.assertEqual(top_function(text.encode(errors="surrogatepass")), expected)


class Damage(Case):
    def test_names_cause_and_place(self):
        causes = {
            b'{"segments" []}': "expected a colon (at byte 12)",
            b'{"segments": [] "a": 1}': "expected a comma (at byte 16)",
            b'{"segments": [}': "expected a value (at byte 14)",
            b'{"segments": [None]}': "expected a value (at byte 14)",
            b"{segments: []}": "expected a key (at byte 1)",
            b'{"segments": [{"total_size": 1.5}]}': "“total_size” is not a whole number",
        }
        for data, cause in causes.items():
            with self.subTest(data):
                self.assert_refused(data, cause)


if __name__ == "__main__":
    tap.main()

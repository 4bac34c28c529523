"""Compressed files, archives and pages give the figures of the pickle in them, under any name."""

import base64
import gzip
import os
import re
import subprocess
import threading
from pathlib import Path

import recordings as rec
import tap
from command import FIXTURES, SHARED, summarise, whyoom
from refusal import Case
from wrappers import COMPRESSORS, WRAPPERS, page, tarred, zipped

# Several read buffers long.
FIXTURE = FIXTURES / "two_devices.pickle"
DATA = FIXTURE.read_bytes()


class Wrappers(Case):
    def assert_same(self, source):
        self.assertEqual(summarise(source), summarise(FIXTURE))

    def test_each_from_a_pipe_and_under_a_false_name(self):
        path = self.make_folder() / "snapshot.json"
        for name, wrap in WRAPPERS.items():
            with self.subTest(name):
                path.write_bytes(wrap(DATA))
                self.assert_same(path)
                self.assert_same(path.read_bytes())

    def test_one_inside_another(self):
        self.assert_same(gzip.compress(tarred({"plot.html.xz": COMPRESSORS["xz"](page(DATA))})))

    def test_streams_of_several_members(self):
        for name, compress in COMPRESSORS.items():
            with self.subTest(name):
                self.assert_same(compress(DATA[:5000]) + compress(DATA[5000:]))

    def test_pages_as_editors_save_them(self):
        text = page(DATA, "Allocator State History").decode()
        pages = {
            "bom and crlf": text.replace("\n", "\r\n").encode("utf-8-sig"),
            "utf-16": text.encode("utf-16"),
            "formatted": text.replace('"base64": ', "base64:\n      ").encode(),
            "with an icon": b'<link href="data:image/png;base64,AAAA">' + text.encode(),
        }
        for name, data in pages.items():
            with self.subTest(name):
                self.assert_same(data)

    def test_key_at_the_edge_of_the_read_buffer(self):
        path = self.make_folder() / "plot.html"
        key_offset = page(DATA).index(b"base64")
        for overhang in range(12):
            padding = b"<" * ((256 << 10) - key_offset - overhang)
            path.write_bytes(padding + page(DATA))
            self.assert_same(path)

    def test_real_page(self):
        path = SHARED / "snapshots" / "public" / "embedded-pickle.html"
        if not path.exists():
            self.skipTest(f"{path} is absent")
        embedded = base64.b64decode(re.search('"base64": "(.*?)"', path.read_text())[1])
        self.assertEqual(summarise(path), summarise(embedded))

    def test_other_files_in_an_archive_are_passed_over(self):
        files = {"run/": b"", "run/log.txt": b"loss 3.2", "run/config.json": b'{"lr": 1}'}
        files |= {"run/größe.pickle": DATA, "__MACOSX/._größe.pickle": b"\0\5\26\7"}
        self.assert_same(zipped(files))
        self.assert_same(tarred(files))

    def test_several_snapshots_in_an_archive(self):
        self.assert_refused(zipped({"rank0": DATA, "rank1": DATA}), "unpack it and open the folder")

    def test_checksums_are_compared(self):
        small = (FIXTURES / "private_pool.pickle").read_bytes()
        stored = {"gzip": gzip.compress(small, 0), "zip": zipped({"snapshot": small}, 0)}
        for name, data in stored.items():
            with self.subTest(name):
                self.assert_refused(data.replace(b"inactive", b"inACTive"), f"damaged {name} data")

    def test_damage_in_the_middle(self):
        for name, compress in COMPRESSORS.items():
            with self.subTest(name):
                data = bytearray(compress(DATA))
                data[len(data) // 2] ^= 0xFF
                self.assert_fails(whyoom("summary", "-", stdin=data), 1, "(at byte ")

    def test_every_command(self):
        data = gzip.compress(DATA)
        for command in (["explain", "--json"], ["top"], ["diff", "--json", FIXTURE], ["stats"]):
            with self.subTest(command[0]):
                done = whyoom(*command, "-", stdin=data)
                self.assertEqual((done.returncode, done.stderr), (0, ""))
                self.assertEqual(done.stdout, whyoom(*command, "-", stdin=DATA).stdout)

    def test_export(self):
        folder = self.make_folder()
        whyoom("export", "-", "-o", folder / "plain.svg", stdin=DATA, check=True)
        whyoom("export", "-", "-o", folder / "packed.svg", stdin=page(DATA), check=True)
        self.assertEqual((folder / "packed.svg").read_text(), (folder / "plain.svg").read_text())


class Recordings(Case):
    # A chunk for each event.
    DATA = rec.recording(
        [], *([rec.record(rec.ALLOC, i << 12, 4096, i, rec.CPU)] for i in range(8))
    )

    def test_from_a_pipe_and_in_wrappers(self):
        path = self.make_folder() / "job"
        path.write_bytes(self.DATA)
        expected = summarise(path)
        self.assertEqual(expected["devices"][0]["peak_allocated_bytes"], 8 * 4096)
        self.assertEqual(summarise(self.DATA), expected)
        for name in (*COMPRESSORS, "zip", "tar"):
            with self.subTest(name):
                path.write_bytes(WRAPPERS[name](self.DATA))
                self.assertEqual(summarise(path), expected)

    def test_cut_off(self):
        summary = summarise(gzip.compress(self.DATA[: 6 * rec.CHUNK_SIZE]))
        self.assertEqual(summary["devices"][0]["events"], 3)
        self.assertEqual([each["code"] for each in summary["warnings"]], ["truncated"])

    def test_temporary_copy(self):
        folder = self.make_folder()
        whyoom("summary", "-", stdin=self.DATA, env=os.environ | {"TMPDIR": folder}, check=True)
        self.assertEqual(list(folder.iterdir()), [])
        absent = os.environ | {"TMPDIR": folder / "absent"}
        self.assert_refused(self.DATA, f"a temporary copy in {folder}/absent", env=absent)


class Paths(Case):
    def test_named_pipe(self):
        path = self.make_folder() / "pipe"
        os.mkfifo(path)
        threading.Thread(target=path.write_bytes, args=[gzip.compress(DATA)], daemon=True).start()
        self.assertEqual(summarise(path), summarise(FIXTURE))

    def test_process_substitution(self):
        script = '"$WHYOOM_CLI" summary <(cat "$0")'
        done = subprocess.run(["bash", "-c", script, FIXTURE], capture_output=True, text=True)
        self.assertEqual(done.stdout, whyoom("summary", FIXTURE).stdout)

    def test_folder_goes_by_content(self):
        folder = self.make_folder()
        files = {"rank0.pickle": DATA, "rank0.html": page(DATA), "rank1.html": page(DATA)}
        files |= {"rank2": gzip.compress(DATA), "rank3.pickle.gz": b"", "config.json": b"{}"}
        for name, data in files.items():
            (folder / name).write_bytes(data)
        ranks = summarise(folder)["ranks"]
        listed = [(Path(each["path"]).name, each["error"] is None) for each in ranks]
        readable = [("rank0.pickle", True), ("rank1.html", True), ("rank2", True)]
        self.assertEqual(listed, [*readable, ("rank3.pickle.gz", False)])

    def test_names_in_any_script_and_locale(self):
        folder = self.make_folder()
        expected = whyoom("summary", "--json", FIXTURE).stdout
        for name in ("two words", "снимок 快照 🙂", os.fsdecode(b"gr\xf6\xdfe\xff"), "%s\\"):
            path = folder / name
            path.write_bytes(zipped({"快照.pickle": DATA}))
            for locale in ("C", "POSIX", "C.UTF-8", "xx_XX.EUC-JP"):
                with self.subTest(name=ascii(name), locale=locale):
                    done = whyoom("summary", "--json", path, env=os.environ | {"LC_ALL": locale})
                    self.assertEqual((done.stdout, done.stderr), (expected, ""))


if __name__ == "__main__":
    tap.main()

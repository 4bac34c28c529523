"""Bad input exits 1 and bad usage exits 2, each with one line on standard error."""

import os
import pickle
from pathlib import Path

import tap
from command import FIXTURES, whyoom
from pickles import BASE, event, segment
from plain import plain
from refusal import Case

FIXTURE = FIXTURES / "private_pool.pickle"


class BadContent(Case):
    def assert_refused(self, source, cause, offset=r"\d+"):
        message = super().assert_refused(source, cause)
        self.assertRegex(message, rf"^whyoom: standard input: .* \(at byte {offset}\)$")

    def test_empty(self):
        self.assert_refused(b"", "empty", offset=0)

    def test_not_a_pickle(self):
        self.assert_refused(b"hello", "not a PyTorch memory snapshot", offset=0)

    def test_another_pickle(self):
        for value in ({"weights": [1.0]}, [1, 2, 3], "text", None, Path("a")):
            with self.subTest(value):
                self.assert_refused(value, "not a PyTorch memory snapshot")

    def test_truncated(self):
        self.assert_refused(pickle.dumps(plain())[:100], "ends too early", offset=100)

    def test_newer_protocol(self):
        self.assert_refused(b"\x80\x06}.", "protocol 6", offset=0)

    def test_damaged_instructions(self):
        causes = {
            b"\xff": "unknown instruction 0xff",
            b"h\x07": "points to nothing",
            b"\x87": "lacks its values",
            b"u": "without having begun",
            b"r\xff\xff\xff\x7f": "memo index",
        }
        for instruction, cause in causes.items():
            with self.subTest(cause):
                self.assert_refused(b"\x80\x04}" + instruction + b".", cause, offset=3)

    def test_claimed_lengths_are_not_believed(self):
        length = (2**62).to_bytes(8, "little")
        self.assert_refused(b"\x80\x04" + pickle.BINUNICODE8 + length, "string is longer")
        self.assert_refused(b"\x80\x04" + pickle.BINBYTES8 + length, "ends too early")

    def test_wrong_structure(self):
        self.assert_refused({"segments": 5}, "“segments” is not the list")
        self.assert_refused({"device_traces": [["alloc"]]}, "“device_traces” holds something")

    def test_impossible_size_names_its_event(self):
        for size in (-1, 1.5, "8", 2**56, 2**64):
            with self.subTest(size):
                data = pickle.dumps({"device_traces": [[event("alloc", BASE, size)]]})
                event_offset = data.index(pickle.EMPTY_DICT, data.index(b"device_traces"))
                self.assert_refused(data, "“size” is not a whole number", event_offset)

    def test_sizes_that_overflow_together(self):
        trace = [event("alloc", BASE + i, 2**55) for i in range(300)]
        self.assert_refused({"device_traces": [trace]}, "add up to more than")

    def test_impossible_device(self):
        self.assert_refused([segment(BASE, [], device=5000)], "device 5000")

    def test_references_that_multiply(self):
        trace = [event("oom", 0, 1)] * 100_000
        self.assert_refused({"device_traces": [trace] * 1000}, "far larger than its file")


class BadFile(Case):
    def setUp(self):
        self.folder = self.make_folder()

    def test_missing(self):
        path = self.folder / "absent.pickle"
        self.assert_fails(whyoom("summary", path), 1, f"{path}: No such file")

    def test_empty_folder(self):
        self.assert_fails(whyoom("summary", self.folder), 1, f"{self.folder}: the folder has no")

    def test_name_is_escaped(self):
        path = self.folder / os.fsdecode(b"a\nb\x1b[2J\xff.pickle")
        path.write_bytes(b"hello")
        self.assert_fails(whyoom("summary", path), 1, "a\\x0ab\\x1b[2J\ufffd.pickle: not a")

    def test_output_cannot_be_written(self):
        with FIXTURE.open("rb") as read_only:
            self.assert_fails(whyoom("summary", FIXTURE, stdout=read_only), 1, "standard output")


class BadUsage(Case):
    def test_operand_count(self):
        self.assert_fails(whyoom("summary"), 2, "expected FILE")
        self.assert_fails(whyoom("summary", FIXTURE, FIXTURE), 2, "expected FILE")

    def test_unknown_option(self):
        self.assert_fails(whyoom("--frob"), 2, "--frob")
        self.assert_fails(whyoom("summary", FIXTURE, "--fr\nob"), 2, "--fr\\x0aob")

    def test_unknown_command(self):
        self.assert_fails(whyoom("sumary", FIXTURE), 2, "neither a command nor a file")

    def test_help_is_no_error(self):
        done = whyoom("summary", "--help")
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        self.assertIn("--json", done.stdout)


if __name__ == "__main__":
    tap.main()

"""An output appears whole or not at all, and never in place of the input."""

import os
import pty
import resource
import select
import shutil
import signal
import subprocess
import time

import tap
from exporting import ExportCase, fixture

NAMES = ("x.png", "x.svg", "x.html", "x.pickle")
SOURCE = fixture("streams")
EARLIER = b"an earlier export"
# More than a pipe holds, so that writing it proves that whyoom is reading.
PIECE = 1 << 17


def fill_disk_after_4_kib():
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))


def take_signals_as_usual():
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)


class Output(ExportCase):
    def contents(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir()}

    def start_reading_a_pipe(self, stderr):
        command = [os.environ["WHYOOM_CLI"], "export", "-", "-o", "x.html"]
        options = {"stdin": subprocess.PIPE, "stderr": stderr, "bufsize": 0, "cwd": self.folder}
        environment = {**os.environ, "TERM": "xterm"}
        process = subprocess.Popen(
            command, env=environment, preexec_fn=take_signals_as_usual, **options
        )
        return self.enterContext(process)

    def test_a_full_disk_leaves_the_earlier_file(self):
        for name in NAMES:
            (self.folder / name).write_bytes(EARLIER)
            error = self.refuse(1, "export", SOURCE, "-o", name, preexec_fn=fill_disk_after_4_kib)
            self.assertEqual(error, f"whyoom: {name}: File too large\n")
        self.assertEqual(self.contents(), dict.fromkeys(NAMES, EARLIER))

    def test_a_missing_folder_is_named_before_the_input_is_read(self):
        error = self.refuse(1, "export", "absent.pickle", "-o", "nowhere/x.png")
        self.assertIn("the folder nowhere does not exist", error)

    def test_a_folder_is_not_replaced(self):
        (self.folder / "x.png").mkdir()
        self.assertIn("Is a directory", self.refuse(1, "export", SOURCE, "-o", "x.png"))

    def test_a_bad_input_leaves_the_earlier_file(self):
        (self.folder / "x.png").write_bytes(EARLIER)
        self.refuse(1, "export", "-", "-o", "x.png", stdin=SOURCE.read_bytes()[:20])
        self.assertEqual(self.contents(), {"x.png": EARLIER})

    def test_the_input_is_not_overwritten_under_any_name(self):
        source = shutil.copyfile(SOURCE, self.folder / "in.pickle")
        (self.folder / "soft.pickle").symlink_to(source)
        (self.folder / "hard.pickle").hardlink_to(source)
        for name in ("in.pickle", "./in.pickle", "soft.pickle", "hard.pickle"):
            for command in (
                ["export", source],
                ["trace_plot", source],
                ["compare", SOURCE, source],
            ):
                self.assertIn("being read", self.refuse(1, *command, "-o", name))

        with source.open("rb") as stdin:
            command = [os.environ["WHYOOM_CLI"], "export", "-", "-o", source]
            done = subprocess.run(command, stdin=stdin, capture_output=True)
        self.assertIn(b"being read", done.stderr)
        self.assertEqual(source.read_bytes(), SOURCE.read_bytes())

    def test_replacing_keeps_links_and_permissions(self):
        target = self.folder / "real.svg"
        (self.folder / "x.svg").symlink_to("real.svg")
        self.export(SOURCE, "x.svg", "--detail", "0")
        target.chmod(0o600)
        earlier = target.read_bytes()

        self.assertTrue(self.export(SOURCE, "x.svg").is_symlink())
        self.assertNotEqual(target.read_bytes(), earlier)
        self.assertEqual(target.stat().st_mode & 0o777, 0o600)
        self.assertEqual(sorted(self.contents()), ["real.svg", "x.svg"])

    def test_a_pipe_is_written_directly(self):
        printed = self.succeed("export", SOURCE, "-o", "/dev/stdout", "--format", "html")
        self.assertEqual(printed, self.export(SOURCE, "x.HTML").read_text())

    def test_an_interruption_leaves_the_earlier_file(self):
        (self.folder / "x.html").write_bytes(EARLIER)
        for number in (signal.SIGINT, signal.SIGTERM):
            process = self.start_reading_a_pipe(subprocess.PIPE)
            process.stdin.write(SOURCE.read_bytes()[:PIECE])
            process.send_signal(number)
            self.assertEqual(process.wait(), -number)
            self.assertIn(b"x.html: interrupted", process.stderr.read())
            self.assertEqual(self.contents(), {"x.html": EARLIER})

    def test_a_slow_export_shows_progress_on_a_terminal_and_erases_it(self):
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        process = self.start_reading_a_pipe(terminal)
        data = fixture("oom_leak").read_bytes()
        process.stdin.write(data[:PIECE])
        # Longer than the wait before progress first shows.
        time.sleep(0.4)
        process.communicate(data[PIECE:])

        shown = b""
        while select.select([screen], [], [], 0.2)[0]:
            shown += os.read(screen, 4096)
        self.assertEqual(process.returncode, 0)
        self.assertIn("Reading…".encode(), shown)
        self.assertTrue(shown.endswith(b"\r\x1b[K"), shown)


if __name__ == "__main__":
    tap.main()

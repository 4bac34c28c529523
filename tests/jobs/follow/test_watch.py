"""`whyoom watch`, on a job that this test has started."""

import contextlib
import os
import pty
import signal
import subprocess
import tempfile
import termios
import unittest

from tap import main

CLI = os.environ["WHYOOM_CLI"]
JOB = os.environ["WHYOOM_TEST_JOB"]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}


def watch(*arguments):
    return subprocess.run([CLI, "watch", *arguments], capture_output=True, text=True, timeout=120)


def echoes(terminal):
    return bool(termios.tcgetattr(terminal)[3] & termios.ECHO)


class Watch(unittest.TestCase):
    def setUp(self):
        folder = self.enterContext(tempfile.TemporaryDirectory(suffix="\x1b[31m"))
        self.job = self.enterContext(subprocess.Popen([JOB, folder, "0"], **PIPES))
        self.path = self.job.stdout.readline().rstrip("\n")
        self.tell("leak 1048576", "steps 20")

    def tell(self, *commands):
        for command in commands:
            print(command, file=self.job.stdin, flush=True)
            self.assertEqual(self.job.stdout.readline(), "ok\n")

    def test_one_screen_by_pid(self):
        done = watch("--once", str(self.job.pid))
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("Live · 20 steps · 0 events/s", done.stdout)
        self.assertRegex(done.stdout, r"GPU 0 +520 MiB")
        self.assertIn("! train.py:42 main leaks 1 MiB per step", done.stdout)
        self.assertRegex(done.stdout, r"500 MiB +\d+% +model.py:10 forward")
        self.assertNotIn("\x1b", done.stdout)
        self.assertNotIn("█", done.stdout)

    def test_a_pipe_gets_screens_until_the_job_is_killed(self):
        with subprocess.Popen([CLI, "watch", "-n", "0.1", self.path], **PIPES) as watcher:
            while "20 steps" not in watcher.stdout.readline():
                self.assertIsNone(watcher.poll())
            self.tell("steps 5", "oom")
            self.job.kill()
            rest = watcher.stdout.read()
        self.assertEqual(watcher.returncode, 0)
        self.assertIn("The job was killed or crashed · 25 steps", rest)
        self.assertIn("! Out of memory because one request of 97.7 GiB can never fit", rest)

    def test_a_terminal_is_redrawn(self):
        ours, theirs = pty.openpty()
        environment = {**os.environ, "TERM": "xterm"}
        watcher = subprocess.Popen(
            [CLI, "watch", self.path], stdin=subprocess.DEVNULL, stdout=theirs, env=environment
        )
        os.close(theirs)
        with watcher, open(ours, "rb", buffering=0) as terminal:
            output = terminal.readline()
            self.job.stdin.close()
            while b"The recording has ended" not in output:
                output += terminal.readline()
            self.assertEqual(watcher.wait(), 0)
        self.assertGreaterEqual(output.count(b"\x1b[H"), 2)

    @contextlib.contextmanager
    def in_terminal(self):
        """Yields a watcher that has drawn its first screen, that screen, and the terminal."""
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, theirs)
        before = termios.tcgetattr(theirs)
        watcher = subprocess.Popen(
            [CLI, "watch", self.path],
            stdin=theirs,
            stdout=theirs,
            env={**os.environ, "TERM": "xterm"},
            process_group=0,
            preexec_fn=lambda: signal.signal(signal.SIGTSTP, signal.SIG_DFL),
        )
        with watcher, open(ours, "r+b", buffering=0) as terminal:
            try:
                screen = b""
                while not screen.endswith(b"\x1b[J"):
                    screen += terminal.read(4096)
                self.assertFalse(echoes(terminal))
                yield watcher, screen.decode(), terminal
                self.assertEqual(termios.tcgetattr(theirs), before)
            finally:
                watcher.kill()

    def test_q_quits(self):
        with self.in_terminal() as (watcher, screen, terminal):
            self.assertIn("q quits", screen)
            terminal.write(b"xq")
            self.assertEqual(watcher.wait(), 0)
        self.tell("steps 5")

    def test_the_terminal_is_left_as_it_was(self):
        for number in (signal.SIGTERM, signal.SIGUSR1):
            with self.subTest(number), self.in_terminal() as (watcher, _, _):
                watcher.send_signal(number)
                self.assertEqual(watcher.wait(), -number)
        with self.in_terminal() as (watcher, _, _):
            self.job.stdin.close()
            self.assertEqual(watcher.wait(), 0)

    def test_suspending_gives_the_terminal_back(self):
        with self.in_terminal() as (watcher, _, terminal):
            watcher.send_signal(signal.SIGTSTP)
            os.waitpid(watcher.pid, os.WUNTRACED)
            self.assertTrue(echoes(terminal))
            watcher.send_signal(signal.SIGCONT)
            terminal.write(b"q")
            self.assertEqual(watcher.wait(), 0)

    def test_the_graph_rises_with_a_leak(self):
        self.tell("leak 104857600", "steps 40")
        with self.in_terminal() as (watcher, screen, terminal):
            terminal.write(b"q")
            watcher.wait()
        self.assertIn("GPU 0, allocated in steps 1 to 60", screen)
        rows = [line.partition("│")[2] for line in screen.splitlines() if "│" in line]
        filled = [row.count("█") for row in rows]
        self.assertEqual(len(filled), 5)
        self.assertEqual(filled, sorted(set(filled)))

    def test_a_stopped_or_killed_viewer_does_not_hold_up_the_job(self):
        with subprocess.Popen([CLI, "watch", self.path], **PIPES) as watcher:
            watcher.stdout.readline()
            watcher.send_signal(signal.SIGSTOP)
            self.tell("steps 200")
            watcher.kill()
        self.tell("steps 5")
        self.assertIn("Live · 225 steps", watch("--once", self.path).stdout)

    def test_a_device_that_is_not_in_use(self):
        self.assertIn("there is no device 7", watch("--once", "--device=7", self.path).stdout)

    def test_refusals(self):
        other = self.enterContext(subprocess.Popen(["cat"], **PIPES))
        for arguments, status, cause in [
            ([str(other.pid)], 1, "is being recorded"),
            ([__file__], 1, "not a Whyoom recording"),
            (["missing.whyoom"], 1, "No such file"),
            (["-n", "0", self.path], 2, "--interval"),
        ]:
            with self.subTest(arguments):
                done = watch(*arguments)
                self.assertEqual((done.returncode, done.stdout), (status, ""))
                self.assertIn(cause, done.stderr)


if __name__ == "__main__":
    main()

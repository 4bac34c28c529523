"""`whyoom fit` where it needs no PyTorch: usage errors, jobs that fail, and interruptions."""

import os
import signal
import subprocess
from pathlib import Path

import tap
from command import whyoom
from refusal import Case

# It starts a process in a session of its own, as torchrun does, and tells both ids through a pipe.
SLEEPER = 'setsid sleep 600 & echo $$ $! > "$0"; exec sleep 600 # {}'


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except FileNotFoundError:
        return False


class Usage(Case):
    def test_no_placeholder(self):
        self.assert_fails(whyoom("fit", "--", "echo", "--batch", "8"), 2, "needs {}")

    def test_no_command(self):
        self.assert_fails(whyoom("fit"), 2, "expected -- COMMAND")

    def test_bad_options(self):
        for option in [
            "--capacity=0",
            "--capacity=much",
            "--from=4",
            "--from=4,2",
            "--from=0,2",
            "--max=0",
            "--multiple-of=0",
            "--steps=-1",
            "--timeout=0",
        ]:
            with self.subTest(option):
                done = whyoom("fit", option, "--", "echo", "{}")
                self.assert_fails(done, 2, f"{option.partition('=')[0]} takes")

    def test_no_such_program(self):
        self.assert_fails(whyoom("fit", "--", "/no/such/python", "{}"), 1, "no such program")


class Jobs(Case):
    def setUp(self):
        self.temporary = self.make_folder()
        self.environment = {**os.environ, "TMPDIR": str(self.temporary)}
        self.note = self.make_folder() / "note"

    def tearDown(self):
        self.assertEqual(list(self.temporary.iterdir()), [])

    def fail_to_fit(self, script, *options):
        done = whyoom("fit", *options, "--", "sh", "-c", script, self.note, env=self.environment)
        self.assertEqual((done.returncode, done.stdout), (1, ""), done.stderr)
        return done.stderr

    def test_failing_job_is_tried_at_larger_values(self):
        said = self.fail_to_fit('echo {}x{} >> "$0"; printf "no \\033[2Jdata\\n" >&2; exit 7')
        self.assertEqual(self.note.read_text().split(), ["2x2", "32x32", "224x224"])
        self.assertRegex(said, r"\n  no \S+data\n.*not for lack of GPU memory \(exit status 7\)")
        self.assertNotIn("\033", said)

    def test_given_values_are_not_second_guessed(self):
        self.fail_to_fit('echo {} >> "$0"; exit 1', "--from=48,96")
        self.assertEqual(self.note.read_text().split(), ["48"])

    def test_job_without_gpu(self):
        self.assertIn("used no GPU memory", self.fail_to_fit("echo {}"))

    def test_time_limit(self):
        self.assertIn("Raise --timeout", self.fail_to_fit("exec sleep 600 # {}", "--timeout=1"))

    def interrupt(self, script, number):
        os.mkfifo(self.note)
        command = [os.environ["WHYOOM_CLI"], "fit", "--", "sh", "-c", script, self.note]
        with subprocess.Popen(
            command,
            env=self.environment,
            stderr=subprocess.DEVNULL,
            preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
        ) as fit:
            pids = self.note.read_text().split()
            self.assertEqual([is_running(pid) for pid in pids], [True, True])
            fit.send_signal(number)
        self.assertEqual(fit.returncode, -number)
        self.assertEqual([is_running(pid) for pid in pids], [False, False])

    def test_ctrl_c_leaves_nothing(self):
        self.interrupt(SLEEPER, signal.SIGINT)

    def test_job_that_ignores_signals_is_killed(self):
        self.interrupt(f"trap '' TERM; {SLEEPER}", signal.SIGTERM)


if __name__ == "__main__":
    tap.main()

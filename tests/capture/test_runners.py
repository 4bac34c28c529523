"""`whyoom run` and `python -m whyoom run`, with jobs that need no PyTorch."""

import contextlib
import fcntl
import os
import shlex
import shutil
import signal
import struct
import subprocess
import sys
import termios
import time
from pathlib import Path

from harness import PACKAGE, PYTHONS, CaptureTest
from recording import Recording
from tap import main

PRELUDE = """
import ctypes, os, signal, sys, whyoom
from ctypes import c_void_p as word
library = ctypes.CDLL(whyoom._library.PATH)
def allocate(address):
    library.whyoom_record_alloc(0, word(address), word(1000), word(1024), None, None)
def catch_oom(device=0):
    library.whyoom_record_oom(device, word(1 << 40), None, None, None)
def die_of_oom(device):
    catch_oom(device)
    whyoom._ending.note(RuntimeError(f"CUDA out of memory. Tried to allocate 1 TiB. GPU {device}"))
"""
PATH_WITH_COMMAND = f"{os.path.dirname(os.environ['WHYOOM_CLI'])}:{os.environ['PATH']}"
EXIT = struct.Struct("<4224xI")
EXIT_STATUS, EXIT_SIGNAL = 1 << 8, 1 << 9
WAITING = """
for number in {numbers}:
    signal.signal(number, lambda number, _: os._exit(number))
print("ready", flush=True)
while True:
    signal.pause()
"""
# Names each signal as it comes, so a second one cannot merge with the first.
COUNTING = """
numbers = {signal.SIGHUP, signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2}
signal.pthread_sigmask(signal.SIG_BLOCK, numbers)
print("ready", flush=True)
while (number := signal.sigwait(numbers)) != signal.SIGUSR2:
    print(number.name, flush=True)
"""


def find_child(parent, wanted):
    """The pid of a child for whose pid and command line `wanted` holds, once there is one."""
    while True:
        for folder in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                is_child = f"\nPPid:\t{parent.pid}\n".encode() in (folder / "status").read_bytes()
                if is_child and wanted(int(folder.name), (folder / "cmdline").read_bytes()):
                    return int(folder.name)
        time.sleep(0.01)


def find_probe(runner, former=None):
    return find_child(runner, lambda pid, command: pid != former and command.startswith(b"sleep"))


class Runner:
    def command(self, source, *options, python=sys.executable):
        return [*self.runner, "-o", "out", *options, "--", python, "-c", PRELUDE + source]

    def start(self, source, **options):
        """Returns once the job has printed its first line."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = self.command(source)
        runner = subprocess.Popen(
            command, cwd=self.folder, env=self.environment, **pipes, **options
        )
        self.enterContext(runner)
        self.addCleanup(runner.kill)
        self.assertEqual(runner.stdout.readline(), b"ready\n")
        return runner

    def recording(self):
        (path,) = (self.folder / "out").iterdir()
        return path

    def test_status_and_output(self):
        for python in PYTHONS:
            with self.subTest(python):
                source = "allocate(1); print('out'); sys.exit(42)"
                done = self.run_command(self.command(source, python=python), status=42)
                self.assertEqual(done.stdout, "out\n")
                self.assertEqual(done.stderr, f"whyoom: recorded {self.recording()}\n")
                self.assertEqual(self.warnings(self.recording()), ["job_failed", "no_stacks"])
                self.recording().unlink()

    def test_no_file_without_an_allocation(self):
        done = self.run_command(self.command("pass"))
        self.assertIn("there is no recording", done.stderr)
        self.assertFalse((self.folder / "out").exists())

    def test_death_by_signal(self):
        for number in (signal.SIGKILL, signal.SIGTERM, signal.SIGABRT):
            self.run_command(self.command(f"allocate(1); os.kill(os.getpid(), {number})"), -number)
            self.assertIn("ended_abruptly", self.warnings(self.recording()))
            self.recording().unlink()

    def test_signals_are_passed_on(self):
        names = ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2"]
        numbers = [int(getattr(signal, name)) for name in names]
        for number in numbers:
            runner = self.start(WAITING.format(numbers=numbers))
            runner.send_signal(number)
            self.assertEqual(runner.wait(), number)

    def assert_no_more_signals(self, runner):
        runner.send_signal(signal.SIGUSR2)
        self.assertEqual(runner.stdout.read(), b"")
        self.assertEqual(runner.wait(), 0)

    def test_a_signal_for_the_group_arrives_once(self):
        runner = self.start(COUNTING, process_group=0)
        probe = find_probe(runner)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGINT, signal.SIGUSR1):
            os.killpg(runner.pid, number)
            self.assertEqual(runner.stdout.readline().decode(), f"{number.name}\n")
            probe = find_probe(runner, former=probe)
        self.assert_no_more_signals(runner)

    def test_a_signal_for_each_process_arrives_once(self):
        """As from Slurm and systemd."""
        runner = self.start(COUNTING)
        probe = find_probe(runner)
        job = find_child(runner, lambda pid, _: pid != probe)
        os.kill(job, signal.SIGUSR1)
        self.assertEqual(runner.stdout.readline(), b"SIGUSR1\n")
        os.kill(probe, signal.SIGUSR1)
        runner.send_signal(signal.SIGUSR1)
        self.assert_no_more_signals(runner)

    def test_a_job_that_has_left_the_group_gets_its_signals(self):
        runner = self.start("os.setsid()" + COUNTING, process_group=0)
        os.killpg(runner.pid, signal.SIGTERM)
        self.assertEqual(runner.stdout.readline(), b"SIGTERM\n")
        self.assert_no_more_signals(runner)

    def test_a_hangup_of_the_terminal_is_passed_on(self):
        """The kernel sends it only to the session's leader, which the runner is under `ssh -t`."""
        emulator, terminal = os.openpty()
        self.addCleanup(os.close, terminal)

        def take_terminal():
            fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)

        runner = self.start(COUNTING, start_new_session=True, preexec_fn=take_terminal)
        os.close(emulator)
        self.assertEqual(runner.stdout.readline(), b"SIGHUP\n")
        self.assert_no_more_signals(runner)

    def test_signals_are_passed_on_without_a_probe(self):
        self.environment["PATH"] = str(self.folder)
        runner = self.start(COUNTING)
        runner.terminate()
        self.assertEqual(runner.stdout.readline(), b"SIGTERM\n")
        self.assert_no_more_signals(runner)

    def test_ignored_signals_stay_ignored(self):
        """As under nohup, and in a shell's background."""

        def ignore():
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
            signal.signal(signal.SIGINT, signal.SIG_IGN)

        source = "print(*[signal.getsignal(number) == signal.SIG_IGN for number in (1, 2, 15)])"
        done = self.run_command(self.command(source), preexec_fn=ignore)
        self.assertEqual(done.stdout, "True True False\n")

    def test_the_job_dies_with_its_runner(self):
        runner = self.start(WAITING.format(numbers=[]))
        runner.kill()
        self.assertEqual(runner.stdout.read(), b"")

    def test_standard_input(self):
        runner = self.start("print('ready', flush=True); print(input())")
        self.assertEqual(runner.communicate(b"batch\n")[0], b"batch\n")

    def test_existing_sitecustomize(self):
        (self.folder / "site").mkdir()
        (self.folder / "site" / "sitecustomize.py").write_text("OWNER = 'cluster'\n")
        source = "allocate(1); print(sys.modules['sitecustomize'].OWNER)"
        path = f"{self.folder / 'site'}:{self.environment['PYTHONPATH']}"
        self.assertEqual(
            self.run_command(self.command(source), PYTHONPATH=path).stdout, "cluster\n"
        )
        self.assertEqual(Recording(self.recording()).n_events, 1)

    def test_range_of_steps(self):
        source = "for step in range(10):\n allocate(step)\n whyoom.step()"
        self.run_command(self.command(source, "--start-step=3", "--stop-step=6"))
        events = Recording(self.recording()).events
        self.assertEqual([event.address for event in events if event.size], [3, 4, 5])

    def report_on(self, source, status, *options):
        done = self.run_command(self.command(source, *options), status, PATH=PATH_WITH_COMMAND)
        self.assertEqual(done.stdout, "")
        return done.stderr

    def test_oom_of_a_failed_job_is_explained(self):
        report = self.report_on("allocate(1); catch_oom(0); catch_oom(1); sys.exit(1)", 1)
        self.assertRegex(report, "(?s)GPU 0: .*GPU 1: ")
        self.assertIn(f"recorded {self.recording()}, which ran out of memory\n", report)

    def test_a_job_that_recovered_gets_one_line(self):
        report = self.report_on("allocate(1); catch_oom()", 0, "-o", "it's out")
        (path,) = (self.folder / "it's out").iterdir()
        recorded, recovered = report.splitlines()
        self.assertEqual(recorded, f"whyoom: recorded {path}")
        self.assertIn("caught every out-of-memory error", recovered)
        command = shlex.split(recovered.split("For details: ")[1])
        self.assertEqual(command, ["whyoom", "explain", str(path)])

    def test_the_rank_that_died_is_explained_even_if_its_launcher_succeeds(self):
        source = "allocate(1); catch_oom(0)\nif os.fork() == 0:\n allocate(1); die_of_oom(1)\n"
        report = self.report_on(source + "else:\n os.wait()", 0)
        self.assertIn("GPU 1: ", report)
        self.assertNotIn("caught every", report)
        self.assertEqual(report.count(", which ran out of memory\n"), 2)
        self.assertIn("To compare them: whyoom explain ", report)

    def test_the_hosts_memory_counts(self):
        report = self.report_on("allocate(1); whyoom._ending.note(MemoryError()); os._exit(1)", 1)
        self.assertIn(", which ran out of memory\n", report)

    def test_the_latest_oom_dump_is_explained(self):
        """The first rank's is written again, after the second's."""
        shutil.copy(Path(os.environ["WHYOOM_SOURCE"], "data", "sample.pickle"), self.folder / "a")
        for name in "bc":
            (self.folder / name).touch()
        notes = [("oom", "a"), ("oom", "b"), ("oom", "a"), ("end", "c"), ("oom", "removed")]
        source = f"for note, name in {notes}:\n"
        source += " whyoom._library.tell_runner(note, os.path.abspath(name))\nsys.exit(1)"
        report = self.report_on(source, 1)
        self.assertIn("GPU 0: ", report)
        self.assertEqual(
            report.splitlines()[-3:],
            [
                f"whyoom: dumped {self.folder}/b, which ran out of memory",
                f"whyoom: dumped {self.folder}/a, which ran out of memory",
                f"whyoom: dumped {self.folder}/c",
            ],
        )

    def test_the_end_is_noted_in_the_jobs_own_recording(self):
        child = "if os.fork() == 0:\n allocate(1); os._exit(0)\nos.wait()\n"
        endings = {"os._exit(7)": (7, EXIT_STATUS | 7), "os.abort()": (-6, EXIT_SIGNAL | 6)}
        for variables in ({}, {"WHYOOM_SPOOL": str(self.folder)}):
            for ending, (status, noted) in endings.items():
                self.run_command(self.command(f"allocate(1)\n{child}{ending}"), status, **variables)
                paths = (self.folder / "out").iterdir()
                found = sorted(EXIT.unpack_from(path.read_bytes())[0] for path in paths)
                self.assertEqual(found, [0, noted])
                shutil.rmtree(self.folder / "out")

    def test_every_rank_variable_is_known_to_both_languages(self):
        names = ["RANK", "SLURM_PROCID", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "LOCAL_RANK"]
        for first in range(len(names)):
            variables = {name: str(rank + 1) for rank, name in enumerate(names) if rank >= first}
            source = "allocate(1); print(whyoom._rank.find_rank())"
            done = self.run_command(self.command(source), **variables)
            self.assertEqual(done.stdout, f"{first + 1}\n")
            self.assertRegex(self.recording().name, f"^rank{first + 1}-")
            self.recording().unlink()

    def test_a_rank_that_is_learnt_late(self):
        source = """
import subprocess, types
allocate(1)
group = types.SimpleNamespace(is_initialized=lambda: True, get_rank=lambda: 12)
sys.modules["torch.distributed"] = group
whyoom._recording._note_rank()
subprocess.run([os.environ["WHYOOM_CLI"], "jobs", "--json"])
os.kill(os.getpid(), 9)
"""
        for variables in ({}, {"WHYOOM_SPOOL": str(self.folder)}):
            done = self.run_command(self.command(source), -9, RANK="3", **variables)
            self.assertRegex(self.recording().name, "^rank12-pid")
            self.assertIn(f"recorded {self.recording()}", done.stderr)
            self.assertRegex(done.stdout, r'"rank" ?: 12\b')
            self.recording().unlink()

    def test_unusable_folder(self):
        (self.folder / "out").touch()
        done = self.run_command(self.command("allocate(1); allocate(2); print('trained')"))
        self.assertEqual(done.stdout, "trained\n")
        self.assertEqual(done.stderr.count("cannot record in"), 1)

    def test_spool_of_a_killed_job_is_rescued(self):
        spool = self.folder / "local"
        spool.mkdir()
        source = "for address in range(5000):\n allocate(address)\nos.kill(os.getpid(), 9)"
        self.run_command(self.command(source), -signal.SIGKILL, WHYOOM_SPOOL=str(spool))
        self.assertEqual(list(spool.iterdir()), [])
        self.assertEqual(len(Recording(self.recording()).events), 5000)
        self.assertEqual(self.recording().stat().st_mode & 0o777, 0o600)
        self.assertIn("ended_abruptly", self.warnings(self.recording()))

    def test_spool_of_a_process_that_outlives_the_job_is_left_alone(self):
        spool = self.folder / "local"
        spool.mkdir()
        source = """
reader, writer = os.pipe()
if os.fork() == 0:
    allocate(1)
    os.write(writer, b"x")
    sys.stdin.read()
    os._exit(0)
os.read(reader, 1)
print("ready", flush=True)
"""
        self.environment["WHYOOM_SPOOL"] = str(spool)
        runner = self.start(source)
        self.assertEqual(runner.wait(), 0)
        (path,) = spool.iterdir()
        self.assertEqual(runner.communicate()[1].decode(), f"whyoom: recorded {path}\n")

    def test_temporary_folders(self):
        """One that is missing is passed over. A relative one holds after the job has moved."""
        (self.folder / "scratch").mkdir()
        for folder in ("missing", "scratch"):
            done = self.run_command(self.command("os.chdir('/'); allocate(1)"), TMPDIR=folder)
            self.assertEqual(done.stderr, f"whyoom: recorded {self.recording()}\n")
            self.recording().unlink()
        self.assertEqual(list((self.folder / "scratch").iterdir()), [])

    def test_a_note_that_is_cut_short_is_ignored(self):
        source = "allocate(1); open(os.environ['WHYOOM_RUN_LIST'], 'a').write('end\\0/')"
        done = self.run_command(self.command(source))
        self.assertEqual(done.stderr, f"whyoom: recorded {self.recording()}\n")

    def test_an_outer_runners_variables_are_replaced(self):
        command = [*self.runner, "--max-size=2MiB", "--", "env"]
        done = self.run_command(command, WHYOOM_RUN_MAX_SIZE="1", WHYOOM_RUN_MAX="kept")
        found = [line for line in done.stdout.splitlines() if line.startswith("WHYOOM_RUN_MAX")]
        self.assertCountEqual(found, ["WHYOOM_RUN_MAX=kept", f"WHYOOM_RUN_MAX_SIZE={2 << 20}"])

    def test_the_job_gets_the_signals_and_descriptors_that_it_would_alone(self):
        for command in (["grep", "^Sig[BI]", "/proc/self/status"], ["ls", "/proc/self/fd"]):
            alone = self.run_command(command).stdout
            self.assertEqual(self.run_command([*self.runner, "--", *command]).stdout, alone)

    def test_a_script_without_a_first_line_runs_in_the_shell(self):
        script = self.folder / "train"
        script.write_text("exit 5\n")
        script.chmod(0o700)
        self.run_command([*self.runner, "--", script], status=5)

    def test_usage_errors(self):
        self.run_command(self.runner, status=2)
        for options in (
            ["--max-size=big"],
            ["--max-size=1000"],
            ["--start-step=-1"],
            ["--stop-step=0"],
            ["--stop-step=5", "--start-step=5"],
            ["--unknown"],
        ):
            done = self.run_command(self.command("print('ran')", *options), status=2)
            self.assertIn(options[0].split("=")[0], done.stderr.splitlines()[-1])
            self.assertEqual(done.stdout, "")

    def test_command_that_cannot_run(self):
        done = self.run_command([*self.runner, "--", "no-such-trainer"], status=127)
        self.assertEqual(done.stderr, "whyoom: no-such-trainer: No such file or directory\n")
        (self.folder / "train.py").touch()
        self.run_command([*self.runner, "--", "./train.py"], status=126)


class Command(Runner, CaptureTest):
    runner = (os.environ["WHYOOM_CLI"], "run")


class Module(Runner, CaptureTest):
    runner = (sys.executable, "-m", "whyoom", "run")

    def setUp(self):
        super().setUp()
        self.environment["PYTHONPATH"] = str(PACKAGE.parent)


if __name__ == "__main__":
    main()

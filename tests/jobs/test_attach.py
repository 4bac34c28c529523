"""`whyoom attach` and `detach` reach a job, by gdb and by sys.remote_exec, and never harm it."""

import fcntl
import os
import shutil
import signal
import subprocess
import sys
import tempfile

from attaching import find_python_with_remote_exec, read_status, require_tracing, wait_until
from harness import IDLE, PACKAGES, RECORDING, STUB, UNPREPARED, JobCase
from tap import main

# Runs no bytecode until it gets a line.
BLOCKED = """
    import os, torch
    print("blocked", flush=True)
    os.read(0, 1)
"""
IDLE_UNTIL_TOLD = """
    import os, select
    def idle_until_told():
        print("idle", flush=True)
        while not select.select([0], [], [], 0.01)[0]:
            pass
        os.read(0, 1)
"""
HALF_IMPORTED = f"""{IDLE_UNTIL_TOLD}
    import builtins
    builtins.while_importing_torch = idle_until_told
    import torch
"""
CUDA_STARTING = f"""{IDLE_UNTIL_TOLD}
    import torch
    with torch.cuda._initialization_lock:
        idle_until_told()
"""
# Starts its arguments as two ranks, as torchrun does.
LAUNCHER = """
    import os, subprocess, sys, torch
    for rank in "01":
        variables = {**os.environ, "RANK": rank, "TORCHELASTIC_RUN_ID": "none"}
        child = subprocess.Popen(sys.argv[1:], env=variables, stdout=subprocess.PIPE)
        child.stdout.readline()
"""


class Reaching:
    """The cases that hold for both ways in."""

    def start_job(self, source, *arguments, **variables):
        return self.start(source, *arguments, python=self.python, **variables)

    def wait_until_it_waits(self, job):
        wait_until(lambda: any(b"waiting" in path.read_bytes() for path in self.requests(job)))

    def assert_does_nothing_when_it_wakes(self, job):
        self.assertEqual(self.ask(job, ""), "ready")
        wait_until(lambda: read_status(job.pid, "Threads") == "1")
        self.assertEqual(self.ask(job, "'whyoom' in sys.modules"), "False")
        self.assert_runs_on(job)
        self.assertEqual(self.end(job), "")

    def test_attach_detach_and_attach_again(self):
        job = self.start_job(UNPREPARED)
        before = self.ask(job, "sorted(globals()), sys.path, sys.argv")
        first = self.attach(job, "-o", 'it\'s a "folder"')
        self.assertEqual(first, self.folder / 'it\'s a "folder"' / f"rank0-pid{job.pid}.whyoom")
        self.assertEqual(self.listed(job.pid)["recording"], str(first))
        self.assertEqual(self.attach(job), first)

        done = self.whyoom("detach", job.pid, "--timeout=120")
        self.assertEqual((done.returncode, done.stdout, done.stderr), (0, f"{first}\n", ""))
        self.assertIsNone(self.listed(job.pid)["recording"])
        self.assertEqual(self.attach(job).parent, self.folder)
        self.assertEqual(self.ask(job, "sorted(globals()), sys.path, sys.argv"), before)
        self.assert_runs_on(job)

    def test_simultaneous_commands_all_get_the_one_recording(self):
        job = self.start_job(UNPREPARED)
        commands = [self.start_attaching(job) for _ in range(3)]
        outputs = [command.communicate() for command in commands]
        self.assertEqual([command.returncode for command in commands], [0, 0, 0], outputs)
        [recording] = self.folder.glob("*.whyoom")
        self.assertEqual({printed for printed, _ in outputs}, {f"{recording}\n"})
        self.assert_runs_on(job)

    def test_says_when_another_command_takes_too_long(self):
        job = self.start_job(BLOCKED + IDLE)
        self.start_attaching(job)
        wait_until(lambda: self.requests(job))
        self.assert_refused(job.pid, "another Whyoom is still attaching", "--timeout=0.2")

    def test_says_what_cannot_be_seen_and_what_the_job_said(self):
        job = self.start_job(UNPREPARED)
        done = self.whyoom("attach", job.pid, "--timeout=120")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("CPU tensors that are older than the attach cannot be seen", done.stderr)
        self.assertRegex(done.stderr, f"process {job.pid} says: .*unknown CPU allocator")
        self.assertIn("there is no display", done.stderr)

    def test_a_job_that_answers_too_late_does_nothing(self):
        job = self.start_job(BLOCKED + IDLE)
        self.assert_refused(job.pid, "no answer in 4 s", "--timeout=4")
        self.assert_does_nothing_when_it_wakes(job)

    def test_ctrl_c_withdraws_the_request(self):
        job = self.start_job(BLOCKED + IDLE)
        command = self.start_attaching(job)
        wait_until(lambda: self.requests(job))
        os.killpg(command.pid, signal.SIGINT)
        command.communicate()
        self.assertEqual(command.returncode, -signal.SIGINT)
        self.assert_does_nothing_when_it_wakes(job)

    def test_the_request_of_a_killed_command_is_dropped(self):
        job = self.start_job(HALF_IMPORTED + IDLE)
        command = self.start_attaching(job)
        self.wait_until_it_waits(job)
        self.end(command)
        self.assert_does_nothing_when_it_wakes(job)

    def test_waits_for_the_import_and_for_cuda(self):
        cases = [(HALF_IMPORTED, "importing PyTorch"), (CUDA_STARTING, "initialising CUDA")]
        for source, obstacle in cases:
            job = self.start_job(source + IDLE)
            command = self.start_attaching(job)
            self.wait_until_it_waits(job)
            self.assertIsNone(self.listed(job.pid)["recording"], obstacle)
            self.assertEqual(self.ask(job, ""), "ready")
            self.assertEqual(command.communicate()[0], f"{self.listed(job.pid)['recording']}\n")

    def test_a_request_that_others_could_write_is_ignored(self):
        job = self.start_job(UNPREPARED)
        fields = [f"package={PACKAGES}/whyoom", "action=attach", "folder=planted", "cpu=0"]
        prefix = f"whyoom-attach-{job.pid}-"
        with tempfile.NamedTemporaryFile("w+", prefix=prefix, dir="/tmp") as planted:
            print(*fields, "max_size=2000000", sep="\0", end="\0", file=planted, flush=True)
            fcntl.flock(planted, fcntl.LOCK_EX)
            os.chmod(planted.name, 0o666)
            self.assertEqual(self.attach(job).parent, self.folder)
            self.whyoom("detach", job.pid, "--timeout=120")
            wait_until(lambda: read_status(job.pid, "Threads") == "1")
            self.assertTrue(os.path.exists(planted.name))

    def test_a_folder_that_cannot_be_made(self):
        job = self.start_job(UNPREPARED)
        self.assert_refused(job.pid, "cannot record in .*Not a directory", "-o", "job.py/x")
        self.assert_runs_on(job)
        self.assertTrue(self.attach(job).exists())

    def test_uses_the_package_that_the_job_has_imported(self):
        shutil.copytree(PACKAGES / "whyoom", self.folder / "whyoom")
        job = self.start_job("\n    import whyoom" + UNPREPARED)
        self.attach(job)
        with open(f"/proc/{job.pid}/maps") as maps:
            libraries = {line.split()[-1] for line in maps if "libwhyoom-capture" in line}
        self.assertEqual(libraries, {str(self.folder / "whyoom" / "libwhyoom-capture.so")})

    def test_the_package_takes_the_calls_of_the_first_releases_command(self):
        source = """
    import torch
    from whyoom import _library, _options, _recording
    assert not _recording.is_active()
    with _library.overhearing() as messages:
        _recording.begin(_options.Options(".", 1 << 20, cpu=None), is_lazy=False)
        _recording.catch_up_with_cuda()
"""
        job = self.start_job(source + IDLE, PYTHONPATH=f"{STUB}:{PACKAGES}")
        self.assertEqual(self.ask(job, "_recording.current_path()"), str(self.attach(job)))
        self.assertIn("unknown CPU allocator", self.ask(job, "messages"))

    def test_a_module_that_only_has_the_name_raises_nothing_in_the_job(self):
        (self.folder / "whyoom.py").touch()
        job = self.start_job("\n    import whyoom" + UNPREPARED)
        self.assert_refused(job.pid, "not a package.*The job runs on")
        self.assert_runs_on(job)
        self.assertEqual(self.end(job), "")


class ByGdb(Reaching, JobCase):
    python = sys.executable

    def setUp(self):
        require_tracing(self)
        super().setUp()

    def test_a_launcher_stands_for_its_ranks(self):
        rank = self.write_script(UNPREPARED, "rank.py")
        launcher = self.start(LAUNCHER + IDLE, sys.executable, rank)
        attached = self.whyoom("attach", launcher.pid, "--no-window", "--timeout=120")
        names = [os.path.basename(path)[:5] for path in attached.stdout.splitlines()]
        self.assertEqual(names, ["rank0", "rank1"], attached.stderr)
        self.assertIsNone(self.listed(launcher.pid)["recording"])
        detached = self.whyoom("detach", launcher.pid, "--timeout=120")
        self.assertEqual(detached.stdout, attached.stdout)

    def test_a_job_that_waits_for_its_start_step(self):
        script = self.write_script("\n    import os" + UNPREPARED)
        command = [os.environ["WHYOOM_CLI"], "run", "--start-step=9", "--", sys.executable, script]
        runner = self.start_command(command)
        self.assert_refused(self.ask(runner, "os.getpid()"), "set to record already")

    def test_detach_leaves_a_recording_of_the_c_interface(self):
        job = self.start(RECORDING)
        done = self.whyoom("detach", job.pid, "--timeout=120")
        self.assertEqual(done.returncode, 1)
        self.assertIn("through the C interface", done.stderr)
        self.assertIsNotNone(self.listed(job.pid)["recording"])

    def test_a_call_that_hangs_is_undone(self):
        job = self.start_command([PACKAGES.parent.parent / "tests" / "jobs" / "python-stuck"])
        command = self.start_attaching(job)
        self.assertEqual(job.stdout.readline(), "called\n")
        os.killpg(command.pid, signal.SIGINT)
        self.assertIn("The job runs on", command.communicate()[1])
        self.assert_runs_on(job)

    def test_a_job_with_a_tmp_of_its_own(self):
        """The folders that both sides need are mounted into it, since they may be under /tmp."""
        private = self.folder / "private"
        mounts = []
        for shared in (self.folder, PACKAGES, STUB):
            if shared.is_relative_to("/tmp"):
                inside = private / shared.relative_to("/tmp")
                inside.mkdir(parents=True, exist_ok=True)
                mounts.append(f"mount --bind '{shared}' '{inside}'")
        private.mkdir(exist_ok=True)
        script = " && ".join([*mounts, f"mount --rbind '{private}' /tmp", 'exec "$@"'])
        job = self.start_unshared(["--mount", "sh", "-c", script, "sh"], UNPREPARED)
        self.assertTrue(self.attach(job).exists())


class ByRemoteExec(Reaching, JobCase):
    def setUp(self):
        require_tracing(self, needs_gdb=False)
        self.python = find_python_with_remote_exec()
        if self.python is None:
            self.skipTest("needs Python 3.14 or later, on the path or in $WHYOOM_PYTHON314")
        super().setUp()
        self.environment["PATH"] = "/without-gdb"

    def test_respects_disabled_remote_debugging(self):
        job = self.start_job(UNPREPARED, PYTHON_DISABLE_REMOTE_DEBUG="1")
        self.assert_refused(job.pid, "remote debugging disabled")
        self.assert_runs_on(job)


class AlreadyRecording(JobCase):
    """This needs neither gdb nor permission."""

    def test_prints_the_path(self):
        job = self.start(RECORDING)
        done = self.whyoom("attach", job.pid, job.pid, "--no-window", PATH="/without-gdb")
        expected = f"{self.folder}/rank0-pid{job.pid}.whyoom\n"
        self.assertEqual((done.returncode, done.stdout, done.stderr), (0, expected, ""))

    def test_a_spooled_recording_is_named_by_where_it_ends_up(self):
        (self.folder / "spool").mkdir()
        job = self.start(RECORDING, WHYOOM_SPOOL=str(self.folder / "spool"))
        self.assertEqual(self.attach(job).parent, self.folder)

    def test_an_ancestor_leads_to_its_recording_descendants(self):
        rank = self.write_script(RECORDING, "rank.py")
        launcher = self.write_script(LAUNCHER + IDLE)
        shell = self.start_command(
            ["sh", "-c", '"$@"; :', "sh", sys.executable, launcher, sys.executable, rank]
        )
        done = self.whyoom("attach", shell.pid, "--no-window", PATH="/without-gdb")
        names = [os.path.basename(path)[:5] for path in done.stdout.splitlines()]
        self.assertEqual(names, ["rank0", "rank1"], done.stderr)

    def test_one_failure_does_not_keep_the_others_back(self):
        recording, idle = self.start(RECORDING), self.start(IDLE)
        done = self.whyoom("attach", idle.pid, recording.pid, "--no-window")
        self.assertEqual(done.returncode, 1)
        self.assertEqual(done.stdout, f"{self.listed(recording.pid)['recording']}\n")

    def test_opens_the_viewer_on_every_recording(self):
        command = self.folder / "bin" / "whyoom"
        command.parent.mkdir()
        shutil.copy(os.environ["WHYOOM_CLI"], command)
        viewer = command.with_name("whyoom-gtk")
        viewer.write_text('#!/bin/sh\necho viewing "$@"\n')
        viewer.chmod(0o700)
        pids = [self.start(RECORDING).pid for _ in range(2)]
        done = subprocess.run(
            [command, "attach", *map(str, pids)],
            env={**self.environment, "DISPLAY": "unused"},
            capture_output=True,
            text=True,
        )
        paths = [self.listed(pid)["recording"] for pid in pids]
        self.assertEqual(done.stdout.splitlines(), [*paths, " ".join(["viewing", *paths])])


if __name__ == "__main__":
    main()

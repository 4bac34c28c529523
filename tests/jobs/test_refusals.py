"""Each reason why a process cannot be attached gets its own message, and the process runs on."""

import ctypes
import os
import signal
import sys

from attaching import PTRACE_SEIZE, read_status, require_tracing, wait_until
from command import whyoom
from harness import IDLE, NOBODY, PACKAGES, UNPREPARED, JobCase
from tap import main

PR_SET_DUMPABLE = 4
PR_CAPBSET_DROP = 24
CAP_SYS_PTRACE = 19


class Usage(JobCase):
    def test_bad_arguments(self):
        cases = [
            (["attach"], "expected [HOST:]PID"),
            (["detach"], "expected [HOST:]PID"),
            (["attach", "train.py"], "train.py is not a process id"),
            (["attach", "0"], "0 is not a process id"),
            (["detach", "99999999999"], "is not a process id"),
            (["attach", os.getpid(), "--max-size=3"], "at least 1MiB"),
            (["attach", os.getpid(), "--timeout=0"], "above 0"),
            (["detach", os.getpid(), "--timeout=nan"], "above 0"),
        ]
        for arguments, message in cases:
            done = self.whyoom(*arguments)
            self.assertEqual(done.returncode, 2, arguments)
            self.assertIn(message, done.stderr)


class WrongProcess(JobCase):
    def test_no_such_process(self):
        self.assert_refused(2**31 - 1, "no such process")

    def test_a_zombie(self):
        job = self.start(UNPREPARED)
        job.send_signal(signal.SIGKILL)
        wait_until(lambda: read_status(job.pid, "State") == "Z")
        self.assert_refused(job.pid, "no such process")

    def test_another_user(self):
        self.require_root()
        self.folder.chmod(0o755)
        job = self.start_command(["sh", "-c", "echo; exec cat"], user=NOBODY)
        self.assert_refused(job.pid, "belongs to another user")

    def test_not_python(self):
        job = self.start_command(["sh", "-c", "echo; read line"])
        self.assert_refused(job.pid, "it is sh, not Python")

    def test_no_pytorch(self):
        job = self.start(IDLE)
        self.assert_refused(job.pid, "has not loaded PyTorch")
        self.assert_runs_on(job)

    def test_a_stopped_job_stays_so(self):
        job = self.start(UNPREPARED)
        job.send_signal(signal.SIGSTOP)
        wait_until(lambda: read_status(job.pid, "State") == "T")
        self.assert_refused(job.pid, "it is stopped")
        self.assertEqual(read_status(job.pid, "State"), "T")

    def test_detach_without_a_recording(self):
        self.assert_refused(self.start(UNPREPARED).pid, "no job of yours records", command="detach")

    def test_another_mount_namespace(self):
        hide = f"mount -t tmpfs none '{PACKAGES}' && exec \"$@\""
        job = self.start_unshared(["--mount", "sh", "-c", hide, "sh"], UNPREPARED)
        self.assert_refused(job.pid, f"another mount namespace, and does not share {PACKAGES}")
        self.assert_runs_on(job)

    def test_another_pid_namespace(self):
        job = self.start_unshared(["--pid", "--fork"], "\n    import os" + UNPREPARED)
        self.assert_refused(self.ask(job, "os.readlink('/proc/self')"), "process ids of its own")

    def test_no_permission(self):
        job = self.start(
            f"\n    ctypes.CDLL(None).prctl({PR_SET_DUMPABLE}, 0, 0, 0, 0)" + UNPREPARED
        )
        done = whyoom(
            "attach",
            str(job.pid),
            cwd=self.folder,
            preexec_fn=lambda: ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, CAP_SYS_PTRACE, 0, 0, 0),
        )
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, "no permission to attach.*(SYS_PTRACE|ptrace_scope)")
        self.assert_runs_on(job)


class WithoutAWorkingGdb(JobCase):
    def setUp(self):
        if sys.version_info >= (3, 14):
            self.skipTest("this Python needs no gdb")
        super().setUp()
        self.job = self.start(UNPREPARED)

    def fake_gdb(self, script):
        """Returns a PATH on which gdb is this script."""
        path = self.folder / "gdb"
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o700)
        return f"{self.folder}:{os.environ['PATH']}"

    def test_no_gdb(self):
        self.assert_refused(self.job.pid, "needs gdb. Install it", PATH="/without-gdb")
        self.assert_runs_on(self.job)

    def test_what_gdb_says_is_explained(self):
        cases = [
            ("ptrace: Operation not permitted.", "no permission to attach"),
            (
                "7 is already traced by process 8\nptrace: Operation not permitted.",
                "another program was debugging",
            ),
            ("Could not write extended state status: Bad address.", "gdb 14 or later"),
            ("No symbol table is loaded.", "said “No symbol table is loaded.”"),
        ]
        for said, message in cases:
            self.assert_refused(self.job.pid, message, PATH=self.fake_gdb(f"echo '{said}' >&2"))
        self.assert_runs_on(self.job)

    def test_a_gdb_that_hangs_leaves_the_job_running(self):
        path = self.fake_gdb(f"kill -STOP {self.job.pid}; exec sleep 600")
        self.assert_refused(self.job.pid, "no answer in 2 s", "--timeout=2", PATH=path)
        self.assert_runs_on(self.job)

    def test_ctrl_c_leaves_the_job_running(self):
        path = self.fake_gdb(f"kill -STOP {self.job.pid}; exec sleep 600")
        command = self.start_attaching(self.job, PATH=path)
        wait_until(lambda: read_status(self.job.pid, "State") == "T")
        os.killpg(command.pid, signal.SIGINT)
        command.communicate()
        self.assert_runs_on(self.job)

    def test_a_gdb_that_crashes_leaves_the_job_running(self):
        path = self.fake_gdb(f"kill -STOP {self.job.pid}; kill -KILL $$")
        self.assert_refused(self.job.pid, "gdb could not reach Python", PATH=path)
        self.assert_runs_on(self.job)

    def test_another_debugger(self):
        require_tracing(self)
        seize = f"import ctypes; ctypes.CDLL(None).ptrace({PTRACE_SEIZE}, {self.job.pid}, 0, 0)"
        tracer = self.start_command([sys.executable, "-uc", f"{seize}; print(); input()"])
        self.assert_refused(self.job.pid, f"process {tracer.pid} is debugging or tracing it")

    def test_a_replaced_library(self):
        library = self.folder / "libc.so.6"
        library.write_bytes(b"old")
        load = """
    import mmap
    with open("libc.so.6") as file:
        old = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)"""
        job = self.start(load + UNPREPARED)
        library.unlink()
        self.assert_refused(job.pid, "has been replaced since", PATH=self.fake_gdb("exit 1"))


if __name__ == "__main__":
    main()

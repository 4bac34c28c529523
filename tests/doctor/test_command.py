"""Both ways of starting the doctor, where Python or PyTorch is missing, hangs or crashes."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import textwrap
import unittest
from pathlib import Path

import tap
from command import SOURCE, whyoom

PACKAGE_PATH = Path(os.environ["WHYOOM_BUILD"]) / "libcapture" / "python"
# Without site-packages, and so without any real PyTorch.
BARE_PYTHON = [sys.executable, "-S"]


class Starting:
    """The cases for each `command`."""

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.temporary = self.folder / "tmp"
        self.temporary.mkdir()
        self.environment = {
            **os.environ,
            "PYTHONPATH": os.pathsep.join([str(self.folder), *self.search_path]),
            "TMPDIR": str(self.temporary),
            "HOME": str(self.folder),
        }

    def doctor(self, *arguments, status):
        done = subprocess.run(
            [*self.command, "doctor", *arguments],
            env=self.environment,
            cwd=self.temporary,
            capture_output=True,
            text=True,
        )
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        self.assertEqual(list(self.temporary.iterdir()), [])
        return done

    def write_torch(self, source):
        (self.folder / "torch.py").write_text(textwrap.dedent(source))

    def first_check(self, *options):
        report = json.loads(self.doctor("--json", *options, "--", *BARE_PYTHON, status=1).stdout)
        first, *others = report["checks"]
        self.assertEqual((report["ok"], first["status"]), (False, "error"))
        self.assertEqual({check["status"] for check in others}, {"skip"})
        return first

    def test_a_missing_python(self):
        done = self.doctor("--", "./absent", status=1)
        self.assertRegex(done.stderr, r"^whyoom: cannot run \./absent: No such file.*\n$")

    def test_a_missing_pytorch(self):
        text = self.doctor("--", *BARE_PYTHON, status=1).stdout
        self.assertRegex(text, r"(?m)^PyTorch +not found$")
        self.assertRegex(text, r"(?m)^ERROR pytorch +this Python has no PyTorch")
        self.assertRegex(text, r"(?m)^skip  totals +needs the pytorch check to pass$")
        self.assertIn("Recording is not confirmed", text.splitlines()[-1])

    def test_an_old_python(self):
        script = textwrap.dedent("""
            import pkgutil, runpy, sys
            sys.version_info = (3, 8)
            runpy.run_path(sys.argv[1], run_name="__main__")
        """)
        done = self.doctor("--", *BARE_PYTHON, "-c", script, status=1)
        self.assertIn("needs Python 3.9", done.stderr)

    def test_a_script_is_refused(self):
        done = self.doctor("--", "python3", "train.py", status=2)
        self.assertIn("name only the Python, without train.py", done.stderr)

    def test_a_bad_timeout(self):
        self.assertIn("--timeout takes", self.doctor("--timeout=0", status=2).stderr)

    def test_an_error_is_one_harmless_line_without_the_home_folder(self):
        self.write_torch(r"raise ImportError(f'\x1b[2J in {__file__}\nand more')")
        message = self.first_check()["message"]
        self.assertEqual(message, r"fails without Whyoom: ImportError: \x1b[2J in ~/torch.py")

    def test_a_crash(self):
        self.write_torch("import os\nos.write(2, b'last words\\n')\nos.abort()")
        check = self.first_check()
        self.assertIn("died of signal 6", check["message"])
        self.assertIn("last words", check["details"])
        self.assertIn('File "~/torch.py", line 3 in <module>', check["details"])

    def test_an_exit(self):
        self.write_torch("import os\nos._exit(0)")
        self.assertIn("exited with status 0", self.first_check()["message"])

    def test_a_hang_that_holds_the_gil(self):
        self.write_torch("import ctypes\nctypes.PyDLL(None).pause()")
        check = self.first_check("--timeout=1")
        self.assertIn("did not finish within 1 s", check["message"])

    def test_a_signal_ends_the_job_and_leaves_nothing(self):
        started = self.folder / "started"
        os.mkfifo(started)
        self.write_torch(f"""
            import os, signal
            with open({str(started)!r}, "w") as file:
                print(os.getpid(), file=file)
            signal.pause()
        """)
        command = [*self.command, "doctor", "--", *BARE_PYTHON]
        with subprocess.Popen(command, env=self.environment) as doctor:
            job = int(started.read_text())
            doctor.terminate()
        self.assertEqual(doctor.returncode, 128 + signal.SIGTERM)
        self.assertRaises(ProcessLookupError, os.kill, job, 0)
        self.assertEqual(list(self.temporary.iterdir()), [])


class Command(Starting, unittest.TestCase):
    command = (os.environ["WHYOOM_CLI"],)
    search_path = ()

    def test_the_default_is_python3_and_the_version_is_the_commands(self):
        self.write_torch("raise ImportError")
        (self.folder / "python3").symlink_to(sys.executable)
        self.environment["PATH"] = str(self.folder)
        versions = json.loads(self.doctor("--json", status=1).stdout)["versions"]
        self.assertIn("(~/python3)", versions["python"])
        self.assertEqual(versions["whyoom"], whyoom("--version").stdout.split()[1])


class Package(Starting, unittest.TestCase):
    command = (sys.executable, "-m", "whyoom")
    search_path = (str(PACKAGE_PATH),)


class Dev(unittest.TestCase):
    """`./dev test --gpu`, with a Python that only gives the answers that the script asks for."""

    def run_dev(self, probe, program, *names):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        python = folder / "python"
        python.write_text(f'#!/bin/sh\nif [ "$1" = -c ]; then echo {probe}; else {program}; fi\n')
        python.chmod(0o755)
        environment = {**os.environ, "WHYOOM_TORCH_PYTHON": str(python)}
        environment["CUDA_VISIBLE_DEVICES"] = "4,5,6"
        command = [SOURCE / "dev", "test", "--gpu", *names]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        return done.returncode, done.stdout.splitlines()

    def test_skips_visibly_without_a_gpu(self):
        found = self.run_dev("no PyTorch sees no GPU", "false")
        self.assertEqual(found, (0, ["SKIP the GPU tests: PyTorch sees no GPU"]))

    def test_counts_cases_and_uses_two_gpus_at_most(self):
        program = 'echo "ok 1 $WHYOOM_GPUS of $CUDA_VISIBLE_DEVICES"'
        status, lines = self.run_dev("2.16.0 3", program, "run", "packaging")
        self.assertIn("ok 1 2 of 4,5", lines)
        self.assertEqual((status, lines[-1]), (0, "1 passed, 0 failed, 1 skipped"))

    def test_a_crash_outside_a_case_fails(self):
        status, lines = self.run_dev("2.16.0 1", "echo ok 1; exit 9", "run", "doctor")
        self.assertEqual((status, lines[-1]), (1, "1 passed, 2 failed, 0 skipped"))


if __name__ == "__main__":
    tap.main()

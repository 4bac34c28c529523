"""Makes tests of the `check_` functions in a job, which jobs/holder_cases.py runs."""

import functools
import re
import subprocess

from harness import PYTHON, job_environment, reported


def list_checks(job):
    return re.findall(r"^def (check_\w+)", job.read_text(), re.MULTILINE)


@functools.cache
def run_checks(job, python, device):
    """One process runs them all, since importing PyTorch takes longer than they do."""
    environment = job_environment(cuda=device != "cpu")
    command = [python, job, device]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=800)


def assert_checks_pass(case, job, names, python=PYTHON, device="cuda"):
    done = run_checks(job, python, device)
    case.assertEqual(done.returncode, 0, done.stderr)
    failures = reported(done)
    if tracebacks := "".join(failures[name] for name in names):
        case.fail(f"\n{tracebacks}{done.stderr}")


def with_checks_of(job):
    """Gives a class a test for each check of that job."""

    def make_test(name):
        return lambda self: assert_checks_pass(self, job, [name])

    def add_tests(case):
        for name in list_checks(job):
            setattr(case, name.replace("check_", "test_", 1), make_test(name))
        return case

    return add_tests

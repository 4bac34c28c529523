"""Runs the built `whyoom` on files and on snapshots made in a test."""

import json
import os
import pickle
import subprocess
from pathlib import Path

SOURCE = Path(os.environ["WHYOOM_SOURCE"])
FIXTURES = SOURCE / "tests" / "fixtures"
SHARED = Path(os.environ.get("WHYOOM_SHARED", SOURCE.parent / "shared"))


def whyoom(*arguments, stdin=b"", **options):
    """The finished process, with its output as text."""
    command = [os.environ["WHYOOM_CLI"], *arguments]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    done = subprocess.run(command, input=stdin, **options)
    done.stdout = (done.stdout or b"").decode()
    done.stderr = done.stderr.decode()
    return done


def summarise(source):
    """`whyoom summary --json` of a path, a pickle's bytes or an object to pickle."""
    if isinstance(source, Path):
        done = whyoom("summary", "--json", source)
    else:
        data = source if isinstance(source, bytes) else pickle.dumps(source)
        done = whyoom("summary", "--json", "-", stdin=data)
    if done.returncode != 0 or done.stderr:
        raise AssertionError(f"whyoom exited {done.returncode}: {done.stderr}")
    return json.loads(done.stdout)

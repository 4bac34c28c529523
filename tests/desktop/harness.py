"""What the desktop tests share: paths, outside tools, and what `whyoom --help` promises."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from command import SOURCE, whyoom

APP_ID = "io.github.whyoom.Whyoom"
MIME_TYPE = "application/x-pytorch-memory-snapshot"
BUILD = Path(os.environ["WHYOOM_BUILD"])
BUILT_DATA = BUILD / "data"
SAMPLE = SOURCE / "data" / "sample.pickle"


def require_tool(program):
    if shutil.which(program) is None:
        raise unittest.SkipTest(f"{program} is not installed")


def run_tool(program, *args, check=True, **variables):
    """Run a program with extra environment variables, or skip the test if it is not installed."""
    require_tool(program)
    env = {**os.environ, **variables}
    done = subprocess.run([program, *args], env=env, capture_output=True, encoding="utf-8")
    if check and done.returncode != 0:
        raise AssertionError(f"{program} exited {done.returncode}:\n{done.stdout}{done.stderr}")
    return done


def temporary_folder(test):
    """A new folder that is removed when the test ends."""
    return Path(test.enterContext(tempfile.TemporaryDirectory())).resolve()


def option_names(text):
    """Every -x and --long-option that the text mentions."""
    return set(re.findall(r"(?<![\w-])(?:--[a-z][\w-]*|-[a-z]\b)", text))


def listed_commands():
    commands = re.findall(r"^  whyoom ([a-z]\w*)", whyoom("--help").stdout, re.MULTILINE)
    assert "summary" in commands, "the layout of whyoom --help has changed"
    return commands


def listed_options(command):
    """Each option in `whyoom COMMAND --help`, with the placeholder for its value or ""."""
    pattern = r"^  (?:(-\w), )?(--[\w-]+)(?:=(\S+))?"
    options = {}
    for short, long, value in re.findall(pattern, whyoom(command, "--help").stdout, re.MULTILINE):
        options.update({name: value for name in (short, long) if name})
    assert "--help" in options, f"the layout of whyoom {command} --help has changed"
    return options

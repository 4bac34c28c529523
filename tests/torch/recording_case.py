"""Runs jobs that record themselves, and reads their recordings with the `whyoom` command."""

import atexit
import functools
import json
import os
import pickle
import subprocess
import tempfile
import textwrap
from pathlib import Path

from command import summarise, whyoom
from harness import JOBS, N_REAL_GPUS, PYTHON, TorchCase, job_environment, require_what_is_named

RUN = [os.environ["WHYOOM_CLI"], "run"]

PRELUDE = """\
import contextlib, copy, ctypes, os, pickle, sys, threading, torch, whyoom
from probes import MIB, Churn, allocate, repeating, report, survive_oom, totals
from training import Trainer, run_out_of_memory
"""
if N_REAL_GPUS:
    PRELUDE += "import small_card\n"


@functools.cache
def warm_server():
    server = subprocess.Popen(
        [PYTHON, JOBS / "warm_server.py"],
        env=job_environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    atexit.register(server.communicate)
    return server


def run_warm(script, folder, variables):
    require_what_is_named(" ".join(variables))
    server = warm_server()
    with tempfile.NamedTemporaryFile("r") as stdout, tempfile.NamedTemporaryFile("r") as stderr:
        request = {
            "script": script,
            "folder": folder,
            "variables": {name: str(value) for name, value in variables.items()},
            "stdout": stdout.name,
            "stderr": stderr.name,
        }
        print(json.dumps(request, default=os.fspath), file=server.stdin, flush=True)
        status = int(server.stdout.readline())
        return subprocess.CompletedProcess(script, status, stdout.read(), stderr.read())


def said(done):
    """Whyoom's own lines on standard error."""
    lines = done.stderr.splitlines()
    return [line.removeprefix("whyoom: ") for line in lines if line.startswith("whyoom: ")]


def succeed(*arguments):
    done = whyoom(*arguments)
    if done.returncode != 0:
        raise AssertionError(f"whyoom exited {done.returncode}: {done.stderr}")
    return done.stdout


class Recording:
    def __init__(self, path):
        self.path = Path(path)

    @functools.cached_property
    def summary(self):
        return summarise(self.path)

    @functools.cached_property
    def explanation(self):
        return json.loads(succeed("explain", "--json", self.path))

    @functools.cached_property
    def snapshot(self):
        """In the form of PyTorch's own."""
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder) / "exported.pickle"
            succeed("export", self.path, "-o", output)
            return pickle.loads(output.read_bytes())

    @property
    def devices(self):
        """The summary of each, by index or "cpu"."""
        return {
            "cpu" if device["kind"] == "cpu" else device["device"]: device
            for device in self.summary["devices"]
        }

    @property
    def warnings(self):
        return [warning["code"] for warning in self.summary["warnings"]]

    @property
    def steps(self):
        return self.explanation["devices"][0]["steps"]

    @property
    def ranges(self):
        return [(mark["stage"], mark["name"]) for mark in self.snapshot["external_annotations"]]

    def blocks(self, at="end", *options):
        return json.loads(succeed("blocks", "--json", "--at", str(at), *options, self.path))[
            "blocks"
        ]

    def block_of_size(self, size, at="end"):
        (block,) = (block for block in self.blocks(at) if block["bytes"] == size)
        return block

    def top(self, *options):
        return json.loads(succeed("top", "--json", *options, self.path))

    def allocated_sizes(self, device=0):
        trace = self.snapshot["device_traces"][device]
        return [event["size"] for event in trace if event["action"] == "alloc"]


class RecordingCase(TorchCase):
    def write_lines(self, lines):
        return self.write_job(PRELUDE + textwrap.dedent(lines))

    def run_lines(self, lines, status=0, **variables):
        """Run on the GPUs, in a process that has imported PyTorch but not initialised CUDA."""
        done = run_warm(self.write_lines(lines), self.folder, variables)
        self.assertEqual(done.returncode, status, f"\n{done.stdout}\n{done.stderr}")
        return done

    def recordings(self, folder="."):
        return [Recording(path) for path in sorted((self.folder / folder).glob("*.whyoom"))]

    def only_recording(self, folder="."):
        recordings = self.recordings(folder)
        self.assertEqual(len(recordings), 1)
        return recordings[0]

    def line_of(self, text):
        """The number of the job's one line that holds `text`."""
        lines = (self.folder / "job.py").read_text().splitlines()
        (number,) = (number for number, line in enumerate(lines, start=1) if text in line)
        return number

    def assert_totals(self, recording, expected):
        """`expected` is what the job's `totals()` gave."""
        for index, figures in enumerate(expected):
            device = recording.devices.get(index, dict.fromkeys(figures, 0))
            self.assertEqual({name: device[name] for name in figures}, figures, f"GPU {index}")

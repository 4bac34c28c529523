"""Runs the command line on snapshots, and makes the poorer recordings that users also have."""

import copy
import json
import os
import pickle
import subprocess
import tempfile
import unittest
from pathlib import Path

FIXTURES = Path(os.environ["WHYOOM_SOURCE"]) / "tests" / "fixtures"
TRUTH = json.loads((FIXTURES / "truth.json").read_text())


def load_fixture(name):
    return pickle.loads((FIXTURES / name).read_bytes())


def events_of(snapshot):
    return [event for trace in snapshot["device_traces"] for event in trace]


def without_annotations(snapshot):
    return {**snapshot, "external_annotations": []}


def without_times(snapshot):
    snapshot = copy.deepcopy(snapshot)
    for event in events_of(snapshot):
        event.pop("time_us", None)
    return snapshot


def without_stacks(snapshot):
    snapshot = copy.deepcopy(snapshot)
    blocks = [block for segment in snapshot["segments"] for block in segment["blocks"]]
    for record in events_of(snapshot) + snapshot["segments"] + blocks:
        record["frames"] = []
    return snapshot


def wrapped(snapshot, kept=0.47):
    """As a ring buffer would leave it."""
    traces = [trace[-int(len(trace) * kept) :] for trace in snapshot["device_traces"]]
    return {**snapshot, "device_traces": traces}


def recordings(snapshot):
    """The snapshot as each way of recording would have left it."""
    bare = without_annotations(snapshot)
    return {
        "whole": snapshot,
        "no annotations": bare,
        "no times": without_times(snapshot),
        "wrapped": wrapped(snapshot),
        "wrapped, no annotations": wrapped(bare),
        "no stacks": without_stacks(snapshot),
        "no stacks, no annotations": without_stacks(bare),
    }


class CommandTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def save(self, snapshot, name="snapshot.pickle"):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(snapshot))
        return path

    def run_command(self, *arguments, status=0):
        command = [os.environ["WHYOOM_CLI"], *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
        self.assertEqual(result.returncode, status, result.stderr)
        return result

    def json(self, *arguments):
        return json.loads(self.run_command(*arguments, "--json").stdout)

    def explain(self, snapshot, *options):
        return self.json("explain", self.save(snapshot), *options)

"""What the export tests share: a scratch folder, small snapshots, and readers of the outputs."""

import json
import pickle
import re
import tempfile
import unittest
import xml.etree.ElementTree as ElementTree
from pathlib import Path

from command import FIXTURES, whyoom
from pickles import BASE, MIB, block, event, segment

SVG = "{http://www.w3.org/2000/svg}"
MARKUP = "</script><img src=x onerror=alert(1)><!--&amp;]]>"


def fixture(name):
    return FIXTURES / f"{name}.pickle"


def load(path):
    return pickle.loads(path.read_bytes())


def frame(name, filename, line=1):
    return {"name": name, "filename": filename, "line": line}


def snapshot_of(stacks, **more):
    """A MiB allocated from each stack and never freed. `more` goes into each event."""
    addresses = [BASE + i * MIB for i in range(len(stacks))]
    placed = list(zip(addresses, stacks, strict=True))
    trace = [event("segment_alloc", BASE, len(stacks) * MIB, frames=[])]
    trace += [event("alloc", address, MIB, frames=frames, **more) for address, frames in placed]
    blocks = [block(address, MIB, MIB, frames=frames) for address, frames in placed]
    return {"segments": [segment(BASE, blocks, stream=0)], "device_traces": [trace]}


def svg_texts(path):
    return [node.text for node in ElementTree.parse(path).iter(f"{SVG}text")]


def flame_boxes(path):
    """The (label, bytes) of each box, parents first, from its tooltip."""
    titles = (node.text for node in ElementTree.parse(path).iter(f"{SVG}title"))
    parts = (re.fullmatch(r"(.*) \(([\d,]+) bytes\)", title).groups() for title in titles)
    return [(label, int(digits.replace(",", ""))) for label, digits in parts]


def report_data(path):
    found = re.search(r'<script type="application/json" id="data">(.*?)</script>', path.read_text())
    return json.loads(found.group(1))


class ExportCase(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def save(self, snapshot, name="input.pickle"):
        path = self.folder / name
        path.write_bytes(pickle.dumps(snapshot))
        return path

    def succeed(self, *arguments, **options):
        """Run whyoom in the scratch folder and return what it printed."""
        done = whyoom(*arguments, cwd=self.folder, **options)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def refuse(self, status, *arguments, **options):
        """Run whyoom, which must fail with that status, and return its one line of error."""
        done = whyoom(*arguments, cwd=self.folder, **options)
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertEqual(done.stderr.count("\n"), 1, done.stderr)
        return done.stderr

    def export(self, source, name, *options):
        self.succeed("export", source, "-o", name, *options)
        return self.folder / name

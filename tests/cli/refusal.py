"""Every refusal has a status, nothing on standard output, and one line that says why."""

import pickle
import tempfile
import unittest
from pathlib import Path

from command import whyoom


class Case(unittest.TestCase):
    def make_folder(self):
        return Path(self.enterContext(tempfile.TemporaryDirectory()))

    def assert_fails(self, done, status, cause):
        self.assertEqual((done.returncode, done.stdout), (status, ""), done.stderr)
        self.assertRegex(done.stderr, r"\Awhyoom: [^\x00-\x1f]+\n\Z")
        self.assertIn(cause, done.stderr)

    def assert_refused(self, source, cause, **options):
        """`source` is bytes, or an object to pickle. Returns the message."""
        data = source if isinstance(source, bytes) else pickle.dumps(source)
        done = whyoom("summary", "--json", "-", stdin=data, **options)
        self.assert_fails(done, 1, cause)
        return done.stderr

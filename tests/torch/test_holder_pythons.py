"""The checks of the search for holders on other versions of Python, with tensors on the CPU.

Frames, attributes and the collector are laid out differently in each version.
"""

import os
import unittest

import tap
from harness import JOBS
from holder_checks import assert_checks_pass, list_checks

PYTHONS = os.environ.get("WHYOOM_CPU_TORCH_PYTHONS", "").split()


class OtherPythons(unittest.TestCase):
    def check_on_each(self, job):
        if not PYTHONS:
            self.skipTest("needs micromamba, or Pythons with PyTorch in $WHYOOM_CPU_TORCH_PYTHONS")
        for python in PYTHONS:
            with self.subTest(python=python):
                assert_checks_pass(self, job, list_checks(job), python, "cpu")

    def test_kinds(self):
        self.check_on_each(JOBS / "holder_kinds.py")

    def test_harmless(self):
        self.check_on_each(JOBS / "holder_harmless.py")


if __name__ == "__main__":
    tap.main()

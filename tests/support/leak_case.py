"""The base of the tests that run a simulated program and look for its leaks."""

import random

from command_case import CommandTest, recordings
from simulation import MIB, Gpu


class LeakTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.gpu = Gpu()
        self.random = random.Random(7)

    def assert_leaks(self, *expected, tolerance=0.0, needs_stacks=False):
        """Each expected leak is (line, bytes per step), largest first."""
        for name, snapshot in recordings(self.gpu.snapshot()).items():
            has_stacks = "no stacks" not in name
            if needs_stacks and not has_stacks:
                continue
            with self.subTest(name):
                leaks = self.explain(snapshot)["leaks"]
                total = sum(rate for _, rate in expected)
                found = sum(leak["bytes_per_step"] for leak in leaks)
                self.assertAlmostEqual(found, total, delta=tolerance * total)
                if has_stacks:
                    lines = [leak["line"] for leak in leaks]
                    self.assertEqual(lines, [line for line, _ in expected])

    def varying_size(self):
        return self.random.randrange(2, 40) * MIB // 4

"""The moments that --at, --from and --to take, and a diff within one run."""

import tap
from command_case import CommandTest
from simulation import MIB, Gpu, Model

STEPS = 12
KEPT = 3 * MIB


def leaking():
    """Each step keeps one more block."""
    gpu = Gpu()
    model = Model(gpu)
    for _ in range(STEPS):
        gpu.tensor(KEPT, "train.py:50:main")
        model.healthy_step()
    return gpu.snapshot()


class Moments(CommandTest):
    def setUp(self):
        super().setUp()
        self.path = self.save(leaking())

    def kept_at(self, moment):
        groups = self.json("top", self.path, "--at", moment)["groups"]
        return next(group["bytes"] for group in groups if group["line"] == 50)

    def changes(self, *arguments):
        groups = self.json("diff", *arguments)["groups"]
        return {group["line"]: group["delta_bytes"] for group in groups if group["delta_bytes"]}

    def complaint(self, *arguments, status=1):
        return self.run_command(*arguments, status=status).stderr

    def test_a_step_stands_for_its_end(self):
        for step in (1, 3, STEPS):
            self.assertEqual(self.kept_at(f"step:{step}"), step * KEPT)

    def test_blocks_and_export_take_a_step(self):
        event = self.json("top", self.path, "--at=step:3")["event"]
        by_step = self.json("blocks", self.path, "--at=step:3")
        self.assertEqual(by_step, self.json("blocks", self.path, "--at", event))

        pictures = []
        for moment in ("step:3", event, "step:4"):
            picture = self.folder / "picture.svg"
            self.run_command("export", self.path, "--view=segments", "--at", moment, "-o", picture)
            pictures.append(picture.read_text())
        self.assertEqual(pictures[0], pictures[1])
        self.assertNotEqual(pictures[0], pictures[2])

    def test_what_grew_between_two_steps(self):
        between = (self.path, "--from", "step:3", "--to", "step:7")
        self.assertEqual(self.changes(*between), {50: 4 * KEPT})
        self.assertIn("Live memory grew by 12 MiB", self.run_command("diff", *between).stdout)
        self.assertEqual(self.json("diff", *between, "--by", "role")["delta_bytes"], 4 * KEPT)

    def test_one_file_prints_what_two_do(self):
        moments = ("--from=step:3", "--to=peak")
        for options in ([], ["--json"], ["--by=phase"]):
            one = self.run_command("diff", self.path, *moments, *options)
            two = self.run_command("diff", self.path, self.path, *moments, *options)
            self.assertEqual(one.stdout, two.stdout)

    def test_backwards_and_to_the_end(self):
        self.assertEqual(self.changes(self.path, "--from=step:7", "--to=step:3"), {50: -4 * KEPT})
        diff = self.json("diff", self.path, "--from=step:10")
        self.assertEqual(diff["b"]["event"], self.json("top", self.path, "--at=end")["event"])

    def test_two_runs_at_one_step(self):
        diff = self.json("diff", self.path, self.path, "--at=step:5")
        total = self.json("top", self.path, "--at=step:5")["total_bytes"]
        self.assertEqual((diff["a"]["total_bytes"], diff["b"]["total_bytes"]), (total, total))

    def test_moments_that_the_file_lacks(self):
        for step in (0, STEPS + 1, 2**64 - 1):
            complaint = self.complaint("top", self.path, f"--at=step:{step}")
            self.assertIn(f"has no step {step}: it has only steps 1 to {STEPS}", complaint)
        self.assertIn("no out-of-memory event", self.complaint("diff", self.path, "--from=oom"))
        self.assertIn("has no event 9999999", self.complaint("diff", self.path, "--from=9999999"))

    def test_a_file_without_steps(self):
        gpu = Gpu()
        gpu.tensor(MIB, "a.py:1:f")
        path = self.save(gpu.snapshot(), "still.pickle")
        self.assertIn("no steps were found", self.complaint("blocks", path, "--at=step:1"))
        complaint = self.complaint("diff", self.path, path, "--at=step:1")
        self.assertIn("still.pickle: no steps", complaint)

    def test_usage(self):
        for text in ("step", "step:", "step:-1", "step:3x", "step: 3"):
            self.assertIn("--to takes", self.complaint("diff", "a", "b", "--to", text, status=2))
        self.complaint("diff", "a", "--to=end", status=2)
        self.complaint("diff", "a", "--from=peak", "--at=end", status=2)
        self.complaint("diff", "a", "b", "c", status=2)


if __name__ == "__main__":
    tap.main()

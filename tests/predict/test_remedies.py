"""`whyoom whatif` with changes to the job, on fixtures. tests/torch compares it with reruns."""

import tap
from command_case import FIXTURES, CommandTest
from simulation import MIB

# A loop of 1,000 rows a step, whose last batch of 400,000 runs out of memory.
GROWN_BATCH = FIXTURES / "version2.whyoom"
LEAKING = FIXTURES / "holders.whyoom"
SNAPSHOT = FIXTURES / "train_python.pickle"


class Remedies(CommandTest):
    def predict(self, path, *options):
        return self.json("whatif", path, *options)["devices"][0]

    def text(self, path, *options):
        return " ".join(self.run_command("whatif", path, *options).stdout.split())

    def test_the_failed_step_is_completed_at_its_own_batch(self):
        device = self.predict(GROWN_BATCH)
        self.assertEqual((device["step_from"], device["recorded_batch"]), ("earlier_step", 400_000))
        self.assertIs(device["fits"], False)
        self.assertGreater(device["needs_bytes"], device["capacity_bytes"])
        self.assertIn("A whole step needs about", self.text(GROWN_BATCH))

    def test_the_largest_batch_is_the_last_that_fits(self):
        largest = self.predict(GROWN_BATCH)["largest_batch"]
        fits = [
            self.predict(GROWN_BATCH, "--batch", each)["fits"] for each in (largest, largest + 1)
        ]
        self.assertEqual(fits, [True, False])

    def test_each_ranked_remedy_can_be_asked_for(self):
        remedies = self.predict(GROWN_BATCH)["remedies"]
        self.assertIn("--checkpoint 'layers.*'", [remedy["options"] for remedy in remedies])
        for remedy in remedies:
            options = remedy["options"].replace("'", "").split()
            asked = self.predict(GROWN_BATCH, *options)
            self.assertEqual(asked["peak_allocated_bytes"], remedy["peak_allocated_bytes"])
            self.assertGreater(remedy["saving_bytes"], 0)

    def test_a_setting_that_only_gets_past_the_request_does_not_fit(self):
        device = self.predict(GROWN_BATCH, "--conf", "expandable_segments:True")
        self.assertIs(device["whole_step"]["fits"], False)

    def test_only_letting_go_fits_a_leak(self):
        device = self.predict(LEAKING)
        first, *others = device["remedies"]
        self.assertEqual((first["options"].split()[0], first["fits"]), ("--drop", True))
        self.assertGreaterEqual(first["saving_bytes"], 16 * 16 * MIB)
        self.assertNotIn(True, [remedy["fits"] for remedy in others])
        self.assertIsNone(self.predict(LEAKING, "--batch", 1024)["fits"])
        self.assertIs(self.predict(LEAKING, "--drop", "results")["fits"], True)

    def test_every_figure_says_how_it_was_made(self):
        self.assertEqual(self.predict(LEAKING, "--batch", 64)["basis"], "replayed")
        self.assertEqual(self.predict(LEAKING, "--precision", "bf16")["basis"], "estimated")
        self.assertRegex(self.text(LEAKING, "--batch", 64), "Peak reserved .* replayed")

    def test_a_snapshot_offers_what_it_can(self):
        device = self.predict(SNAPSHOT)
        self.assertIn("--optimizer sgd", [remedy["options"] for remedy in device["remedies"]])
        self.assertIn("whyoom run", " ".join(device["step_caveats"]))
        done = self.run_command("whatif", SNAPSHOT, "--batch", 8, status=1)
        self.assertIn("only a recording has", done.stderr)

    def test_a_change_that_finds_nothing_is_refused(self):
        for options in (
            ("--checkpoint", "decoder.*"),
            ("--drop", "result"),
            ("--length", 64),
            ("--attention", "sdpa"),
            ("--loss-chunks", 4),
            ("--shard", 2),
            ("--also", LEAKING, "--batch", 2),
        ):
            with self.subTest(options=options):
                done = self.run_command("whatif", LEAKING, *options, status=1)
                self.assertIn(options[0], done.stderr)
                self.assertEqual(done.stdout, "")

    def test_bad_values_are_usage_errors(self):
        for option, value in (
            ("--batch", 0),
            ("--length", 10**9),
            ("--shard", 1),
            ("--optimizer", "lion"),
            ("--precision", "fp8"),
            ("--attention", "eager"),
        ):
            with self.subTest(option=option):
                done = self.run_command("whatif", LEAKING, option, value, status=2)
                self.assertIn(f"{option} takes", done.stderr)


if __name__ == "__main__":
    tap.main()

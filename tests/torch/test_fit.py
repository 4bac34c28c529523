"""Compares `whyoom fit` with reruns: its value must fit, and one that is 3% larger must not."""

import json
import math
import os
import shlex
import sys

import tap
from harness import JOBS, MIB, PYTHON, TorchCase, require_standin
from recording_case import run_warm, said

FIT = [os.environ["WHYOOM_CLI"], "fit"]
MODELS = JOBS / "fit_models.py"
TORCHRUN = [
    *("-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"),
    *("--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"),
]
CARD_MIB = 4096
RERUN_STEPS = 36  # More than `fit` runs, since a nearly full card may fail later.


class FitCase(TorchCase):
    def setUp(self):
        super().setUp()
        require_standin("needs cards of several sizes")

    def run_fit(self, arguments, *options, card=CARD_MIB, **more):
        temporary = self.folder / "temporary"
        temporary.mkdir(exist_ok=True)
        command = [*FIT, *options, "--", PYTHON, *arguments]
        done = self.run_command(command, STANDIN_CAPACITY_MIB=card, TMPDIR=temporary, **more)
        self.assertEqual(list(self.folder.rglob("*whyoom*")), [])
        return done

    def fit(self, arguments, *options, **more):
        found = json.loads(self.run_fit(arguments, "--json", *options, **more).stdout)
        trials = [f"{trial['value']} {trial['result']}" for trial in found["trials"]]
        print(f"{self.id()}: {found['largest']} after {', '.join(trials)}", file=sys.stderr)
        return found


class Models(FitCase):
    def fits(self, job, size, card):
        script = self.write_job(
            f"import fit_models; fit_models.run({job!r}, {size}, {RERUN_STEPS})"
        )
        done = run_warm(script, self.folder, {"STANDIN_CAPACITY_MIB": card})
        if done.returncode != 0:
            self.assertIn("OutOfMemoryError", done.stderr)
        return done.returncode == 0

    def check(self, job, most_runs, *options, true_card=None, card=CARD_MIB, arguments=()):
        found = self.fit([MODELS, job, "--size={}", *arguments], *options, card=card)
        self.assertTrue(self.fits(job, found["largest"], true_card or card), found)
        self.assertFalse(
            self.fits(job, math.ceil(found["largest"] * 1.03), true_card or card), found
        )
        self.assertLessEqual(found["runs"], most_runs, found)
        self.assertLessEqual(found["peak_reserved_bytes"], found["capacity_bytes"])
        return found

    def test_batch(self):
        found = self.check("batch", 3)
        self.assertTrue(found["confirmed"])
        self.assertEqual(shlex.split(found["command"])[-1], f"--size={found['largest']}")

    def test_length(self):
        self.check("length", 4)

    def test_image_size_with_strides(self):
        self.check("convolutions", 5)

    def test_image_size_with_patches(self):
        found = self.check("patches", 5)
        self.assertEqual(found["trials"][0]["result"], "failed")

    def test_generation_has_no_optimizer(self):
        self.check("prompts", 3, arguments=[f"--steps={RERUN_STEPS}"])

    def test_knob_that_adds_allocations(self):
        self.check("new-tokens", 10, card=2048)

    def test_larger_card(self):
        found = self.check("batch", 3, "--capacity=24GiB", true_card=24 * 1024)
        self.assertFalse(found["confirmed"])

    def test_smaller_card(self):
        found = self.check("length", 4, "--capacity=2GiB", "--from=64,128", true_card=2048)
        self.assertTrue(found["confirmed"])

    def test_worst_rank_decides(self):
        found = self.fit([*TORCHRUN, MODELS, "ranks", "--size={}"])
        self.assertEqual((found["runs"], found["confirmed"]), (3, True))
        for size, status in [(found["largest"], 0), (math.ceil(found["largest"] * 1.03), 1)]:
            command = [
                PYTHON,
                *TORCHRUN,
                MODELS,
                "ranks",
                f"--size={size}",
                f"--steps={RERUN_STEPS}",
            ]
            done = self.run_command(command, status=status, STANDIN_CAPACITY_MIB=CARD_MIB)
        self.assertIn("OutOfMemoryError", done.stderr)

    def test_endless_loop_without_optimizer(self):
        found = self.fit([MODELS, "prompts", "--size={}"], "--max=2")
        self.assertEqual((found["largest"], found["confirmed"]), (2, True))
        self.assertIn("until its loop had stopped needing more", found["notes"][0])


class Corners(FitCase):
    def write(self, megabytes, device="cuda"):
        """A job that takes so many MiB in each step, and notes that it has tidied up."""
        source = f"""
            import sys, torch, whyoom
            n = int(sys.argv[1])
            try:
                while True:
                    torch.empty(({megabytes}) * {MIB}, dtype=torch.uint8, device="{device}")
                    print("chatter")
                    whyoom.step()
            finally:
                print(n, file=open("tidied", "a"))
            """
        return [self.write_job(source), "{}", "two words"]

    def test_second_value_is_too_large(self):
        done = self.run_fit(self.write("1000 * n"))
        self.assertIn("fits is 3, confirmed", done.stdout)
        self.assertIn("job.py 3 'two words'\n", done.stdout)
        self.assertIn("run 2: 4 ran out of memory", said(done))
        self.assertNotIn("chatter", done.stdout + done.stderr)
        self.assertEqual((self.folder / "tidied").read_text().split(), ["2", "4", "3"])

    def test_nothing_fits(self):
        done = self.run_fit(self.write("5000 * n"), status=1)
        self.assertIn("runs out of memory even at 1.", said(done)[-1])

    def test_knob_without_effect(self):
        done = self.run_fit(self.write("100"), status=1)
        self.assertIn("changes nothing", said(done)[-1])

    def test_cpu_only(self):
        done = self.run_fit(self.write("n", device="cpu"), status=1)
        self.assertIn("used no GPU memory", said(done)[-1])

    def test_failure_at_the_predicted_value(self):
        done = self.run_fit(self.write("20 * n if n < 50 else 1 // 0"), "--from=1,2", status=1)
        self.assertIn("\n  ZeroDivisionError: ", done.stderr)
        self.assertRegex(said(done)[-1], r"not for lack of GPU memory.*--max")

    def test_job_that_takes_only_multiples(self):
        found = self.fit(self.write("20 * n if n % 8 == 0 else 1 // 0"), "--from=32,64")
        self.assertEqual(found["largest"], found["capacity_bytes"] // (20 * MIB) // 8 * 8)
        self.assertIn("only multiples of 8", found["notes"][-1])

    def test_corrects_a_prediction_that_is_too_high(self):
        found = self.fit(self.write("20 * n + (200 if n > 50 else 0)"))
        largest = (found["capacity_bytes"] // MIB - 200) // 20
        self.assertEqual(found["trials"][2]["result"], "oom")
        self.assertTrue(largest / 1.03 <= found["largest"] <= largest, found)


if __name__ == "__main__":
    tap.main()

"""whyoom.save_profile and whyoom.check_profiler, on real runs of torch.profiler."""

import json
import pickle

import tap
from command import whyoom
from harness import JOBS, MIB, TorchCase, reported

TRAINING = JOBS / "profile_training.py"

PRELUDE = """
import json, torch, whyoom
OPTIONS = {"record_shapes": True, "profile_memory": True, "with_stack": True}
"""


def line_with(text, path):
    lines = path.read_text().splitlines()
    return next(number for number, line in enumerate(lines, start=1) if text in line)


class SaveProfile(TorchCase):
    def ask(self, command, *options, name="profile.pickle"):
        done = whyoom(command, "--json", *options, self.folder / name)
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout)

    def check_training(self, found, device, rounding):
        summary = self.ask("summary")
        self.assertEqual({warning["code"] for warning in summary["warnings"]}, {"starts_mid_run"})

        top = self.ask("top", "--at=end", f"--device={device}")
        parameters = sum(size + -size % rounding for size in found["parameters"])
        self.assertFalse(top["roles_inferred"])
        self.assertEqual(top["roles"]["parameters"], parameters)
        self.assertAlmostEqual(top["roles"]["optimizer_state"], 2 * parameters, delta=1024)
        largest = top["groups"][0]
        self.assertEqual(
            (largest["file"], largest["line"], largest["bytes"]),
            (str(TRAINING), line_with("kept =", TRAINING), 3 * MIB),
        )

        snapshot = pickle.loads((self.folder / "profile.pickle").read_bytes())
        allocations = [e for e in snapshot["device_traces"][device] if e["action"] == "alloc"]
        sizes = {"gradient": 0, "activation": 0}
        for event in allocations:
            sizes[event["category"]] = sizes.get(event["category"], 0) + event["size"]
        self.assertEqual(sizes["gradient"], 2 * parameters)
        self.assertGreater(sizes["activation"], 0)
        text = whyoom(
            "explain", "--verbose", f"--device={device}", self.folder / "profile.pickle"
        ).stdout
        self.assertIn("2 steps, from the optimizer", text)

    def test_training_on_the_second_device(self):
        self.check_training(reported(self.run_job(TRAINING, "cuda:1")), device=1, rounding=512)

    def test_training_on_the_cpu(self):
        found = reported(self.run_job(TRAINING, "cpu", cuda=False))
        self.check_training(found, device=0, rounding=1)

    def test_a_whole_run_has_the_totals_of_memory_stats(self):
        job = """
from training import Trainer
with torch.profiler.profile(**OPTIONS) as profiler:
    trainer = Trainer("cuda:0")
    trainer.train(2)
whyoom.save_profile(profiler, "profile.pickle")
print([torch.cuda.max_memory_allocated(), torch.cuda.memory_allocated()])
"""
        expected = reported(self.run_job(PRELUDE + job))
        device = self.ask("summary")["devices"][0]
        self.assertEqual(
            [device["peak_allocated_bytes"], device["final_allocated_bytes"]], expected
        )

    def test_each_cycle_of_a_schedule_is_saved_from_its_callback(self):
        job = """
schedule = torch.profiler.schedule(wait=0, warmup=1, active=1, repeat=2)
def save(profiler):
    whyoom.save_profile(profiler, f"step{profiler.step_num}.pickle")
with torch.profiler.profile(schedule=schedule, on_trace_ready=save, **OPTIONS) as profiler:
    for step in range(1, 5):
        torch.empty(step << 20, dtype=torch.uint8)
        profiler.step()
"""
        self.run_job(PRELUDE + job, cuda=False)
        for step in (2, 4):
            device = self.ask("summary", name=f"step{step}.pickle")["devices"][0]
            self.assertEqual(device["peak_requested_bytes"], step * MIB)

    def test_refusals_write_nothing(self):
        job = """
errors = []
def attempt(function, *arguments):
    try:
        function(*arguments)
    except Exception as error:
        errors.append(f"{type(error).__name__}: {error}")

attempt(whyoom.check_profiler, torch.profiler.profile(profile_memory=True))
with torch.profiler.profile(record_shapes=True, profile_memory=True) as profiler:
    pass
attempt(whyoom.save_profile, profiler, "profile.pickle")
with torch.profiler.profile(**OPTIONS) as profiler:
    attempt(whyoom.save_profile, profiler, "profile.pickle")
attempt(whyoom.save_profile, profiler, "absent/profile.pickle")
print(json.dumps(errors))
"""
        before, after, running, no_folder = reported(self.run_job(PRELUDE + job, cuda=False))
        self.assertRegex(before, "^ValueError: .* with record_shapes=True, with_stack=True$")
        self.assertRegex(after, "^ValueError: .* with with_stack=True$")
        self.assertRegex(running, "^RuntimeError: .*no finished run")
        self.assertRegex(no_folder, "^FileNotFoundError: .*'absent/profile.pickle'")
        self.assertEqual([path.name for path in self.folder.iterdir()], ["job.py"])


if __name__ == "__main__":
    tap.main()

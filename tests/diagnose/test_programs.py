"""Programs whose real traces differ from a simulation's. recorded/README.md describes them."""

import json
import pickle
from pathlib import Path

import tap
from command_case import CommandTest, without_annotations, without_stacks, wrapped
from simulation import MIB

RECORDED = Path(__file__).parent / "recorded"
TRUTH = json.loads((RECORDED / "truth.json").read_text())


def load(name):
    return pickle.loads((RECORDED / f"{name}.pickle").read_bytes())


class Programs(CommandTest):
    def device(self, snapshot):
        return self.explain(snapshot)["devices"][0]

    def leaks(self, snapshot):
        return [(leak["line"], leak["bytes_per_step"]) for leak in self.explain(snapshot)["leaks"]]

    def test_causes_and_peaks(self):
        for name, truth in TRUTH.items():
            with self.subTest(name):
                report = self.explain(load(name))
                causes = [oom["cause"] for oom in report["ooms"]]
                self.assertEqual(causes, [truth["oom_cause"]] if truth["oom_cause"] else [])
                peak = report["devices"][0]["peak_allocated_bytes"]
                self.assertEqual(peak, truth["peak_allocated_bytes"])

    def test_a_limit_is_not_taken_for_the_size_of_the_device(self):
        for name in ("limit_fragmentation", "limit_oversized", "limit_working_set"):
            with self.subTest(name):
                self.assertIsNone(self.device(load(name))["capacity_bytes"])
                text = self.run_command("explain", RECORDED / f"{name}.pickle").stdout
                self.assertIn("set_per_process_memory_fraction", text)
                self.assertNotIn("Available to the process", text)

    def test_layers_called_one_by_one_are_not_steps(self):
        snapshot = load("layers_one_by_one")
        for recording in (snapshot, wrapped(snapshot)):
            self.assertEqual(self.device(recording)["steps"], 0)

    def test_passes_through_a_sequential_are_steps(self):
        snapshot = load("sequential_on_one_input")
        self.assertEqual(self.device(snapshot)["steps"], 10)
        self.assertEqual(self.leaks(snapshot), [(184, 16 * MIB)])
        self.assertEqual(self.leaks(wrapped(snapshot, 0.7)), [(184, 16 * MIB)])
        self.assertEqual(self.leaks(without_stacks(snapshot)), [(None, 16 * MIB)])

    def test_concatenation_on_the_line_that_holds_a_workspace(self):
        snapshot = load("concatenation")
        self.assertEqual(self.leaks(snapshot)[0], (224, MIB))
        self.assertEqual(self.leaks(wrapped(snapshot))[0], (224, MIB))
        self.assertEqual(self.leaks(without_stacks(snapshot)), [(None, MIB + 2048)])

    def test_closure(self):
        snapshot = load("closure")
        for recording in (snapshot, without_annotations(snapshot)):
            device = self.device(recording)
            self.assertEqual(device["steps"], 8)
            state = device["peak"]["roles"]["optimizer_state"]
            self.assertEqual(state, TRUTH["closure"]["optimizer_bytes"])
            kinds = {group["site_kind"] for group in device["peak"]["top"]}
            self.assertEqual(kinds, {"line", "backward_call"})

    def test_averaged_weights_are_not_activations(self):
        roles = self.device(load("weight_average"))["peak"]["roles"]
        truth = TRUTH["weight_average"]
        self.assertEqual(roles["parameters"], truth["parameter_bytes"])
        self.assertEqual(roles["optimizer_state"], truth["optimizer_bytes"])
        batch_and_output = 2 * MIB
        self.assertLess(roles["activations"], batch_and_output)


tap.main()

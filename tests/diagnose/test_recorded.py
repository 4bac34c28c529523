"""Causes, leaks, steps and roles in traces of PyTorch's real allocator."""

import json
import os
from pathlib import Path

import tap
from command_case import (
    FIXTURES,
    TRUTH,
    CommandTest,
    events_of,
    load_fixture,
    recordings,
    without_annotations,
)
from profiles import call, memory, trace
from simulation import MIB, Gpu, Model


def gpt_parameter_bytes(vocabulary=8192, width=512, layers=6):
    """Of the model that the train_* fixtures were recorded from, in float32."""

    def linear(inputs, outputs):
        return inputs * outputs + outputs

    attention = linear(width, 3 * width) + linear(width, width)
    mlp = linear(width, 4 * width) + linear(4 * width, width)
    norms = 4 * width
    return 4 * (vocabulary * width + layers * (attention + mlp + norms) + linear(width, vocabulary))


class Truth(CommandTest):
    def check(self, report, truth, has_stacks):
        causes = [oom["cause"] for oom in report["ooms"]]
        self.assertEqual(causes, [truth["oom_cause"]] if truth["oom_cause"] else [])
        expected = [truth["leak"]] if truth["leak"] else []
        self.assertEqual(len(report["leaks"]), len(expected), report["leaks"])
        for leak, known in zip(report["leaks"], expected, strict=True):
            self.assertEqual(leak["bytes_per_step"], known["bytes_per_step"])
            if has_stacks:
                place = (Path(leak["file"]).name, leak["line"])
                self.assertEqual(place, (known["file"], known["line"]))

    def test_every_cause_and_leak(self):
        for name, truth in TRUTH.items():
            with self.subTest(name):
                self.check(self.json("explain", FIXTURES / name), truth, has_stacks=True)

    def test_poorer_recordings_of_the_same_runs(self):
        for name, truth in TRUTH.items():
            for way, snapshot in recordings(load_fixture(name)).items():
                with self.subTest(f"{name}, {way}"):
                    self.check(self.explain(snapshot), truth, "no stacks" not in way)

    def test_other_peoples_files_have_no_leak(self):
        shared = Path(os.environ.get("WHYOOM_SHARED", FIXTURES.parents[2] / "shared"))
        paths = sorted((shared / "snapshots" / "public").glob("*.pickle"))
        if not paths:
            self.skipTest("no public snapshots under $WHYOOM_SHARED")
        for path in paths:
            with self.subTest(path.name):
                self.assertEqual(self.json("explain", path)["leaks"], [])

    def test_steps(self):
        known = {
            "train_python.pickle": [5],
            "train_all.pickle": [3],
            "late_start.pickle": [2],
            "two_devices.pickle": [3, 3],
            "healthy_varying.pickle": [14],
            "working_set.pickle": [0],
        }
        for name, steps in known.items():
            for snapshot in (load_fixture(name), without_annotations(load_fixture(name))):
                with self.subTest(name):
                    devices = self.explain(snapshot)["devices"]
                    self.assertEqual([device["steps"] for device in devices], steps)


def last_optimizer_allocation(snapshot):
    """At this event the parameters, all gradients and all state are alive."""
    for number, event in reversed(list(enumerate(snapshot["device_traces"][0]))):
        files = [frame["filename"] for frame in event.get("frames", [])]
        if event["action"] == "alloc" and any("/optim/" in file for file in files):
            return number
    raise AssertionError("the trace has no optimizer step")


class Roles(CommandTest):
    def roles_in_last_update(self, snapshot):
        event = last_optimizer_allocation(snapshot)
        report = self.json("top", self.save(snapshot), "--at", event)
        self.assertTrue(report["roles_inferred"])
        self.assertEqual(sum(report["roles"].values()), report["total_bytes"])
        return report["roles"]

    def assert_adam(self, roles, size):
        found = [roles[name] for name in ("parameters", "gradients", "optimizer_state")]
        self.assertEqual(found, [size, size, 2 * size])

    def test_known_model(self):
        names = ["train_python", "train_all", "train_python_torch2.3", "streams", "expandable"]
        for name in names:
            snapshot = load_fixture(f"{name}.pickle")
            for recording in (snapshot, without_annotations(snapshot)):
                with self.subTest(name):
                    self.assert_adam(self.roles_in_last_update(recording), gpt_parameter_bytes())

    def test_older_weights_and_state_cannot_be_told_apart(self):
        roles = self.roles_in_last_update(load_fixture("late_start.pickle"))
        self.assertEqual(roles["gradients"], gpt_parameter_bytes())
        self.assertEqual(roles["parameters"] + roles["optimizer_state"], 0)
        self.assertGreaterEqual(roles["unknown"], 3 * gpt_parameter_bytes())

    def test_weights_without_telling_stacks(self):
        gpu = Gpu()
        model = Model(gpu)
        for _ in range(3):
            model.healthy_step()
        snapshot = gpu.snapshot()
        for event in events_of(snapshot):
            event["frames"] = [f for f in event["frames"] if f["name"] != "__init__"]
        self.assert_adam(self.roles_in_last_update(snapshot), sum(model.sizes))

    def test_gradient_that_autograd_copies_names_its_weight(self):
        gpu = Gpu()
        gpu.tensor(3 * MIB, "train.py:1:main")
        for _ in range(3):
            output = gpu.tensor(2 * MIB, "train.py:2:main", Model.CALL)
            with gpu.backward_thread():
                gpu.drop(gpu.tensor(3 * MIB), gpu.tensor(3 * MIB), output)
        roles = self.json("top", self.save(gpu.snapshot()), "--at=end")["roles"]
        self.assertEqual(roles["parameters"], 3 * MIB)

    def test_profile_that_hides_the_weights(self):
        """The saved activation has the size of the backward pass's temporary."""
        changes = [(1, 2, 1), (11, 2, 2), (12, -2, 1), (13, 5, 3), (14, -2, 2), (40, -5, 3)]
        events = []
        for start in (100, 200, 300):
            events += [
                call("aten::linear", start, start + 5),
                call("autograd::engine::evaluate_function: MmBackward0", start + 10, start + 20),
                call("Optimizer.step#SGD.step", start + 25, start + 30, "user_annotation"),
                *(memory(start + time, size * MIB, place << 30) for time, size, place in changes),
            ]
        path = self.folder / "trace.json"
        path.write_text(json.dumps(trace(events)))
        roles = self.json("top", path)["roles"]
        self.assertEqual((roles["gradients"], roles["temporaries"]), (5 * MIB, 2 * MIB))

    def test_accumulated_gradients_count_once(self):
        gpu = Gpu()
        model = Model(gpu)
        for _ in range(2):
            for _ in range(3):
                gpu.drop(*model.learn())
            model.update()
        self.assert_adam(self.roles_in_last_update(gpu.snapshot()), sum(model.sizes))

    def test_activations_are_what_the_backward_pass_needs(self):
        gpu = Gpu()
        model = Model(gpu)
        model.healthy_step()
        model.healthy_step(40 * MIB)
        roles = self.json("top", self.save(gpu.snapshot()))["roles"]
        batch_saved_output_and_loss = 5 * MIB + 5 * 40 * MIB + 80 * MIB + 4
        self.assertEqual(roles["activations"], batch_saved_output_and_loss)
        self.assertEqual(roles["unknown"], 0)

    def test_recorded_category_wins(self):
        gpu = Gpu()
        Model(gpu)
        snapshot = gpu.snapshot()
        for event in events_of(snapshot):
            event["category"] = "gradient"
        report = self.json("top", self.save(snapshot))
        self.assertEqual(report["roles"]["gradients"], report["total_bytes"])
        self.assertFalse(report["roles_inferred"])


tap.main()

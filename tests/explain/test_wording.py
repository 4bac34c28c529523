"""Labels and sentences claim no more than the file shows."""

import contextlib

import tap
from command_case import CommandTest, load_fixture
from recordings import ALLOC, FREE, SEGMENT_ALLOC, STEP, record, recording
from simulation import GIB, MIB, Gpu, Model, OutOfMemory


class Wording(CommandTest):
    def text(self, command, path):
        return " ".join(self.run_command(command, path).stdout.split())

    def save_recording(self, events):
        path = self.folder / "job.whyoom"
        path.write_bytes(recording([], events))
        return path

    def test_stackless_block_without_a_trace(self):
        gpu = Gpu()
        gpu.tensor(30 * MIB)
        gpu.tensor(20 * MIB, "train.py:1:main")
        snapshot = gpu.snapshot()
        self.assertIn("Backward pass or C++ thread", self.text("top", self.save(snapshot)))
        text = self.text("top", self.save({**snapshot, "device_traces": []}))
        self.assertIn("No stack", text)
        self.assertNotIn("Backward", text)

    def test_no_steps_are_left_after_a_fatal_oom(self):
        gpu = Gpu(capacity=GIB)
        model = Model(gpu)
        for _ in range(20):
            model.step(4 * MIB)
        with contextlib.suppress(OutOfMemory):
            gpu.tensor(2 * GIB, "train.py:99:main")
        found = self.explain(gpu.snapshot())
        self.assertEqual(found["ooms"][0]["cause"], "oversized_request")
        self.assertEqual(found["leaks"][0]["steps_until_oom"], 0)
        self.assertNotIn("will be full", self.text("explain", self.save(gpu.snapshot())))

    def test_steps_name_their_source(self):
        snapshot = load_fixture("train_python.pickle")
        self.assertIn("steps, from the optimizer", self.text("explain", self.save(snapshot)))

        events = [record(SEGMENT_ALLOC, GIB, 20 * MIB)]
        for step in range(1, 9):
            events += [record(ALLOC, GIB, 2 * MIB), record(FREE, GIB, 2 * MIB), record(STEP, step)]
        self.assertIn("steps, as recorded", self.text("explain", self.save_recording(events)))

        gpu = Gpu()
        for _ in range(5):
            with gpu.annotated("request"):
                gpu.scratch(2 * MIB, "serve.py:1:main")
        self.assertIn("steps, from annotations", self.text("explain", self.save(gpu.snapshot())))


if __name__ == "__main__":
    tap.main()

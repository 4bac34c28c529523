"""Labels and sentences claim no more than the file shows."""

import contextlib

import tap
from command_case import CommandTest, load_fixture
from recordings import ALLOC, FREE, SAMPLE, SEGMENT_ALLOC, STEP, record, recording
from simulation import GIB, MIB, Gpu, Model, OutOfMemory


class Wording(CommandTest):
    def text(self, command, path):
        options = ["--verbose"] if command == "explain" else []
        return " ".join(self.run_command(command, path, *options).stdout.split())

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

    def explain_beside_large_piece(self, request, **settings):
        """The request fails right after a piece of 900 MiB has become free."""
        gpu = Gpu(capacity=GIB)
        gpu.settings = settings
        gpu.scratch(GIB, "train.py:1:main")
        gpu.tensor(124 * MIB, "train.py:2:main")
        large = gpu.tensor(900 * MIB, "train.py:3:main")
        with self.assertRaises(OutOfMemory):
            gpu.tensor(request, "train.py:4:main")
        gpu.drop(large)
        snapshot = gpu.snapshot()
        trace = snapshot["device_traces"][0]
        trace.append({**trace.pop(-3), "time_us": trace[-1]["time_us"]})
        text = self.text("explain", self.save(snapshot))
        self.assertNotIn("largest free piece", text)
        return text

    def test_piece_that_became_free_too_late(self):
        text = self.explain_beside_large_piece(200 * MIB)
        self.assertIn("A piece of 900 MiB became free too late", text)
        self.assertIn("replace record_stream()", text)

    def test_piece_that_the_request_may_not_use(self):
        unsplittable = self.explain_beside_large_piece(200 * MIB, max_split_size=512 * MIB)
        self.assertIn("max_split_size_mb forbids splitting it", unsplittable)
        small = self.explain_beside_large_piece(MIB)
        self.assertIn("need segments of their own", small)
        self.assertNotIn("record_stream", unsplittable + small)

    def test_device_never_uses_more_than_it_has(self):
        cases = [
            (14 * GIB, 0, "At least 6 GiB of the 14 GiB reserved is not resident"),
            (7 * GIB, 3 * GIB, "With 1 GiB outside PyTorch, the device uses 8 GiB of 8 GiB"),
        ]
        for reserved, outside, words in cases:
            events = [record(SEGMENT_ALLOC, GIB, reserved), record(SAMPLE, outside, 8 * GIB)]
            self.assertIn(words, self.text("summary", self.save_recording(events)))

    def test_no_process_is_blamed_without_evidence(self):
        advice = self.explain(load_fixture("oversized.pickle"))["ooms"][0]["advice"]
        self.assertIn("or, where the GPU shares the host's memory, the page cache", advice[1])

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

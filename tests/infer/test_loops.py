"""Loops that are not the job's steps, and leaks of which a trace shows only a part."""

import collections

import tap
from command_case import without_annotations, without_stacks, wrapped
from leak_case import LeakTest
from simulation import GIB, MIB, Gpu, Model, OutOfMemory


class InnerLoops(LeakTest):
    def validate(self, model, batches):
        with self.gpu.calling("train.py:60:validate"):
            return [model.infer(2 * MIB) for _ in range(batches)]

    def assert_only_working_set(self):
        snapshot = self.gpu.snapshot()
        for recording in (snapshot, without_annotations(snapshot), without_stacks(snapshot)):
            report = self.explain(recording)
            self.assertEqual([oom["cause"] for oom in report["ooms"]], ["working_set"])
            self.assertEqual(report["leaks"], [])

    def run_out_in_micro_batches(self, steps):
        """Each step is (number of micro-batches, size of an input, size of an activation)."""
        self.gpu = Gpu(capacity=GIB)
        model = Model(self.gpu)
        with self.assertRaises(OutOfMemory):
            for n_batches, input_size, size in steps:
                kept = []
                for _ in range(n_batches):
                    kept.append(self.gpu.tensor(input_size, "train.py:30:step"))
                    output, saved = model.forward(size)
                    kept += [output, *saved]
                model.backward(kept)
                model.update()

    def test_micro_batches_of_a_step_that_fails(self):
        self.run_out_in_micro_batches([(16, size, size) for size in [MIB] * 5 + [12 * MIB]])
        self.assert_only_working_set()

    def test_step_with_more_micro_batches_than_any_before(self):
        self.run_out_in_micro_batches([(count, MIB, 2 * MIB) for count in (4, 5, 4, 6, 4, 500)])
        report = self.explain(self.gpu.snapshot())
        self.assertEqual((report["ooms"][0]["cause"], report["leaks"]), ("working_set", []))
        self.assertEqual(report["devices"][0]["steps"], 6)

    def test_sequence_longer_than_any_before(self):
        gpu = self.gpu = Gpu(capacity=GIB)
        model = Model(gpu)
        cell = ("train.py:31:step", Model.CALL, "torch/nn/modules/rnn.py:1865:forward")
        with self.assertRaises(OutOfMemory):
            for length in (20, 30, 25, 20, 30, 400):
                saved = []
                for _ in range(length):
                    saved.append(gpu.tensor(MIB, "train.py:31:step"))
                    gates = gpu.tensor(2 * MIB, *cell)
                    saved.append(gpu.tensor(3 * MIB, *cell))
                    gpu.drop(gates)
                    gpu.scratch(MIB, "train.py:31:step")
                model.backward(saved)
                model.update()
        report = self.explain(gpu.snapshot())
        self.assertEqual((report["ooms"][0]["cause"], report["leaks"]), ("working_set", []))

    def test_validation_that_leaks_through_the_code_of_the_micro_batches(self):
        model = Model(self.gpu)

        def run_batch():
            self.gpu.scratch(MIB, "train.py:30:step")
            return model.infer(2 * MIB)

        for _ in range(5):
            held = [run_batch()]
            for _ in range(3):
                held.append(run_batch())
                self.gpu.drop(held.pop(0))
            model.backward(held)
            model.update()
        for _ in range(60):
            run_batch()
        (leak,) = self.explain(self.gpu.snapshot())["leaks"]
        self.assertEqual((leak["line"], leak["bytes_per_step"]), (24, 4 * MIB))

    def test_time_steps_of_one_sequence(self):
        gpu = self.gpu = Gpu(capacity=GIB)
        Model(gpu)
        gpu.tensor(4 * MIB, "train.py:31:step")
        with self.assertRaises(OutOfMemory), gpu.calling("train.py:31:step", Model.CALL):
            while True:
                total = gpu.tensor(4 * MIB, "model.py:22:forward", Model.CALL)
                gpu.tensor(4 * MIB, "model.py:22:forward")
                gpu.drop(total)
        report = self.explain(gpu.snapshot())
        self.assertEqual((report["ooms"][0]["cause"], report["leaks"]), ("working_set", []))

    def test_validation_that_the_trace_cuts_short(self):
        model = Model(self.gpu)
        for epoch in range(3):
            for _ in range(4):
                model.healthy_step()
            outputs = self.validate(model, 30 if epoch == 2 else 40)
            if epoch < 2:
                self.gpu.drop(*outputs)
        self.assertEqual(self.explain(self.gpu.snapshot())["leaks"], [])

    def test_outputs_that_are_joined_and_freed(self):
        model = Model(self.gpu)
        for _ in range(4):
            model.healthy_step()
        outputs = self.validate(model, 30)
        self.gpu.scratch(30 * 4 * MIB, "train.py:61:validate")
        self.assertEqual(len(self.explain(self.gpu.snapshot())["leaks"]), 1)
        self.gpu.drop(*outputs)
        self.assertEqual(self.explain(self.gpu.snapshot())["leaks"], [])

    def test_data_set_moved_before_inference(self):
        for _ in range(200):
            raw = self.gpu.tensor(4096, "data.py:5:load")
            self.gpu.tensor(16384, "data.py:6:load")
            self.gpu.drop(raw)
        model = Model(self.gpu)
        for _ in range(12):
            self.gpu.drop(model.infer(MIB))
        report = self.explain(self.gpu.snapshot())
        self.assertEqual((report["devices"][0]["steps"], report["leaks"]), (12, []))

    def test_kv_cache_grown_by_concatenation(self):
        gpu = self.gpu
        cache = [gpu.tensor(4096, "serve.py:9:main") for _ in range(8)]
        for _ in range(30):
            gpu.scratch(8, "serve.py:11:main")
            with gpu.calling("serve.py:12:main", Model.CALL):
                for layer, old in enumerate(cache):
                    piece = gpu.tensor(4096, "model.py:21:forward")
                    cache[layer] = gpu.tensor(old.requested + 4096, "model.py:22:forward")
                    gpu.drop(old, piece)
        self.assert_leaks()


class PartialViews(LeakTest):
    def run_with_queue(self, steps, length):
        model = Model(self.gpu)
        queue = collections.deque()
        for _ in range(steps):
            queue.append(self.gpu.tensor(5 * MIB, "train.py:50:main"))
            if len(queue) > length:
                self.gpu.drop(queue.popleft())
            model.healthy_step()

    def leaks_in_ring(self, kept):
        leaks = self.explain(wrapped(self.gpu.snapshot(), kept))["leaks"]
        return [(leak["line"], leak["bytes_per_step"]) for leak in leaks]

    def test_queue_that_fills_during_a_wrapped_trace(self):
        self.run_with_queue(steps=30, length=24)
        self.assertEqual(self.leaks_in_ring(0.7), [])

    def test_leak_in_a_ring_of_two_steps(self):
        self.run_with_queue(steps=20, length=20)
        self.assertEqual(self.leaks_in_ring(0.095), [(50, 5 * MIB)])

    def test_account_of_a_leak_that_is_older_than_the_ring(self):
        self.run_with_queue(steps=20, length=20)
        (leak,) = self.explain(wrapped(self.gpu.snapshot()))["leaks"]
        self.assertIn("It holds 100 MiB, and the trace shows the last", " ".join(leak["details"]))

    def test_account_of_a_leak_that_is_older_than_the_recording(self):
        for _ in range(30):
            self.gpu.tensor(5 * MIB)
        del self.gpu.trace[:]
        self.run_with_queue(steps=20, length=20)
        (leak,) = self.explain(self.gpu.snapshot())["leaks"]
        self.assertIn("from before the trace hold another 150 MiB", " ".join(leak["details"]))

    def test_queue_in_a_ring_of_two_steps(self):
        self.run_with_queue(steps=20, length=12)
        self.assertEqual(self.leaks_in_ring(0.095), [])

    def test_queue_that_is_filled_faster_than_drained(self):
        model = Model(self.gpu)
        queue = collections.deque()
        for step in range(40):
            queue.append(self.gpu.tensor(4 * MIB, "train.py:50:main"))
            if step % 2:
                self.gpu.drop(queue.popleft())
            model.healthy_step()
        (leak,) = self.explain(self.gpu.snapshot())["leaks"]
        self.assertAlmostEqual(leak["bytes_per_step"], 2 * MIB, delta=MIB // 8)

    def test_inference_of_varying_size_without_stacks(self):
        model = Model(self.gpu)
        for _ in range(30):
            batch = self.gpu.tensor(self.random.randrange(1000, 9000), "serve.py:10:main")
            model.infer(self.random.randrange(2 * MIB, 4 * MIB))
            self.gpu.drop(batch)
        self.assert_leaks((24, 6 * MIB), tolerance=0.1)

    def test_concatenation_that_runs_out(self):
        gpu = self.gpu = Gpu(capacity=GIB)
        model = Model(gpu)
        whole = gpu.tensor(16 * MIB, "serve.py:9:main")
        with self.assertRaises(OutOfMemory):
            while True:
                output = model.infer(8 * MIB)
                larger = gpu.tensor(whole.requested + output.requested, "serve.py:12:main")
                gpu.drop(whole, output)
                whole = larger
        for kept in (1, 0.7, 0.68, 0.66):
            (oom,) = self.explain(wrapped(gpu.snapshot(), kept))["ooms"]
            self.assertEqual((oom["cause"], oom["leaked_bytes"]), ("leak", whole.requested))


class FastFills(LeakTest):
    def setUp(self):
        super().setUp()
        self.gpu = Gpu(capacity=GIB)

    def run_out(self, turn):
        with self.assertRaises(OutOfMemory):
            while True:
                turn()

    def assert_verdict(self, cause, *leaks):
        snapshot = self.gpu.snapshot()
        for recording in (snapshot, without_annotations(snapshot), wrapped(snapshot, 0.9)):
            report = self.explain(recording)
            found = [(leak["line"], leak["bytes_per_step"]) for leak in report["leaks"]]
            self.assertEqual((report["ooms"][-1]["cause"], found), (cause, list(leaks)))

    def test_bare_loop(self):
        self.run_out(lambda: self.gpu.tensor(20 * MIB, "fill.py:4:<module>"))
        self.assert_verdict("leak", (4, 20 * MIB))

    def test_bare_loop_of_two_lines_after_training(self):
        model = Model(self.gpu)
        for _ in range(5):
            model.healthy_step()

        def turn():
            self.gpu.tensor(60 * MIB, "fill.py:4:main")
            self.gpu.tensor(20 * MIB, "fill.py:5:main")

        self.run_out(turn)
        self.assert_verdict("leak", (4, 60 * MIB), (5, 20 * MIB))

    def test_comprehension_that_asks_for_too_much(self):
        self.run_out(lambda: self.gpu.tensor(20 * MIB, "a.py:4:main", "a.py:4:<listcomp>"))
        self.assert_verdict("working_set")

    def test_bare_loop_that_only_comes_last(self):
        self.gpu.tensor(900 * MIB, "fill.py:2:main")
        self.run_out(lambda: self.gpu.tensor(20 * MIB, "fill.py:4:main"))
        self.assert_verdict("working_set")

    def test_bare_loop_that_probes_the_capacity(self):
        kept = []
        self.run_out(lambda: kept.append(self.gpu.tensor(20 * MIB, "fill.py:4:main")))
        self.gpu.drop(*kept)
        self.gpu.scratch(MIB, "fill.py:9:main")
        self.assert_verdict("working_set")

    def test_leak_that_fails_the_third_time(self):
        model = Model(self.gpu)

        def step():
            model.healthy_step()
            self.gpu.tensor(400 * MIB, "train.py:50:main")

        self.run_out(step)
        self.assert_verdict("leak", (50, 400 * MIB))

    def test_outputs_that_fill_the_device_in_the_third_step(self):
        model = Model(self.gpu, layers=1)
        self.run_out(lambda: self.gpu.drop(model.step(120 * MIB)[1]))
        self.assertEqual(self.explain(self.gpu.snapshot())["ooms"][0]["cause"], "leak")

    def test_result_that_is_held_until_the_next_is_made(self):
        model = Model(self.gpu)
        held = []
        with self.assertRaises(OutOfMemory):
            for size in (200, 300, 700):
                model.healthy_step()
                held.append(self.gpu.tensor(size * MIB, "train.py:50:main"))
                if len(held) > 1:
                    self.gpu.drop(held.pop(0))
        self.assertEqual(self.explain(self.gpu.snapshot())["leaks"], [])


class Weights(LeakTest):
    SIZES = [48 * MIB, 12288, 16 * MIB, 4096] * 20

    def assert_no_leak(self):
        for snapshot in (self.gpu.snapshot(), wrapped(self.gpu.snapshot())):
            self.assertEqual(self.explain(snapshot)["leaks"], [])

    def test_converted_in_place(self):
        weights = [self.gpu.tensor(16 * MIB, "load.py:3:main") for _ in range(40)]
        for weight in weights:
            self.gpu.tensor(8 * MIB, "load.py:6:main")
            self.gpu.drop(weight)
        self.assert_no_leak()

    def test_converted_on_the_way_to_the_device(self):
        for size in self.SIZES:
            raw = self.gpu.tensor(size, "load.py:5:main")
            self.gpu.tensor(size // 2, "load.py:6:main")
            self.gpu.drop(raw)
        self.assert_no_leak()

    def test_too_many_for_the_device(self):
        self.gpu = Gpu(capacity=GIB)
        with self.assertRaises(OutOfMemory):
            for size in self.SIZES:
                self.gpu.tensor(size, "load.py:5:main")
        self.assert_no_leak()

    def make_optimizer_state(self, times):
        model = Model(self.gpu, layers=10, optimizer="sgd")
        step = ("train.py:34:step", "torch/optim/adam.py:178:_init_group")
        for _ in range(times):
            for size in [Model.WEIGHT, Model.BIAS] * 2:
                self.gpu.tensor(size, *step)
            for _ in range(3):
                model.healthy_step()

    def test_optimizer_state_of_one_more_layer_each_epoch(self):
        self.make_optimizer_state(times=10)
        self.assert_no_leak()

    def test_more_optimizer_state_than_the_weights_account_for(self):
        self.make_optimizer_state(times=20)
        (leak,) = self.explain(self.gpu.snapshot())["leaks"]
        self.assertEqual(leak["line"], 34)

    def test_loop_of_plain_operations_still_leaks(self):
        for _ in range(40):
            batch = self.gpu.tensor(self.varying_size(), "run.py:5:main")
            self.gpu.tensor(MIB, "run.py:6:main")
            self.gpu.drop(batch)
        (leak,) = self.explain(self.gpu.snapshot())["leaks"]
        self.assertEqual((leak["line"], leak["bytes_per_step"]), (6, MIB))


class FailedSteps(LeakTest):
    def test_batch_counts_as_an_activation(self):
        self.gpu = Gpu(capacity=GIB)
        model = Model(self.gpu)
        for _ in range(3):
            model.healthy_step()
        with self.assertRaises(OutOfMemory):
            model.step(200 * MIB)
        self.assertEqual(self.explain(self.gpu.snapshot())["ooms"][0]["roles"]["unknown"], 0)

    def test_every_large_role_gets_advice(self):
        with self.assertRaises(OutOfMemory):
            self.gpu = Gpu(capacity=GIB)
            Model(self.gpu, layers=100).step(MIB // 4)
        advice = " ".join(self.explain(self.gpu.snapshot())["ooms"][0]["advice"])
        self.assertIn("less state", advice)
        self.assertIn("Load the weights", advice)


tap.main()

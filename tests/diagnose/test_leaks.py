"""Programs that leak and programs that only seem to, under every way of recording them."""

import collections

import tap
from command_case import without_annotations, without_stacks
from leak_case import LeakTest
from simulation import GIB, MIB, Model

STEPS = 36


class Leaks(LeakTest):
    def test_loss_kept_beside_varying_batches(self):
        model = Model(self.gpu)
        for _ in range(STEPS):
            output, _loss = model.step(self.varying_size())
            self.gpu.drop(output)
        self.assert_leaks((32, 4))

    def test_two_at_once(self):
        model = Model(self.gpu)
        for _ in range(STEPS):
            model.step()
        self.assert_leaks((24, 4 * MIB), (32, 4))

    def test_outputs_of_varying_size(self):
        model = Model(self.gpu)
        for _ in range(STEPS):
            _output, loss = model.step(self.random.randrange(2 * MIB, 4 * MIB))
            self.gpu.drop(loss)
        self.assert_leaks((24, 6 * MIB), tolerance=0.1)

    def test_every_fourth_step(self):
        model = Model(self.gpu)
        for step in range(STEPS + 2):
            if step % 4 == 0:
                self.gpu.tensor(10 * MIB, "train.py:50:log")
            model.healthy_step()
        self.assert_leaks((50, 10 * MIB // 4))

    def test_on_random_steps(self):
        model = Model(self.gpu)
        for _ in range(4 * STEPS):
            model.healthy_step()
            if self.random.random() < 0.5:
                self.gpu.tensor(1000, "train.py:50:log")
        self.assert_leaks((50, 500), tolerance=0.3)

    def test_starting_late(self):
        model = Model(self.gpu)
        for step in range(STEPS):
            model.healthy_step()
            if step >= 24:
                self.gpu.tensor(MIB, "train.py:50:log")
        self.assert_leaks((50, MIB))

    def test_sharing_a_line_with_a_bounded_cache(self):
        model = Model(self.gpu)
        cache = collections.deque()
        for _ in range(STEPS):
            cache.append(self.gpu.tensor(5 * MIB, "train.py:50:main", "util.py:3:make"))
            self.gpu.tensor(64, "train.py:51:main", "util.py:3:make")
            if len(cache) > 3:
                self.gpu.drop(cache.popleft())
            model.healthy_step()
        self.assert_leaks((3, 64))

    def test_on_the_backward_thread(self):
        model = Model(self.gpu)
        for _ in range(STEPS):
            self.gpu.drop(*model.step(hook=lambda: self.gpu.tensor(5000)))
        self.assert_leaks((33, 5000))

    def test_optimizer_that_allocates_nothing(self):
        model = Model(self.gpu, optimizer="sgd")
        for _ in range(STEPS):
            self.gpu.drop(model.step()[1])
        self.assert_leaks((24, 4 * MIB))

    def test_fused_optimizer(self):
        model = Model(self.gpu, optimizer="fused")
        for _ in range(STEPS):
            self.gpu.drop(model.step()[1])
        self.assert_leaks((24, 4 * MIB))

    def test_two_optimizers_in_a_step(self):
        critic, generator = Model(self.gpu), Model(self.gpu)
        for _ in range(STEPS):
            for line, model in ((34, critic), (44, generator)):
                self.gpu.drop(*model.learn())
                model.update(line)
            self.gpu.tensor(MIB, "train.py:50:log")
        self.assert_leaks((50, MIB), needs_stacks=True)

    def test_inference(self):
        model = Model(self.gpu)
        for _ in range(STEPS):
            batch = self.gpu.tensor(4096, "serve.py:10:main")
            model.infer(2 * MIB)
            self.gpu.drop(batch)
        self.assert_leaks((24, 4 * MIB))

    def test_inference_on_a_fixed_input(self):
        model = Model(self.gpu)
        for _ in range(STEPS):
            model.infer(2 * MIB)
        self.assert_leaks((24, 4 * MIB))

    def test_inference_that_keeps_its_graph(self):
        model = Model(self.gpu)
        for _ in range(STEPS):
            model.forward(2 * MIB)
        self.assert_leaks((23, 8 * MIB), (24, 4 * MIB), (20, 2 * MIB), needs_stacks=True)

    def test_validation_after_training(self):
        model = Model(self.gpu)
        for _ in range(3):
            model.healthy_step()
        for _ in range(2 * STEPS):
            with self.gpu.calling("train.py:60:validate"):
                model.infer(2 * MIB)
        self.assert_leaks((24, 4 * MIB), needs_stacks=True)

    def test_freed_only_as_the_job_ends(self):
        model = Model(self.gpu)
        kept = [tensor for _ in range(STEPS) for tensor in model.step()]
        self.gpu.drop(*kept)
        leaks = self.explain(self.gpu.snapshot())["leaks"]
        self.assertEqual([leak["line"] for leak in leaks], [24, 32])

    def test_tensor_grown_by_concatenation(self):
        model = Model(self.gpu)
        whole = self.gpu.tensor(4 * MIB, "train.py:49:main")
        for _ in range(STEPS):
            output, loss = model.step()
            larger = self.gpu.tensor(whole.requested + output.requested, "train.py:50:main")
            self.gpu.drop(whole, output, loss)
            whole = larger
        self.assert_leaks((50, 4 * MIB), needs_stacks=True)

    def test_per_request_beside_a_kv_cache(self):
        for _ in range(STEPS):
            serve_request(self.gpu, self.random.randrange(6, 14))
            self.gpu.tensor(256, "serve.py:20:main")
        self.assert_leaks((20, 256), needs_stacks=True)

    def test_more_steps_than_are_sampled(self):
        for _ in range(3000):
            self.gpu.scratch(MIB, "serve.py:10:main")
            self.gpu.tensor(8, "serve.py:11:main")
        self.assert_leaks((11, 8))

    def test_forecast_from_a_given_capacity(self):
        model = Model(self.gpu)
        for _ in range(STEPS):
            self.gpu.drop(model.step()[1])
        unknown = self.explain(self.gpu.snapshot())
        self.assertIsNone(unknown["leaks"][0]["steps_until_oom"])
        room = GIB - unknown["devices"][0]["peak_allocated_bytes"]
        known = self.explain(self.gpu.snapshot(), "--capacity", "1GiB")
        self.assertEqual(known["leaks"][0]["steps_until_oom"], room // (4 * MIB))


def serve_request(gpu, tokens, finishes=True):
    prompt = gpu.tensor(8 * tokens, "serve.py:10:main")
    cache = []
    for _ in range(tokens):
        with gpu.calling("serve.py:12:main", Model.CALL):
            gpu.scratch(MIB, "model.py:20:forward")
            cache += [gpu.tensor(2048, "model.py:22:forward") for _ in range(2)]
        gpu.scratch(8, "serve.py:13:main")
    if finishes:
        gpu.drop(prompt, *cache)


class NotLeaks(LeakTest):
    def test_varying_batches(self):
        model = Model(self.gpu)
        for _ in range(STEPS):
            model.healthy_step(self.varying_size())
        self.assert_leaks()

    def test_growing_batches_with_the_last_output_held(self):
        model = Model(self.gpu)
        held = ()
        for step in range(STEPS):
            results = model.step((step + 1) * MIB)
            self.gpu.drop(*held)
            held = results
        self.assert_leaks()

    def test_growing_batch_that_nothing_else_follows(self):
        model = Model(self.gpu)
        held = []
        for step in range(STEPS):
            batch = self.gpu.tensor((step + 1) * 70000, "train.py:50:main")
            self.gpu.drop(*held)
            held = [batch]
            model.healthy_step()
        self.assert_leaks()

    def test_batches_of_ever_more_samples(self):
        model = Model(self.gpu)
        for step in range(STEPS):
            samples = [self.gpu.tensor(4096, "train.py:50:main") for _ in range(step + 1)]
            model.healthy_step()
            self.gpu.drop(*samples)
        self.assert_leaks()

    def test_one_pass_through_a_deep_model(self):
        Model(self.gpu, layers=48).forward(2 * MIB)
        self.assert_leaks()

    def test_one_pass_that_starts_with_the_layers(self):
        Model(self.gpu, layers=48, has_embedding=False).forward(2 * MIB)
        self.assert_leaks()

    def test_one_step_of_a_deep_model(self):
        Model(self.gpu, layers=48).step()
        self.assert_leaks()

    def test_construction_with_temporaries(self):
        for _ in range(48):
            with self.gpu.calling("model.py:8:__init__", "torch/nn/modules/linear.py:109:__init__"):
                self.gpu.tensor(3 * MIB)
                self.gpu.scratch(MIB, "torch/nn/init.py:20:uniform_")
        self.assert_leaks()

    def test_optimizer_state_made_as_layers_thaw(self):
        model = Model(self.gpu)
        for step in range(STEPS):
            model.healthy_step()
            if step in (0, 1, 2, 5):
                self.gpu.tensor(MIB, "train.py:34:step", "torch/optim/adam.py:178:_init_group")
        self.assert_leaks()

    def test_gradient_accumulation_cut_short(self):
        model = Model(self.gpu)
        losses = []
        for batch in range(8 * 6 + 7):
            output, loss = model.learn()
            self.gpu.drop(output)
            losses.append(loss)
            if batch % 8 == 7:
                model.update()
                self.gpu.drop(*losses)
                losses = []
        self.assert_leaks()

    def run_with_cache(self, size, evict):
        model = Model(self.gpu)
        cache = []
        for _ in range(STEPS):
            cache.append(self.gpu.tensor(5 * MIB, "train.py:50:main"))
            if len(cache) > size:
                self.gpu.drop(cache.pop(evict()))
            model.healthy_step()

    def test_queue_that_fills_late(self):
        self.run_with_cache(24, evict=lambda: 0)
        self.assert_leaks()

    def test_cache_with_random_eviction(self):
        self.run_with_cache(12, evict=lambda: self.random.randrange(12))
        self.assert_leaks()

    def test_memo_of_a_few_shapes(self):
        model = Model(self.gpu)
        masks = {}
        for _ in range(STEPS):
            length = self.random.randrange(1, 11)
            if length not in masks:
                masks[length] = self.gpu.tensor(length * 4096, "model.py:40:mask")
            model.healthy_step()
        self.assert_leaks()

    def test_list_cleared_every_epoch(self):
        model = Model(self.gpu)
        kept = []
        for step in range(STEPS + 10):
            kept += model.step()
            if step % 12 == 11:
                self.gpu.drop(*kept)
                kept = []
        self.assert_leaks()

    def test_kv_cache_freed_per_request(self):
        for _ in range(12):
            serve_request(self.gpu, self.random.randrange(6, 14))
        serve_request(self.gpu, 25, finishes=False)
        self.assert_leaks()

    def test_kv_cache_with_few_requests(self):
        for tokens in (10, 20):
            serve_request(self.gpu, tokens)
        serve_request(self.gpu, 30, finishes=False)
        self.assertEqual(self.explain(self.gpu.snapshot())["leaks"], [])

    def test_list_filled_once(self):
        for _ in range(100):
            self.gpu.tensor(MIB, "data.py:5:load")
        self.assert_leaks()


class Steps(LeakTest):
    def assert_steps(self, snapshot, count, source):
        device = self.explain(snapshot)["devices"][0]
        self.assertEqual((device["steps"], device["steps_from"]), (count, source))

    def test_training(self):
        model = Model(self.gpu)
        for _ in range(7):
            model.healthy_step(self.varying_size())
        snapshot = self.gpu.snapshot()
        self.assert_steps(snapshot, 7, "annotations")
        self.assert_steps(without_annotations(snapshot), 7, "repetition")
        self.assert_steps(without_stacks(without_annotations(snapshot)), 7, "repetition")

    def test_profiler_steps(self):
        model = Model(self.gpu)
        for step in range(5):
            with self.gpu.annotated(f"ProfilerStep#{step}"):
                self.gpu.drop(model.infer(MIB), model.infer(MIB))
        self.assert_steps(self.gpu.snapshot(), 5, "annotations")

    def test_layers_are_not_steps(self):
        Model(self.gpu, layers=20).forward(MIB)
        self.assert_steps(self.gpu.snapshot(), 0, "none")


tap.main()

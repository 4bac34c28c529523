"""Lines that free blocks all the time, and yet hold ever more of them."""

import collections

import tap
from leak_case import LeakTest
from simulation import GIB, MIB, Gpu, Model, OutOfMemory

STEPS = 36


class BesideAQueue(LeakTest):
    def test_every_eighth_entry_is_kept(self):
        model = Model(self.gpu)
        queue = collections.deque()
        for step in range(100):
            model.healthy_step()
            entry = self.gpu.tensor(8 * MIB, "train.py:50:main")
            if step % 8 > 0:
                queue.append(entry)
            if len(queue) > 12:
                self.gpu.drop(queue.popleft())
        (leak,) = self.explain(self.gpu.snapshot())["leaks"]
        self.assertEqual((leak["line"], leak["bytes_per_step"]), (50, MIB))

    def test_memo_that_misses_ever_less_often(self):
        model = Model(self.gpu)
        misses = {n * n // 4 for n in range(40)} | set(range(20))
        for step in range(150):
            model.healthy_step()
            if step in misses:
                self.gpu.tensor(5 * MIB, "train.py:50:main")
        self.assertEqual(self.explain(self.gpu.snapshot())["leaks"], [])


class Renewed(LeakTest):
    def renew_each(self, held, growth=0):
        for index, old in enumerate(held):
            held[index] = self.gpu.tensor(old.requested + growth, "train.py:50:hook")
            self.gpu.drop(old)

    def run_with_hooks(self, steps, size, growth=0):
        model = Model(self.gpu)
        held = []
        for _ in range(steps):
            self.renew_each(held, growth)
            held.append(self.gpu.tensor(size, "train.py:50:hook"))
            model.healthy_step()

    def test_hook_registered_in_every_step(self):
        self.run_with_hooks(STEPS, 5000)
        self.assert_leaks((50, 5000), needs_stacks=True)

    def test_hooks_that_fill_the_device(self):
        self.gpu = Gpu(capacity=GIB)
        with self.assertRaises(OutOfMemory):
            self.run_with_hooks(1000, 20 * MIB)
        report = self.explain(self.gpu.snapshot())
        self.assertEqual(report["ooms"][0]["cause"], "leak")
        self.assertIn("hook that is registered again", " ".join(report["leaks"][0]["details"]))

    def test_kv_caches_of_ever_more_requests(self):
        self.run_with_hooks(STEPS, 4096, growth=4096)
        self.assert_leaks(needs_stacks=True)

    def test_ever_more_samples_held_until_the_next_batch_is_made(self):
        model = Model(self.gpu)
        held = []
        for step in range(STEPS):
            samples = [self.gpu.tensor(4096, "train.py:50:main") for _ in range(step + 1)]
            self.gpu.drop(*held)
            held = samples
            model.healthy_step()
        self.assert_leaks()


tap.main()

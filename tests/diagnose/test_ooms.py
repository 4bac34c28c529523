"""Each cause of running out of memory, and the cases that lie near another."""

import contextlib

import tap
from command_case import CommandTest, recordings, without_stacks
from simulation import GIB, MIB, Gpu, Model, OutOfMemory

PARTS = ("allocated_bytes", "pending_bytes", "cached_free_bytes", "private_pool_free_bytes")


class Causes(CommandTest):
    def setUp(self):
        super().setUp()
        self.gpu = Gpu(capacity=GIB)

    def running_out(self):
        return self.assertRaises(OutOfMemory)

    def assert_cause(self, cause):
        """Return the last OOM, as explained from the full recording."""
        for name, snapshot in recordings(self.gpu.snapshot()).items():
            with self.subTest(name):
                oom = self.explain(snapshot)["ooms"][-1]
                self.assertEqual(oom["cause"], cause)
                self.assertEqual(sum(oom[part] for part in PARTS), oom["reserved_bytes"])
                self.assertEqual(oom["reserved_bytes"] + oom["device_free_bytes"], GIB)
        return self.explain(self.gpu.snapshot())["ooms"][-1]

    def ask(self, size):
        with self.running_out():
            self.gpu.tensor(size, "train.py:99:main")

    def pin_segments(self, count, size, pin):
        """Leave `count` segments of `size` with a block of `pin` bytes in each."""
        gpu = self.gpu
        gpu.drop(*[gpu.tensor(size, "train.py:70:main") for _ in range(count)])
        fillers = []
        for _ in range(count):
            fillers.append(gpu.tensor(size - pin, "train.py:72:main"))
            gpu.tensor(pin, "train.py:73:main")
        gpu.drop(*fillers)

    def test_oversized_request_beats_a_leak(self):
        model = Model(self.gpu)
        for _ in range(20):
            model.step(12 * MIB)
        self.ask(GIB + 2 * MIB)
        oom = self.assert_cause("oversized_request")
        self.assertEqual((oom["line"], oom["request_bytes"]), (99, GIB + 2 * MIB))

    def test_request_that_would_fit_an_empty_device(self):
        Model(self.gpu, layers=20)
        self.ask(GIB - 20 * MIB)
        self.assert_cause("working_set")

    def test_leak(self):
        model = Model(self.gpu)
        with self.running_out():
            while True:
                model.step(16 * MIB)
        self.assertGreater(self.assert_cause("leak")["leaked_bytes"], GIB // 2)
        self.assertEqual(self.explain(self.gpu.snapshot())["leaks"][0]["steps_until_oom"], 0)

    def test_leak_that_fills_the_device_in_four_steps(self):
        model = Model(self.gpu)
        with self.running_out():
            while True:
                model.healthy_step()
                self.gpu.tensor(230 * MIB, "train.py:50:main")
        self.assertEqual(self.explain(self.gpu.snapshot())["ooms"][0]["cause"], "leak")

    def test_small_leak_in_a_job_that_barely_fits(self):
        self.gpu.tensor(840 * MIB, "train.py:3:main")
        model = Model(self.gpu)
        with self.running_out():
            while True:
                self.gpu.drop(model.step()[1])
        self.assert_cause("leak")

    def test_leak_let_go_before_the_dump(self):
        model = Model(self.gpu)
        kept = []
        with self.running_out():
            while True:
                kept += model.step(16 * MIB)
        self.gpu.drop(*kept)
        self.gpu.scratch(MIB, "train.py:90:main")
        oom = self.explain(self.gpu.snapshot())["ooms"][0]
        self.assertEqual((oom["cause"], oom["survived"]), ("leak", True))

    def test_large_batch_beside_a_tiny_leak(self):
        model = Model(self.gpu)
        for _ in range(20):
            self.gpu.drop(model.step()[0])
        with self.running_out():
            model.step(200 * MIB)
        self.assert_cause("working_set")

    def test_large_batch_beside_a_modest_leak(self):
        model = Model(self.gpu)
        for _ in range(20):
            model.step()
        with self.running_out():
            model.step(200 * MIB)
        self.assert_cause("working_set")

    def test_growing_batches(self):
        model = Model(self.gpu, layers=12)
        with self.running_out():
            for size in range(12, 1000, 4):
                model.healthy_step(size * MIB)
        self.assertEqual(self.explain(self.gpu.snapshot())["leaks"], [])

    def test_first_pass_of_a_deep_model(self):
        with self.running_out():
            Model(self.gpu, layers=60).step(20 * MIB)
        oom = self.assert_cause("working_set")
        self.assertEqual(oom["top"][0]["line"], 23)
        self.assertEqual(max(oom["roles"], key=oom["roles"].get), "activations")
        self.assertIn("checkpointing", oom["advice"][0])

    def test_optimizer_state_that_does_not_fit(self):
        with self.running_out():
            Model(self.gpu, layers=85).step(MIB // 4)
        oom = self.assert_cause("working_set")
        self.assertEqual(max(oom["roles"], key=oom["roles"].get), "optimizer_state")

    def test_weights_that_do_not_fit(self):
        with self.running_out():
            Model(self.gpu, layers=400)
        self.assertIn("weights", self.assert_cause("working_set")["advice"][0])

    def test_near_miss_with_nine_tenths_live(self):
        self.pin_segments(10, 102 * MIB, pin=92 * MIB)
        self.ask(12 * MIB)
        self.assert_cause("working_set")

    def test_fragmentation(self):
        self.pin_segments(10, 100 * MIB, pin=4 * MIB)
        self.ask(200 * MIB)
        oom = self.assert_cause("fragmentation")
        self.assertEqual(oom["largest_free_bytes"], 96 * MIB)
        self.assertEqual([block["line"] for block in oom["pinning_blocks"]], [73] * 10)
        self.assertIn("expandable_segments:True", oom["advice"][0])

    def test_fragmentation_of_a_nearly_full_device(self):
        self.pin_segments(10, 100 * MIB, pin=80 * MIB)
        self.ask(60 * MIB)
        advice = " ".join(self.assert_cause("fragmentation")["advice"])
        self.assertIn("Make the largest tensors smaller", advice)

    def test_fragments_that_would_not_be_enough(self):
        self.pin_segments(10, 100 * MIB, pin=70 * MIB)
        self.ask(400 * MIB)
        self.assert_cause("working_set")

    def test_advice_respects_the_settings(self):
        self.gpu.settings = {"expandable_segments": True}
        self.pin_segments(10, 100 * MIB, pin=4 * MIB)
        self.ask(200 * MIB)
        for event in self.gpu.trace:
            event["action"] = event["action"].replace("segment_alloc", "segment_map")
        advice = " ".join(self.assert_cause("fragmentation")["advice"])
        self.assertNotIn("expandable_segments:True", advice)
        self.assertIn("already on", advice)

    def test_memory_stranded_on_another_stream(self):
        with self.gpu.using(stream=0xA0):
            self.pin_segments(2, 480 * MIB, pin=4 * MIB)
        self.ask(100 * MIB)
        oom = self.assert_cause("fragmentation")
        self.assertEqual(oom["stranded_streams"], [{"stream": "0xa0", "bytes": 952 * MIB}])
        self.assertIn("other streams", " ".join(oom["advice"]))

    def test_private_pool(self):
        with self.gpu.using(pool=1):
            self.gpu.scratch(600 * MIB, "train.py:60:capture")
        self.ask(500 * MIB)
        self.assertEqual(self.assert_cause("private_pool")["private_pool_free_bytes"], 600 * MIB)

    def test_private_pool_and_device_together_would_cover_it(self):
        with self.gpu.using(pool=1):
            self.gpu.scratch(600 * MIB, "train.py:60:capture")
        self.ask(800 * MIB)
        self.assert_cause("private_pool")

    def test_private_pool_that_is_in_use(self):
        with self.gpu.using(pool=1):
            self.gpu.tensor(600 * MIB, "train.py:60:capture")
            self.gpu.scratch(20 * MIB, "train.py:61:capture")
        self.ask(500 * MIB)
        self.assert_cause("working_set")

    def test_each_caught_oom_has_its_own_cause(self):
        self.ask(2 * GIB)
        held = self.gpu.tensor(900 * MIB, "train.py:60:main")
        self.ask(200 * MIB)
        self.gpu.drop(held)
        self.pin_segments(1, 900 * MIB, pin=450 * MIB)
        self.ask(500 * MIB)
        ooms = self.explain(self.gpu.snapshot())["ooms"]
        causes = [(oom["cause"], oom["survived"]) for oom in ooms]
        expected = [("oversized_request", True), ("working_set", True), ("fragmentation", False)]
        self.assertEqual(causes, expected)
        text = self.run_command("explain", self.save(self.gpu.snapshot())).stdout
        self.assertIn("fragmentation", text.splitlines()[0])

    def test_thousands_of_retries_stay_short(self):
        self.gpu.tensor(900 * MIB, "train.py:60:main")
        for _ in range(3000):
            with contextlib.suppress(OutOfMemory):
                self.gpu.tensor(200 * MIB, "train.py:61:main")
            self.gpu.scratch(50 * MIB, "train.py:63:main")
        path = self.save(self.gpu.snapshot())
        causes = [oom["cause"] for oom in self.json("explain", path)["ooms"]]
        self.assertEqual(causes, ["working_set"] * 3000)
        text = self.run_command("explain", path).stdout
        self.assertIn("3,000", text)
        self.assertLess(len(text.splitlines()), 50)

    def test_thin_evidence_is_admitted(self):
        self.gpu.tensor(900 * MIB, "train.py:60:main")
        self.ask(200 * MIB)
        caveats = self.explain(without_stacks(self.gpu.snapshot()))["devices"][0]["caveats"]
        self.assertEqual(len(caveats), 2)
        self.assertIn("too few steps", caveats[0])
        self.assertIn("No stacks", caveats[1])


tap.main()

"""`whyoom whatif`, and the recommendations that rest on its replay."""

import contextlib
import copy
import random

import recordings
import tap
from command_case import (
    FIXTURES,
    TRUTH,
    CommandTest,
    events_of,
    load_fixture,
    without_stacks,
    wrapped,
)
from simulation import GIB, MIB, Gpu, OutOfMemory

EXPANDABLE = "expandable_segments:True"


class WhatIfTest(CommandTest):
    def path_of(self, source):
        return FIXTURES / source if isinstance(source, str) else self.save(source)

    def whatif(self, source, conf=None, *options):
        if conf is not None:
            options = ("--conf", conf, *options)
        return self.json("whatif", self.path_of(source), *options)["devices"][0]

    def text(self, command, source, *options):
        return " ".join(self.run_command(command, self.path_of(source), *options).stdout.split())

    def assert_caveat(self, device, words):
        self.assertIn(words, " ".join(device["caveats"]))


class Predictions(WhatIfTest):
    def test_every_real_rerun(self):
        reruns = [
            (name, conf, real)
            for name, truth in TRUTH.items()
            for conf, real in truth.get("rerun_with", {}).items()
        ]
        self.assertEqual(len(reruns), 7)
        for name, conf, real in reruns:
            with self.subTest(name=name, conf=conf):
                predicted = self.whatif(name, conf)
                self.assertEqual({key: predicted[key] for key in real}, real)

    def test_capacity_comes_from_the_oom_or_the_user(self):
        usable = TRUTH["oom_fragmentation.pickle"]["usable_device_bytes"]
        device = self.whatif("oom_fragmentation.pickle", "")
        self.assertEqual((device["capacity_bytes"], device["oom_event"]), (usable, 104))
        self.assertFalse(self.whatif("oom_fragmentation.pickle", "", "--capacity=2176MiB")["oom"])
        self.assertTrue(self.whatif("oom_fragmentation.pickle", "", "--capacity=2175MiB")["oom"])
        self.assertIsNone(self.whatif("healthy_varying.pickle", "")["capacity_bytes"])

    def test_a_full_device_releases_and_retries(self):
        device = self.whatif("healthy_varying.pickle", "", "--capacity=900MiB")
        self.assertFalse(device["oom"])
        self.assertGreater(device["retries"], 0)
        self.assertLessEqual(device["peak_reserved_bytes"], 900 * MIB)
        text = self.text("whatif", "healthy_varying.pickle", "--conf=", "--capacity=500MiB")
        self.assertIn("that succeeded in the recording", text)

    def test_a_request_that_fits_proves_no_more(self):
        text = self.text("whatif", "oom_fragmentation.pickle", "--conf", EXPANDABLE)
        self.assertIn("would have fitted", text)
        self.assertIn("does not mean that the rest of the job would", text)
        self.assertIn("empty_cache() call that released nothing", text)

    def test_range_where_the_opposite_order_differs(self):
        device = self.whatif("cuda_graph.pickle", "roundup_power2_divisions:4")
        peaks = [device["peak_reserved_bytes"], device["opposite_order"]["peak_reserved_bytes"]]
        self.assertNotEqual(*peaks)
        self.assertEqual(device["peak_reserved_range_bytes"], sorted(peaks))
        self.assertIn("264\N{EN DASH}280 MiB", device["account"])

    def test_setting_without_effect_repeats_the_recording(self):
        device = self.whatif("healthy_bounded_cache.pickle", "max_split_size_mb:4096")
        self.assertEqual(device["peak_reserved_range_bytes"], [262 * MIB] * 2)

    def test_late_start_estimates_what_the_whole_trace_gives(self):
        whole = self.whatif("train_python.pickle", EXPANDABLE)
        late = self.whatif("late_start.pickle", EXPANDABLE)
        self.assertEqual((whole["estimate"], late["estimate"]), (False, True))
        self.assertEqual(late["peak_reserved_bytes"], whole["peak_reserved_bytes"])
        self.assert_caveat(late, "starts mid-run")

    def test_wrapped_traces_check_exactly(self):
        for name in ["expandable.pickle", "streams.pickle", "cuda_graph.pickle", "oom_leak.pickle"]:
            for kept in [0.15, 0.47, 0.7]:
                with self.subTest(name=name, kept=kept):
                    check = self.whatif(wrapped(load_fixture(name), kept), "")["self_check"]
                    self.assertTrue(check["exact"], check)

    def test_start_that_does_not_fit(self):
        device = self.whatif("ring_wrapped.pickle", "", "--capacity=10MiB")
        self.assertTrue(device["oom"])
        self.assertIn("at the start of the trace", device["account"])

    def test_self_check_notices_wrong_settings(self):
        snapshot = load_fixture("healthy_varying.pickle")
        snapshot["allocator_settings"]["max_split_size"] = 32 * MIB
        device = self.whatif(snapshot, "")
        self.assertFalse(device["self_check"]["exact"])
        self.assertEqual(device["self_check"]["max_reserved_error_bytes"], GIB)
        self.assertTrue(device["estimate"])

    def test_self_check_names_only_what_differs(self):
        gpu = Gpu()
        gpu.scratch(2 * MIB, "train.py:1:main")
        gpu.scratch(3 * MIB, "train.py:2:main")
        snapshot = gpu.snapshot()
        for event in events_of(snapshot):
            if event["size"] == 3 * MIB:
                event["addr"] += 4 * MIB
        self.assertIn(
            "departs from the trace. Allocations at their recorded address: 1 of 2. "
            "Its reserved bytes are right throughout.",
            self.text("whatif", snapshot),
        )

    def test_empty_cache_is_told_from_a_retry(self):
        for name, count in [("expandable.pickle", 3), ("working_set_unwound.pickle", 0)]:
            for strip in (copy.copy, without_stacks):
                with self.subTest(name=name, strip=strip.__name__):
                    device = self.whatif(strip(load_fixture(name)), "")
                    self.assertEqual(device["empty_cache_calls"], count)
                    self.assertTrue(device["self_check"]["exact"])

    def test_retries_on_a_device_of_unknown_size(self):
        gpu = Gpu(capacity=GIB)
        for size in (600, 700, 800):
            gpu.scratch(size * MIB, "train.py:1:main")
        device = self.whatif(gpu.snapshot(), "")
        self.assertTrue(device["self_check"]["exact"])
        self.assertEqual(device["peak_reserved_bytes"], 2100 * MIB)
        self.assert_caveat(device, "capacity of about 800 MiB")
        self.assert_caveat(self.whatif(without_stacks(gpu.snapshot()), ""), "assumes empty_cache")

    def test_replay_goes_on_after_a_caught_oom(self):
        gpu = Gpu(capacity=GIB)
        with contextlib.suppress(OutOfMemory):
            gpu.tensor(4 * GIB, "train.py:1:probe")
        gpu.tensor(100 * MIB, "train.py:2:main")
        device = self.whatif(gpu.snapshot(), EXPANDABLE)
        self.assertEqual((device["oom"], device["peak_reserved_bytes"]), (True, 100 * MIB))

    def test_scrambled_traces_are_replayed_as_estimates(self):
        for seed, name in enumerate(["private_pool.pickle", "oom_fragmentation.pickle"] * 10):
            chance = random.Random(seed)
            snapshot = load_fixture(name)
            events = events_of(snapshot)
            for event in chance.sample(events, len(events) // 2):
                key = chance.choice(["addr", "size", "stream", "action"])
                event[key] = chance.choice(events).get(key, 0)
                if event["action"] == "segment_alloc" and chance.random() < 0.3:
                    event["action"] = chance.choice(["segment_map", "segment_unmap"])
            with self.subTest(seed=seed):
                self.assertTrue(self.whatif(snapshot)["estimate"])


class Recordings(WhatIfTest):
    BASE = 1 << 40

    def cycle(self, address, size):
        kinds = (recordings.SEGMENT_ALLOC, recordings.ALLOC, recordings.FREE)
        return [recordings.record(kind, address, size) for kind in kinds]

    def replay(self, history, events):
        path = self.folder / "job.whyoom"
        path.write_bytes(recordings.recording(history, events))
        return self.json("whatif", path, "--conf", EXPANDABLE)["devices"][0]

    def test_capacity_is_the_sampled_one(self):
        sample = recordings.record(recordings.SAMPLE, 300 * MIB, 2 * GIB)
        device = self.replay([], [*self.cycle(self.BASE, 40 * MIB), sample])
        self.assertEqual(device["capacity_bytes"], 2 * GIB - 300 * MIB)
        self.assertFalse(device["estimate"])

    def test_thinned_part_is_not_replayed(self):
        release = recordings.record(recordings.SEGMENT_FREE, self.BASE, 512 * MIB)
        history = [*self.cycle(self.BASE, 512 * MIB), release]
        device = self.replay(history, self.cycle(self.BASE, 40 * MIB))
        self.assertEqual(device["peak_reserved_bytes"], 40 * MIB)
        self.assertEqual(device["recorded_peak_reserved_bytes"], 40 * MIB)
        self.assertTrue(device["estimate"])
        self.assert_caveat(device, "thinned before event 4")


class Ranking(WhatIfTest):
    def test_best_first_with_the_least_capacity(self):
        device = self.whatif("healthy_varying.pickle")
        peaks = [row["peak_reserved_bytes"] for row in device["settings"]]
        self.assertEqual(peaks, sorted(peaks))
        self.assertEqual(device["recommended_conf"], EXPANDABLE)
        for row in device["settings"]:
            for less, runs_out in [(0, False), (1, True)]:
                capacity = f"--capacity={row['least_capacity_bytes'] - less}"
                rerun = self.whatif("healthy_varying.pickle", row["conf"], capacity)
                self.assertEqual(rerun["oom"], runs_out)

    def test_more_room_can_fail(self):
        device = self.whatif("healthy_varying.pickle", None, "--capacity=800MiB")
        (row,) = [row for row in device["settings"] if row["conf"] == "roundup_power2_divisions:4"]
        self.assertEqual((row["oom"], row["least_capacity_bytes"]), (True, 770 * MIB))
        self.assert_caveat(device, "yet fit in less")

    def test_text_has_the_line_to_copy(self):
        lines = self.run_command("whatif", FIXTURES / "oom_fragmentation.pickle").stdout.split("\n")
        self.assertIn(f"  PYTORCH_CUDA_ALLOC_CONF={EXPANDABLE}", lines)
        self.assertLessEqual(max(map(len, lines)), 80)

    def test_line_keeps_the_jobs_other_keys(self):
        plain = "pinned_use_cuda_host_register:True,a_later_key:0.5"
        listed = "expandable_segments_reserve_by_class:[a:1,b:2]"
        cases = [
            ("PYTORCH_CUDA_ALLOC_CONF", plain, f"{EXPANDABLE},{plain}"),
            ("PYTORCH_ALLOC_CONF", f"expandable_segments:False, {plain}", f"{EXPANDABLE},{plain}"),
            ("PYTORCH_CUDA_ALLOC_CONF", listed, f"'{EXPANDABLE},{listed}'"),
            ("PYTORCH_CUDA_ALLOC_CONF", "a:$(b),c:d;e,f:\x1b", EXPANDABLE),
        ]
        for name in ("oom_fragmentation.pickle", "healthy_varying.pickle"):
            for variable, recorded, value in cases:
                with self.subTest(name=name, recorded=recorded):
                    snapshot = load_fixture(name)
                    snapshot["allocator_settings"][variable] = recorded
                    line = f"PYTORCH_CUDA_ALLOC_CONF={value}"
                    self.assertIn(line, self.text("whatif", snapshot).split())
                    found = self.explain(snapshot)["devices"][0]["recommendation"]
                    self.assertIn(f"Set {line}. ", found["advice"])
                    self.assertEqual(found["conf"], EXPANDABLE)

    def test_another_allocator_gets_no_ranking(self):
        gpu = Gpu()
        for step in range(60):
            gpu.scratch((20 + 4 * step) * MIB, "train.py:1:main")
        snapshot = gpu.snapshot()
        self.assertEqual(self.whatif(snapshot)["recommended_conf"], EXPANDABLE)
        # This one pads each segment, and puts the block at its end.
        for event in events_of(snapshot):
            event["size" if event["action"] == "segment_alloc" else "addr"] += MIB
        snapshot["segments"] = []
        device = self.whatif(snapshot)
        self.assertIsNone(device["recommended_conf"])
        self.assertEqual([row["conf"] for row in device["settings"]], [""])
        self.assertIn("No settings are ranked", self.text("whatif", snapshot))
        self.assertIsNone(self.explain(snapshot)["devices"][0]["recommendation"])

    def test_nothing_helps(self):
        self.assertIsNone(self.whatif("private_pool.pickle")["recommended_conf"])
        self.assertNotIn("ALLOC_CONF=", self.text("whatif", "expandable.pickle"))

    def test_devices(self):
        path = FIXTURES / "two_devices.pickle"
        for options, expected in [((), [0, 1]), (("--device=1",), [1])]:
            devices = self.json("whatif", path, "--conf=", *options)["devices"]
            self.assertEqual([device["device"] for device in devices], expected)


class Refusals(WhatIfTest):
    def test_bad_settings_are_named(self):
        cases = {
            "expandable_segment:True": "unknown allocator setting “expandable_segment”",
            "garbage_collection_threshold:0.8": "does not model “garbage_collection_threshold”",
            f"{EXPANDABLE},backend:cudaMallocAsync": "does not model “backend”",
            "expandable_segments:true": "expandable_segments takes",
            "expandable_segments=True": "expandable_segments takes",
            "max_split_size_mb": "max_split_size_mb takes",
            "max_split_size_mb:19": "at least 20",
            "max_split_size_mb:-64": "max_split_size_mb takes",
            "roundup_power2_divisions:3": "power of two",
            "roundup_power2_divisions:[3:2]": "power of two",
            "roundup_power2_divisions:[4:2": "power of two",
        }
        for conf, words in cases.items():
            with self.subTest(conf):
                done = self.run_command("whatif", "missing.pickle", "--conf", conf, status=2)
                self.assertIn(words, done.stderr)

    def test_keys_of_pytorch_are_not_called_unknown(self):
        """These are what AllocatorConfig and CUDAAllocatorConfig list in 2.11 and 2.16."""
        keys = """backend expandable_segments expandable_segments_reserve
            expandable_segments_reserve_by_class garbage_collection_threshold
            graph_capture_record_stream_reuse large_segment_size_mb max_non_split_rounding_mb
            max_split_size_mb per_process_memory_fraction pinned_free_catch_all
            pinned_max_cached_size_mb pinned_max_round_threshold_mb pinned_num_register_threads
            pinned_reserve_segment_size_mb pinned_use_background_threads
            pinned_use_cuda_host_register pinned_use_hip_host_register release_lock_on_cudamalloc
            release_lock_on_hipmalloc roundup_power2_divisions throw_on_cudamalloc_oom"""
        for key in keys.split():
            with self.subTest(key):
                done = self.run_command("whatif", "x.pickle", f"--conf={key}:?", status=2)
                self.assertNotIn("unknown", done.stderr)

    def test_bad_capacity(self):
        for capacity in ("0", "lots", "-1"):
            done = self.run_command("whatif", "x.pickle", f"--capacity={capacity}", status=2)
            self.assertIn("--capacity", done.stderr)

    def test_no_trace(self):
        snapshot = {**load_fixture("train_python.pickle"), "device_traces": []}
        done = self.run_command("whatif", self.save(snapshot), status=1)
        self.assertIn("no trace of allocations", done.stderr)

    def test_pinned_memory_is_skipped(self):
        snapshot = load_fixture("private_pool.pickle")
        snapshot["host_traces"] = [{"action": "alloc", "addr": 4096, "size": 64, "stream": 0}]
        result = self.json("whatif", self.save(snapshot))
        self.assertEqual([device["kind"] for device in result["devices"]], ["gpu"])
        self.assertIn("nothing to replay", result["skipped_devices"][0]["reason"])


class Recommendations(WhatIfTest):
    def recommendation(self, source):
        return self.json("explain", self.path_of(source))["devices"][0]["recommendation"]

    def test_saving_is_that_of_the_real_rerun(self):
        truth = TRUTH["healthy_varying.pickle"]
        rerun = truth["rerun_with"][EXPANDABLE]["peak_reserved_bytes"]
        found = self.recommendation("healthy_varying.pickle")
        self.assertEqual(found["conf"], EXPANDABLE)
        self.assertEqual(found["saving_bytes"], truth["devices"][0]["peak_reserved_bytes"] - rerun)
        self.assertIn("saves 506 MiB", self.text("explain", "healthy_varying.pickle"))

    def test_setting_that_avoids_the_oom_comes_first(self):
        advice = self.json("explain", FIXTURES / "oom_fragmentation.pickle")["ooms"][0]["advice"]
        self.assertIn(EXPANDABLE, advice[0])
        self.assertIn("496 MiB less", advice[0])

    def test_no_setting_is_named_unless_it_helps(self):
        names = ["private_pool", "oversized", "oom_leak", "working_set", "working_set_unwound"]
        for name in [*names, "expandable", "healthy_bounded_cache", "ring_wrapped"]:
            with self.subTest(name):
                self.assertIsNone(self.recommendation(f"{name}.pickle"))
                self.assertNotIn("ALLOC_CONF", self.text("explain", f"{name}.pickle"))

    def test_fragmentation_that_no_setting_cures(self):
        gpu = Gpu(capacity=GIB)
        tensors = [gpu.tensor(MIB // 2, "train.py:1:main") for _ in range(2000)]
        gpu.drop(*tensors[::2])
        with contextlib.suppress(OutOfMemory):
            gpu.tensor(200 * MIB, "train.py:2:main")
        advice = " ".join(self.explain(gpu.snapshot())["ooms"][0]["advice"])
        self.assertIn("found no allocator setting", advice)
        self.assertNotIn("ALLOC_CONF", advice)

    def test_estimate_is_called_one(self):
        self.assertIn("estimate", self.recommendation("late_start.pickle")["advice"])


if __name__ == "__main__":
    tap.main()

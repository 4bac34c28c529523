"""What comparing ranks and devices finds, and what it leaves alone."""

from unittest import mock

import recordings
import tap
from command_case import CommandTest
from ranks import LOAD, holding, snapshot_of, trained
from simulation import GIB, MIB

ABOUT_RANKS = {"stray_memory", "shared_gpu", "rank_leak", "rank_input", "uneven_ranks"}


class RankTest(CommandTest):
    def save_ranks(self, *ranks, first=0, name="rank{}.pickle"):
        """Each is a GPU, which gets the rank's own index, or several by index."""
        for index, rank in enumerate(ranks):
            gpus = rank if isinstance(rank, dict) else {index: rank}
            self.save(snapshot_of(gpus), name.format(first + index))

    def answer(self):
        return self.json("explain", self.folder)

    def found(self):
        findings = self.answer()["findings"]
        return [finding for finding in findings if finding["id"] in ABOUT_RANKS]

    def text(self, *options):
        return " ".join(self.run_command("explain", self.folder, *options).stdout.split())


class OddRank(RankTest):
    def test_balanced_ranks_have_no_finding(self):
        self.save_ranks(trained(), trained(sizes={3: 9 * MIB}), trained())
        self.assertEqual(self.found(), [])
        self.assertEqual(self.answer()["chosen"]["reason"], "highest_peak")

    def test_buckets_that_linger_on_one_rank_are_no_difference(self):
        rebuild = ("train.py:31:step", "torch/nn/parallel/distributed.py:1500:_pre_forward")
        for n_buckets, reason in ((2, "highest_peak"), (3, "outlier")):
            gpus = [trained(), trained()]
            for gpu in [gpus[0]] * n_buckets + [gpus[1]]:
                gpu.tensor(200 * MIB, *rebuild)
            self.save_ranks(*gpus)
            self.assertEqual(self.answer()["chosen"]["reason"], reason)
            self.assertEqual(len(self.found()), reason == "outlier")

    def test_the_line_that_one_rank_has_more_of(self):
        self.save_ranks(trained(), trained(kept=200 * MIB), trained())
        (finding,) = self.found()
        self.assertEqual((finding["id"], finding["rank"]), ("uneven_ranks", 1))
        self.assertEqual((finding["line"], finding["bytes"]), (9, 200 * MIB))
        fix = self.answer()["fixes"][0]
        self.assertEqual((fix["id"], fix["saving_bytes"]), ("balance_ranks", 200 * MIB))
        self.assertIn("Fix: Keep what train.py:9 make_average makes on the CPU", self.text())

    def test_a_stage_with_more_layers(self):
        self.save_ranks(trained(layers=12), trained(), trained())
        (finding,) = self.found()
        self.assertEqual((finding["id"], finding["rank"]), ("uneven_ranks", 0))
        self.assertIn("fewer layers", self.answer()["fixes"][0]["change"])

    def test_a_larger_input_in_one_step(self):
        self.save_ranks(trained(), trained(), trained(sizes={5: 64 * MIB}))
        (finding,) = self.found()
        self.assertEqual((finding["id"], finding["rank"]), ("rank_input", 2))
        self.assertIn("In step 5, rank 2", finding["text"])
        self.assertEqual(self.answer()["fixes"][0]["id"], "cap_input_length")

    def test_the_rank_that_died_of_its_input_has_one_fix_for_it(self):
        self.save_ranks(trained(steps=5), trained(capacity=GIB, sizes={6: 300 * MIB}))
        self.assertEqual([finding["id"] for finding in self.found()], ["rank_input"])
        fixes = [fix["id"] for fix in self.answer()["fixes"]]
        self.assertEqual((fixes[0], fixes.count("cap_input_length")), ("cap_input_length", 1))
        self.assertEqual(self.text().count("Fix:"), 1)

    def test_ranks_that_were_ended_before_their_peak_are_no_measure(self):
        self.save_ranks(trained(capacity=GIB, sizes={1: 300 * MIB}), trained(steps=0))
        self.assertEqual(self.answer()["chosen"]["reason"], "oom")
        self.assertEqual(self.found(), [])

    def test_a_leak_too_small_to_stand_out(self):
        self.save_ranks(trained(kept=4 * MIB), trained(leak=MIB // 4), trained())
        answer = self.answer()
        self.assertEqual((answer["chosen"]["rank"], answer["chosen"]["reason"]), (1, "leak"))
        (finding,) = self.found()
        self.assertEqual((finding["id"], finding["line"]), ("rank_leak", 40))
        self.assertEqual(finding["bytes_per_step"], MIB // 4)
        self.assertIn("release_holder", [fix["id"] for fix in answer["fixes"]])
        self.assertIn("Only rank 1 leaks.", self.text())

    def test_a_leak_on_every_rank_is_no_difference(self):
        self.save_ranks(*[trained(leak=4 * MIB) for _ in range(3)])
        self.assertEqual(self.found(), [])
        self.assertIn("2 other snapshots have a leak too", self.answer()["chosen"]["headline"])

    def test_another_run_in_the_folder_is_no_peer(self):
        self.save_ranks(trained(kept=200 * MIB))
        later = snapshot_of({1: trained()})
        for event in later["device_traces"][1] + later["external_annotations"]:
            event["time_us"] += 3600 * 10**6
        self.save(later, "rank1.pickle")
        self.assertEqual(self.found(), [])

    def test_findings_and_fixes_have_the_keys_of_a_file(self):
        self.save_ranks(trained(kept=200 * MIB), trained())
        answer = self.answer()
        for key in ("findings", "fixes"):
            of_ranks, of_file = answer[key][0], answer[key][-1]
            self.assertNotIn("rank", of_file)
            self.assertLess(set(of_file), set(of_ranks))
        self.assertEqual(self.json("summary", self.folder)["findings"], self.found())
        self.assertTrue(self.text("--markdown").startswith("### Rank 0 stands out"))


class StrayMemory(RankTest):
    def save_intruders(self, owner, *places, **options):
        intruders = [{0: holding(400 * MIB, *places), index: trained()} for index in (1, 2)]
        self.save_ranks(owner, *intruders, **options)

    def test_a_checkpoint_on_the_gpu_that_saved_it(self):
        self.save_intruders(trained(), *LOAD)
        (finding,) = self.found()
        self.assertEqual((finding["id"], finding["rank"], finding["line"]), ("stray_memory", 0, 7))
        self.assertEqual((sorted(finding["other_ranks"]), finding["bytes"]), ([1, 2], 800 * MIB))
        self.assertEqual(self.answer()["fixes"][0]["id"], "load_to_cpu")
        self.assertTrue(self.text().startswith("Other ranks have memory on rank 0's GPU"))

    def test_a_missing_set_device(self):
        self.save_intruders(trained(), "train.py:12:main")
        self.assertEqual(self.answer()["fixes"][0]["id"], "set_device")

    def test_it_explains_the_oom_of_the_owner(self):
        self.save_intruders(trained(capacity=100 * MIB), *LOAD)
        answer = self.answer()
        self.assertEqual((answer["chosen"]["rank"], answer["chosen"]["reason"]), (0, "oom"))
        self.assertEqual(answer["findings"][0]["id"], "stray_memory")
        self.assertEqual(answer["fixes"][0]["id"], "load_to_cpu")
        lines = self.run_command("explain", self.folder).stdout.split("\n\n")
        self.assertEqual(lines[0], "Rank 0 ran out of memory")
        self.assertTrue(lines[1].startswith("Ranks 1 and 2 hold 800 MiB on GPU 0"))
        self.assertTrue(lines[2].startswith('Fix: Pass map_location="cpu"'))

    def test_it_explains_the_oom_of_a_rank_that_loads(self):
        loader = {0: holding(GIB, *LOAD, capacity=600 * MIB), 1: trained(steps=0)}
        self.save_ranks(trained(), loader)
        answer = self.answer()
        self.assertEqual((answer["chosen"]["rank"], answer["chosen"]["reason"]), (1, "oom"))
        self.assertEqual(answer["fixes"][0]["finding"], "stray_memory")

    def test_it_comes_second_where_it_is_too_small_to_explain_the_oom(self):
        self.save_intruders(trained(capacity=GIB, sizes={6: 4 * GIB}), *LOAD)
        fixes = [fix["id"] for fix in self.answer()["fixes"]]
        self.assertEqual(fixes[:2], ["cap_input_length", "load_to_cpu"])

    def test_each_host_has_its_own_gpu_0(self):
        self.save_ranks(trained(), trained(), trained())
        self.save_intruders(trained(), *LOAD, first=3)
        (finding,) = self.found()
        self.assertEqual((finding["rank"], sorted(finding["other_ranks"])), (3, [4, 5]))

    def test_several_dumps_of_a_rank_count_once(self):
        self.save_intruders(trained(), *LOAD, name="step_10/rank{}.pickle")
        self.save_intruders(trained(), *LOAD, name="step_20/rank{}.pickle")
        (finding,) = self.found()
        self.assertEqual(finding["bytes"], 800 * MIB)
        self.assertNotIn("more GPU", finding["text"])

    def test_gpus_that_are_used_on_purpose(self):
        teacher = holding(400 * MIB, *LOAD)
        layouts = {
            "two each": [{0: trained(), 1: trained()}, {2: trained(), 3: trained()}],
            "a spare one": [{0: trained(), 2: teacher}, {1: trained(), 2: teacher}],
            "each sees only its own": [{0: trained()}, {0: trained()}],
        }
        for name, ranks in layouts.items():
            with self.subTest(name):
                self.save_ranks(*ranks)
                self.assertEqual(self.found(), [])


class SharedGpu(RankTest):
    def save_recording(self, rank, own, outside, dies=False, host=b"a"):
        events = [
            recordings.record(recordings.SEGMENT_ALLOC, 1 << 40, own),
            recordings.record(recordings.ALLOC, 1 << 40, own),
            recordings.record(recordings.SAMPLE, outside, 8 * GIB),
        ]
        if dies:
            events.append(recordings.record(recordings.OOM, 8 * GIB - own - outside, GIB, slack=0))
        symbols = [*recordings.SYMBOLS, (recordings.PROPERTY, b"host=" + host)]
        with mock.patch.object(recordings, "SYMBOLS", symbols):
            (self.folder / f"rank{rank}.whyoom").write_bytes(recordings.recording([], events))

    def test_ranks_that_see_each_other_on_one_gpu(self):
        self.save_recording(0, 3 * GIB, outside=4 * GIB + 900 * MIB, dies=True)
        self.save_recording(1, 4 * GIB, outside=3 * GIB + 900 * MIB)
        answer = self.answer()
        self.assertEqual(answer["findings"][0]["id"], "shared_gpu")
        self.assertEqual(answer["fixes"][0]["id"], "set_device")
        self.assertNotIn("free_device", [fix["id"] for fix in answer["fixes"]])

    def test_a_stranger_on_the_gpu_is_not_another_rank(self):
        self.save_recording(0, 3 * GIB, outside=4 * GIB + 900 * MIB, dies=True)
        self.save_recording(1, 4 * GIB, outside=400 * MIB)
        self.assertEqual(self.found(), [])
        self.save_recording(1, 4 * GIB, outside=3 * GIB + 900 * MIB, host=b"b")
        self.assertEqual(self.found(), [])


class Devices(CommandTest):
    def uneven(self, gpus):
        findings = self.explain(snapshot_of(gpus))["findings"]
        return [finding for finding in findings if finding["id"] == "uneven_devices"]

    def test_one_gpu_at_78_gib_beside_two_at_8_and_20(self):
        sizes = {0: 8 * GIB, 1: 78 * GIB, 2: 20 * GIB}
        gpus = {index: trained(capacity=80 * GIB, kept=size) for index, size in sizes.items()}
        (finding,) = self.uneven(gpus)
        self.assertEqual((finding["device"], finding["bytes"], finding["line"]), (1, 58 * GIB, 9))
        text = self.run_command("explain", self.folder / "snapshot.pickle").stdout
        self.assertIn("This GPU peaks 58 GiB higher", " ".join(text.split()[:60]))

    def test_a_gpu_with_only_a_checkpoint_is_no_place_for_layers(self):
        self.assertEqual(self.uneven({0: holding(GIB, *LOAD), 1: trained(kept=4 * GIB)}), [])


if __name__ == "__main__":
    tap.main()

"""Each form of each command's JSON fits its schema, a wrong one does not, and the recipes work."""

import copy
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import tap
from command import FIXTURES, SOURCE
from command_case import CommandTest
from harness import PACKAGES, RECORDING, UNPREPARED, JobCase
from profiles import CPU, call, memory, trace
from ranks import LOAD, holding, snapshot_of, trained
from schemas import LENIENT, PUBLISHED, REFERENCE, STRICT, list_faults, walk
from simulation import GIB, MIB

LEAK = FIXTURES / "holders.whyoom"
FRAGMENTED = FIXTURES / "oom_fragmentation.pickle"
WITH_FACTS = FIXTURES / "version2.whyoom"
RECORDINGS = sorted(FIXTURES.glob("*.whyoom"))
SNAPSHOTS = sorted(FIXTURES.glob("*.pickle"))
FACTS = PUBLISHED["common"]["$defs"]["fact_value"]["properties"]["by"]["enum"]


def list_places(document):
    """The path to the first value under each chain of keys."""
    places = {}
    for path, _ in walk(document):
        places.setdefault(tuple(key for key in path if isinstance(key, str)), path)
    return list(places.values())


def value_at(document, path):
    for key in path:
        document = document[key]
    return document


def without_repeats(value):
    """Keeps one of an array's objects that have the same keys and types."""
    if isinstance(value, dict):
        return {key: without_repeats(part) for key, part in value.items()}
    if isinstance(value, list) and value and isinstance(value[0], dict):
        forms = {str([(path, type(part)) for path, part in walk(each)]): each for each in value}
        return [without_repeats(each) for each in forms.values()]
    return value


class OutputCase(CommandTest):
    maxDiff = None

    def check(self, command, *arguments, status=0):
        done = self.run_command(command, "--json", *arguments, status=status)
        document = json.loads(done.stdout)
        self.assertEqual(list_faults(command, document), [], arguments)
        return document

    def save_ranks(self, *ranks):
        for index, gpus in enumerate(ranks):
            self.save(snapshot_of(gpus), f"rank{index}.pickle")


class Files(OutputCase):
    def test_explain_and_summary(self):
        for path in SNAPSHOTS + RECORDINGS:
            self.check("explain", path)
            self.check("summary", path)

    def test_a_failed_check_still_prints_its_answer(self):
        self.assertTrue(self.check("explain", LEAK, "--fail-on=leak", status=3)["leaks"])

    def test_top_and_blocks(self):
        for path in [*RECORDINGS, FIXTURES / "ring_wrapped.pickle", FIXTURES / "streams.pickle"]:
            self.check("top", path)
            self.check("blocks", path)

    def test_each_fact_in_top_and_diff(self):
        for fact in FACTS:
            top = self.check("top", LEAK, "--by", fact)
            diff = self.check("diff", LEAK, WITH_FACTS, "--by", fact)
            self.assertEqual({group["by"] for group in top["groups"] + diff["groups"]}, {fact})

    def test_nested_groups(self):
        top = self.check("top", LEAK, "--by=phase", "--by=module", "--by=site", "--unfold")
        self.assertIn("site_kind", top["groups"][0]["groups"][0]["groups"][0])

    def test_diff_by_site(self):
        self.assertTrue(self.check("diff", LEAK, FRAGMENTED)["groups"])
        self.assertTrue(self.check("diff", LEAK, "--from=step:2", "--to=step:5")["groups"])

    def test_holders(self):
        self.assertTrue(self.check("holders", LEAK)["holders"])

    def test_files_that_say_little(self):
        cut = self.folder / "cut.pickle"
        cut.write_bytes((FIXTURES / "late_start.pickle").read_bytes()[:200_000])
        profile = self.folder / "profile.json"
        events = [call("aten::add", 0, 9), memory(1, 512, 4096, device=(CPU, -1))]
        profile.write_text(json.dumps(trace(events)))
        no_trace = self.save(trained().snapshot()["segments"])
        for path in (cut, profile, no_trace):
            for command in ("explain", "summary", "top", "blocks"):
                self.check(command, path)


class WhatIf(OutputCase):
    def test_the_ranking(self):
        (device,) = self.check("whatif", LEAK)["devices"]
        self.assertTrue(device["remedies"] and device["settings"])

    def test_a_ranking_without_a_capacity(self):
        (device,) = self.check("whatif", self.save(trained().snapshot()))["devices"]
        self.assertIsNone(device["capacity_bytes"])

    def test_a_setting(self):
        (device,) = self.check("whatif", FRAGMENTED, "--conf=expandable_segments:True")["devices"]
        self.assertIn("whole_step", device)

    def test_a_change_to_the_job(self):
        for options in (["--batch=2"], ["--batch=2", "--conf=", "--capacity=1GiB"]):
            (device,) = self.check("whatif", LEAK, *options)["devices"]
            self.assertEqual(device.keys() & {"needs_bytes", "conf", "settings"}, {"needs_bytes"})

    def test_a_device_that_cannot_be_replayed(self):
        snapshot = snapshot_of({0: trained(), 1: trained()})
        snapshot["device_traces"][1] = []
        self.assertTrue(self.check("whatif", self.save(snapshot), "--conf=")["skipped_devices"])


class Folders(OutputCase):
    def check_folder(self):
        self.check("summary", self.folder)
        return self.check("explain", self.folder)

    def test_an_odd_rank(self):
        self.save_ranks({0: trained()}, {1: trained(kept=GIB)}, {2: trained()})
        self.assertTrue(self.check_folder()["findings"][0]["differences"])

    def test_memory_on_another_ranks_gpu(self):
        self.save_ranks({0: trained()}, {0: holding(512 * MIB, *LOAD), 1: trained()})
        self.assertEqual(self.check_folder()["findings"][0]["other_ranks"], [1])

    def test_files_that_have_no_rank_or_cannot_be_read(self):
        shutil.copy(FRAGMENTED, self.folder / "last.pickle")
        (self.folder / "rank1-step7.pickle").write_text("no pickle")
        ranks = self.check_folder()["ranks"]
        self.assertEqual([bool(rank["error"]) for rank in ranks], [False, True])


class Processes(OutputCase):
    def test_fit(self):
        job = [sys.executable, "-S", Path(__file__).with_name("fit_job.py")]
        library = PACKAGES / "whyoom" / "libwhyoom-capture.so"
        found = self.check("fit", "--max=8", "--", *job, library, "{}")
        self.assertEqual({trial["result"] for trial in found["trials"]}, {"fits", "oom"})
        # This job has no driver to ask.
        self.assertEqual((found["capacity_bytes"], found["headroom_bytes"]), (None, None))

    def test_doctor(self):
        """Without site-packages, this Python has no PyTorch."""
        self.assertFalse(self.check("doctor", "--", sys.executable, "-S", status=1)["ok"])


class Jobs(JobCase):
    def test_with_and_without_a_recording(self):
        pids = [self.start(RECORDING).pid, self.start(UNPREPARED).pid]
        document = json.loads(self.whyoom("jobs", "--json").stdout)
        document["jobs"] = [job for job in document["jobs"] if job["pid"] in pids]
        self.assertEqual([len(job["devices"]) for job in document["jobs"]], [1, 0])
        self.assertEqual(list_faults("jobs", document), [])


class WrongDocuments(OutputCase):
    def list_samples(self):
        self.save_ranks({0: trained()}, {1: trained(kept=GIB)}, {2: trained()})
        for command, *arguments in [
            ("summary", self.folder),
            ("summary", LEAK),
            ("top", FRAGMENTED, "--by=stream", "--by=site"),
            ("diff", FRAGMENTED, FRAGMENTED),
            ("whatif", FRAGMENTED, "--conf="),
        ]:
            yield command, without_repeats(self.check(command, *arguments))

    def test_a_value_of_another_type_is_refused(self):
        for command, document in self.list_samples():
            for path in list_places(document)[1:]:
                wrong = copy.deepcopy(document)
                value_at(wrong, path[:-1])[path[-1]] = 0.5
                self.assertFalse(LENIENT[command].is_valid(wrong), (command, path))

    def test_a_new_key_passes_the_published_schema_but_not_the_tests(self):
        for command, document in self.list_samples():
            for path, part in walk(document):
                if isinstance(part, dict):
                    later = copy.deepcopy(document)
                    value_at(later, path)["new_key"] = 1
                    self.assertTrue(LENIENT[command].is_valid(later), (command, path))
                    self.assertFalse(STRICT[command].is_valid(later), (command, path))

    def test_a_missing_key_an_unknown_id_and_a_stray_null_are_refused(self):
        document = without_repeats(self.check("explain", FRAGMENTED))
        for damage in (
            lambda wrong: wrong.pop("warnings"),
            lambda wrong: wrong["ooms"][0].pop("dtype"),
            lambda wrong: wrong["ooms"][0].pop("pinning_blocks"),
            lambda wrong: wrong["fixes"][0].update(id="buy_a_gpu"),
            lambda wrong: wrong["findings"][0].update(id="stray_memory"),
            lambda wrong: wrong["ooms"][0].update(request_bytes=None),
            lambda wrong: wrong["ooms"][0].update(request_bytes=-1),
            lambda wrong: wrong.update(schema=2),
        ):
            wrong = copy.deepcopy(document)
            damage(wrong)
            self.assertFalse(LENIENT["explain"].is_valid(wrong))


class Recipes(OutputCase):
    def test_each_prints_what_the_page_says(self):
        if shutil.which("jq") is None:
            self.skipTest("jq is not installed")
        (self.folder / "whyoom").symlink_to(os.environ["WHYOOM_CLI"])
        environment = {**os.environ, "PATH": f"{self.folder}:{os.environ['PATH']}"}
        page = (REFERENCE / "json.md").read_text()
        recipes = re.findall(r"```console\n\$ (.*?'$)\n(.*?)```", page, re.DOTALL | re.M)
        self.assertEqual(len(recipes), page.count("```console"))
        self.assertTrue(recipes)
        for recipe, output in recipes:
            printed = subprocess.check_output(
                recipe, shell=True, cwd=SOURCE, env=environment, text=True
            )
            self.assertEqual(printed, output)


if __name__ == "__main__":
    tap.main()

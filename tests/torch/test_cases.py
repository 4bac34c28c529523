"""The first fix for jobs whose cause is known, and what applying it does. See cases/README.md."""

import csv
import functools
import json
import os
import re
import subprocess
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import tap
from harness import PYTHON, SOURCE, job_environment, require_standin
from recording_case import succeed

WHYOOM = Path(os.environ["WHYOOM_BUILD"]) / "app" / "cli" / "whyoom"
FOLDER = SOURCE / "tests" / "torch" / "cases"
CASES = list(csv.DictReader((FOLDER / "cases.tsv").read_text().splitlines(), delimiter="\t"))
FATAL = [case for case in CASES if case["dies"] == "yes"]
# Their FIX takes another size than the one that is advised.
UNLIKE_THEIR_RERUNS = {"giant_graph", "own_decoder"}
WITH_HISTORY = """
import runpy, sys, torch
torch.cuda.memory._record_memory_history(stacks="python", max_entries=2_000_000)
try:
    runpy.run_path(sys.argv[1], run_name="__main__")
finally:
    torch.cuda.memory._dump_snapshot("snapshot.pickle")
"""
LISTS_ARGUMENTS = """
import dataclasses, inspect, json, lightning, transformers
from transformers.training_args import OptimizerNames
loading = inspect.getsource(transformers.PreTrainedModel.from_pretrained)
print(json.dumps({
    "TrainingArguments": str(dataclasses.fields(transformers.TrainingArguments))
    + str([name.value for name in OptimizerNames]),
    "from_pretrained()": loading,
    "generate()": inspect.getsource(transformers.GenerationConfig),
    "Trainer": inspect.getsource(lightning.Trainer.__init__)
    + str(lightning.fabric.plugins.precision.precision._PRECISION_INPUT_STR),
}))
"""


def explain(case, launcher=(), python_options=(), **variables):
    environment = job_environment(
        STANDIN_DEVICES=1,
        STANDIN_CAPACITY_MIB=case["card_mib"],
        PYTHONPATH=FOLDER,
        PYTHONDONTWRITEBYTECODE=1,
        **variables,
    )
    command = [*launcher, PYTHON, *python_options, FOLDER / f"{case['job']}.py"]
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True)
        (path,) = [*Path(folder).glob("*.whyoom"), *Path(folder).glob("*.pickle")]
        return {**json.loads(succeed("explain", "--json", path)), "status": done.returncode}


def find_case(job):
    return next(case for case in CASES if case["job"] == job)


def explain_all(cases, **options):
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(functools.partial(explain, **options), cases))


@functools.cache
def explain_recordings():
    return explain_all(CASES, launcher=(WHYOOM, "run", "--"))


class Cases(unittest.TestCase):
    def setUp(self):
        if PYTHON is None:
            self.skipTest("needs PyTorch: run ./dev test --torch")
        require_standin("needs devices of many sizes")

    def check(self, case, answer):
        if case["fixes"]:
            self.assertIn(answer["fixes"][0]["id"], case["fixes"].split())
        else:
            self.assertEqual(answer["leaks"], [])

    def test_recordings(self):
        for case, answer in zip(CASES, explain_recordings(), strict=True):
            with self.subTest(job=case["job"]):
                self.assertEqual(answer["status"] != 0, case["dies"] == "yes")
                self.check(case, answer)
                if case["holder"]:
                    self.assertIn(case["holder"], answer["holders"][0]["path"])

    def test_snapshots(self):
        cases = [case for case in CASES if case["snapshot"] == "yes"]
        answers = explain_all(cases, python_options=("-c", WITH_HISTORY))
        for case, answer in zip(cases, answers, strict=True):
            with self.subTest(job=case["job"]):
                self.check(case, answer)

    def test_the_first_fix_fits_and_saves_what_it_says(self):
        reruns = explain_all(FATAL, launcher=(WHYOOM, "run", "--"), FIX=1)
        n_compared = 0
        for case, rerun in zip(FATAL, reruns, strict=True):
            with self.subTest(job=case["job"]):
                fix = explain_recordings()[CASES.index(case)]["fixes"][0]
                self.assertEqual(rerun["status"], 0)
                self.assertIsNot(fix["fits"], False)
                if fix["peak_allocated_bytes"] is None or case["job"] in UNLIKE_THEIR_RERUNS:
                    continue
                need = fix["peak_allocated_bytes"] + fix["saving_bytes"]
                saving = need - rerun["devices"][0]["peak_allocated_bytes"]
                self.assertAlmostEqual(fix["saving_bytes"] / saving, 1, delta=0.1)
                n_compared += 1
        self.assertGreater(n_compared, len(FATAL) / 2)

    def test_changes_are_combined_where_none_is_enough(self):
        first, *others = explain_recordings()[CASES.index(find_case("two_changes"))]["fixes"]
        changes = {first["id"], *first["together_with"]}
        self.assertEqual((changes, first["fits"]), ({"chunk_loss", "efficient_attention"}, True))
        self.assertEqual({other["fits"] for other in others}, {False})

    def test_memory_outside_is_put_down_to_its_process(self):
        case = find_case("other_process")
        own = explain_recordings()[CASES.index(case)]
        self.assertTrue(own["findings"][0]["text"].startswith("This process holds"))
        crowded = {"launcher": (WHYOOM, "run", "--"), "FIX": 1, "STANDIN_NEIGHBOUR_MIB": 7400}
        others = explain(case, **crowded)
        self.assertEqual(others["findings"][0]["bytes"], 7400 << 20)
        self.assertIn("Stop process 4121", others["fixes"][0]["change"])
        shared = explain(case, STANDIN_INTEGRATED=1, **crowded)
        self.assertIn("page cache", shared["findings"][0]["text"])

    def test_the_frameworks_have_the_arguments_that_fixes_name(self):
        source = (SOURCE / "app" / "explain" / "wo-fix-account.c").read_text()
        text = r'"((?:[^"\\]|\\.)*)"'
        rows = re.findall(rf"\{{WO_FIX_\w+,\s*{text},\s*{text},\s*{text}[,}}]", source)
        listing = subprocess.check_output([PYTHON, "-c", LISTS_ARGUMENTS], text=True)
        known = json.loads(listing.splitlines()[-1])
        self.assertGreater(len(rows), 10)
        for _, code, place in rows:
            for word in re.findall(r"\b[a-z][\w-]{3,}", code):
                with self.subTest(place=place, word=word):
                    self.assertIn(word, known[place])


if __name__ == "__main__":
    tap.main()

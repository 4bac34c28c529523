"""What `whyoom whatif` predicts from one small run, against real reruns of five architectures."""

import functools
import json
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import NamedTuple

import tap
from harness import JOBS, PYTHON, job_environment, require_standin
from recording_case import succeed

LAYERS = {
    "decoder": "model.layers.*",
    "encoder": "bert.encoder.layer.*",
    "vit": "blocks.*",
    "convolutional": "layer*.*",
}
WITH_TOKENS = ("decoder", "encoder", "generate")
# In percent, of allocated and of reserved bytes.
REPLAYED = (2, 5)
ESTIMATED = (10, 12)
FINDS_FRAMEWORKS = """
from importlib.util import find_spec
raise SystemExit(not all(map(find_spec, ["transformers", "timm"])))
"""


class Case(NamedTuple):
    """The recorded run has `model` and `before`, and the rerun has `after` on top."""

    model: str
    options: str
    after: dict
    bounds: tuple = REPLAYED
    before: tuple = ()

    @property
    def recorded(self):
        return {"model": self.model, **dict(self.before)}

    @property
    def rerun(self):
        return {**self.recorded, **self.after}


def list_size_cases():
    for model in (*LAYERS, "generate"):
        yield Case(model, "--batch 32", {"batch": 32})
    for model in WITH_TOKENS:
        yield Case(model, "--length 1600", {"length": 1600})
    yield Case("encoder", "--batch 6 --length 333", {"batch": 6, "length": 333})
    yield Case("vit", "--batch 8", {"batch": 8}, before=(("batch", 1),))
    yield Case("vit", "--batch 32", {"batch": 32}, before=(("autocast", True),))
    # The length equals the hidden size, and then so does the batch times the length.
    eager = ("attention", "eager")
    yield Case("decoder", "--length 1600", {"length": 1600}, before=(("length", 512), eager))
    yield Case("decoder", "--batch 32", {"batch": 32}, before=(("length", 128), ("autocast", True)))


def list_remedy_cases():
    large = {"batch": 32}
    eager = (("attention", "eager"),)
    for model, layers in LAYERS.items():
        yield Case(model, f"--batch 32 --checkpoint {layers}", {**large, "checkpoint": True})
        for optimizer in ("sgd", "no-foreach"):
            yield Case(model, f"--optimizer {optimizer}", {"optimizer": optimizer})
        after = {**large, "autocast": True}
        yield Case(model, "--batch 32 --precision autocast", after, ESTIMATED)
        yield Case(model, "--batch 32 --no-grad", {**large, "no_grad": True}, ESTIMATED)
    for model in ("encoder", "vit"):
        for optimizer in ("adafactor", "8bit"):
            yield Case(model, f"--optimizer {optimizer}", {"optimizer": optimizer})
    for model in (*LAYERS, "generate"):
        yield Case(model, "--batch 32 --precision bf16", {**large, "bf16": True}, ESTIMATED)
    for model in (*WITH_TOKENS, "vit"):
        after = {**large, "attention": "sdpa"}
        yield Case(model, "--batch 32 --attention sdpa", after, ESTIMATED, eager)
    for model in ("decoder", "vit", "convolutional"):
        yield Case(model, "--shard 4", {"shard": 4}, ESTIMATED)
    yield Case("decoder", "--batch 32 --loss-chunks 8", {**large, "loss_chunks": 8}, ESTIMATED)
    yield Case("decoder", "--drop kept", {"keeps": "for a step"}, before=(("keeps", "for good"),))


def list_oom_cases():
    whole = {"capacity_mib": 0}
    # Among the layers, in the loss, and in the optimizer.
    for model, batch, capacity in (
        ("decoder", 32, 1500),
        ("decoder", 32, 2500),
        ("decoder", 4, 800),
        ("encoder", 32, 1200),
        ("vit", 32, 900),
        ("convolutional", 32, 1000),
        ("flat", 32768, 1200),
    ):
        before = (("batch", batch), ("capacity_mib", capacity))
        yield Case(model, "", whole, ESTIMATED, before)
    # In the second step, which has the optimizer's state, and at a long sample in the third.
    yield Case("decoder", "", whole, before=(("batch", 13), ("capacity_mib", 1520)))
    yield Case("decoder", "", whole, before=(("last_length", 1600), ("capacity_mib", 2000)))


HEAD_SIZED = Case(
    "decoder", "--length 1600", {"length": 1600}, before=(("length", 64), ("attention", "eager"))
)
UNDER_AUTOCAST = {"model": "decoder", "batch": 32, "autocast": True}
ANOTHER_LENGTH = {"model": "decoder", "attention": "eager"}
IN_FIRST_LAYER = Case(
    "convolutional", "", {"capacity_mib": 0}, before=(("batch", 32), ("capacity_mib", 700))
)
CASES = [*list_size_cases(), *list_remedy_cases(), *list_oom_cases()]


def name_run(settings):
    usual = (("batch", 4), ("attention", "sdpa"), ("capacity_mib", 0))
    return ",".join(f"{key}={value}" for key, value in sorted(settings.items() - set(usual)))


def run_jobs(folder, runs):
    plan = folder / "runs.json"
    plan.write_text(json.dumps({name_run(settings): settings for settings in runs}))
    environment = job_environment(CUDA_VISIBLE_DEVICES="0")
    subprocess.run([PYTHON, JOBS / "remedies.py", plan], cwd=folder, env=environment, check=True)


@functools.cache
def run_all():
    folder = tempfile.TemporaryDirectory()
    cases = [*CASES, HEAD_SIZED, IN_FIRST_LAYER]
    run_jobs(Path(folder.name), [run for case in cases for run in (case.recorded, case.rerun)])
    return folder


def recording_of(settings):
    return next((Path(run_all().name) / name_run(settings)).glob("*.whyoom"))


def peaks_of(settings):
    return json.loads((Path(run_all().name) / name_run(settings) / "peaks.json").read_text())


def predict(settings, *options):
    return json.loads(succeed("whatif", "--json", recording_of(settings), *options))["devices"][0]


class Predictions(unittest.TestCase):
    def setUp(self):
        if PYTHON is None:
            self.skipTest("needs PyTorch: run ./dev test --torch")
        require_standin("needs devices of many sizes")
        if subprocess.run([PYTHON, "-c", FINDS_FRAMEWORKS], check=False).returncode != 0:
            self.skipTest("needs transformers and timm")

    def assert_near(self, prediction, truth, bounds):
        for kind, bound in zip(("allocated", "reserved"), bounds, strict=True):
            error = 100 * (prediction[f"peak_{kind}_bytes"] / truth[kind] - 1)
            self.assertLessEqual(abs(error), bound, f"{kind} is off by {error:+.2f}%")

    def check(self, cases):
        for case in cases:
            with self.subTest(recorded=name_run(case.recorded), options=case.options):
                self.assertEqual(peaks_of(case.recorded)["ran_out"], case.options == "")
                prediction = predict(case.recorded, *case.options.split())
                self.assert_near(prediction, peaks_of(case.rerun), case.bounds)

    def test_other_batches_and_lengths(self):
        self.check(list_size_cases())

    def test_remedies(self):
        self.check(list_remedy_cases())

    def test_the_whole_of_a_step_that_failed(self):
        self.check(list_oom_cases())
        for case in list_oom_cases():
            self.assertIs(predict(case.recorded)["fits"], False)

    def test_a_failure_in_the_first_layer_gives_only_a_lower_bound(self):
        prediction = predict(IN_FIRST_LAYER.recorded)
        self.assertTrue(prediction["at_least"])
        self.assertLess(
            prediction["peak_allocated_bytes"], peaks_of(IN_FIRST_LAYER.rerun)["allocated"]
        )

    def test_an_ambiguous_length_gives_a_range_until_a_second_recording_settles_it(self):
        truth = peaks_of(HEAD_SIZED.rerun)
        prediction = predict(HEAD_SIZED.recorded, "--length", "1600")
        low, high = prediction["peak_allocated_range_bytes"]
        self.assertLess(low, truth["allocated"])
        self.assertLess(truth["allocated"], high)
        self.assertIn("--also", " ".join(prediction["step_caveats"]))
        also = ("--also", recording_of(ANOTHER_LENGTH))
        self.assert_near(predict(HEAD_SIZED.recorded, "--length", "1600", *also), truth, REPLAYED)

    def test_the_largest_batch_fits_and_the_next_does_not(self):
        failed = {"model": "decoder", "batch": 32, "capacity_mib": 1500}
        capacity = predict(failed)["capacity_bytes"]
        largest = predict({"model": "decoder"}, "--capacity", str(capacity))["largest_batch"]
        runs = [{**failed, "batch": batch} for batch in (largest, largest + 1)]
        run_jobs(Path(run_all().name), runs)
        self.assertEqual([peaks_of(run)["ran_out"] for run in runs], [False, True])

    def test_what_is_on_already_is_not_offered(self):
        def offered(**settings):
            remedies = predict({"model": "decoder", "batch": 32, **settings})["remedies"]
            return {remedy["options"].split()[0] for remedy in remedies}

        self.assertLessEqual({"--checkpoint", "--precision", "--loss-chunks"}, offered())
        self.assertNotIn("--attention", offered())
        self.assertNotIn("--checkpoint", offered(checkpoint=True))
        self.assertNotIn("--precision", offered(bf16=True))
        options = [each["options"] for each in predict(UNDER_AUTOCAST)["remedies"]]
        self.assertNotIn("--precision autocast", options)
        self.assertNotIn("--loss-chunks", offered(loss_chunks=8))


if __name__ == "__main__":
    tap.main()

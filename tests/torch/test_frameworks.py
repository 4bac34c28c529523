"""What `whyoom run` says of each block under real frameworks, against the job's own objects."""

import functools
import json
import subprocess
import tempfile
import unittest
from collections import Counter
from pathlib import Path

import tap
from harness import JOBS, PYTHON, job_environment
from recording_case import RUN, Recording, said

ARCHITECTURES = ("llama", "gpt2", "gpt_neox")
TRAINING = ("trainer", "lora", "fit", "shard")
RUNS = [(way, each) for way in (*TRAINING, "generate") for each in ARCHITECTURES] + [("fit", "vit")]
TRACKED = [("tracked", each) for each in ARCHITECTURES]
NAMED_ROLES = ("parameters", "buffers", "gradients", "optimizer_state")
BLOCK_SIZE = 512
FINDS_FRAMEWORKS = """
from importlib.util import find_spec
raise SystemExit(not all(map(find_spec, ["transformers", "peft", "lightning", "timm"])))
"""


@functools.cache
def run_all():
    folder = tempfile.TemporaryDirectory()
    arguments = [":".join(run) for run in RUNS + TRACKED]
    done = subprocess.run(
        [*RUN, "--", PYTHON, JOBS / "frameworks.py", *arguments],
        cwd=folder.name,
        env=job_environment(CUDA_VISIBLE_DEVICES="0"),
        capture_output=True,
        text=True,
    )
    return folder, done


@functools.cache
def outcome_of(way, architecture):
    """The recording, and what the job has reported."""
    folder = Path(run_all()[0].name)
    result = json.loads((folder / f"{way}-{architecture}.json").read_text())
    (path,) = folder.glob(f"*-pid{result['pid']}.whyoom")
    return Recording(path), result["report"]


def blocks_at_marker(recording, marker):
    return recording.blocks(recording.block_of_size(marker)["event"])


def share(blocks, holds):
    total = sum(block["bytes"] for block in blocks)
    return sum(block["bytes"] for block in blocks if holds(block)) / total


def phases_of(recording):
    return {peak["phase"] for peak in recording.explanation["devices"][0]["peaks_by_phase"]}


def is_in(block, path):
    return f"{block['module']}.".startswith(f"{path}.")


def round_up(size):
    return -(-size // BLOCK_SIZE) * BLOCK_SIZE


class Frameworks(unittest.TestCase):
    def setUp(self):
        if PYTHON is None:
            self.skipTest("needs PyTorch: run ./dev test --torch")
        if subprocess.run([PYTHON, "-c", FINDS_FRAMEWORKS]).returncode != 0:
            self.skipTest("needs transformers, peft, Lightning and timm")
        done = run_all()[1]
        self.assertEqual(done.returncode, 0, done.stderr[-3000:])

    def test_no_fact_is_missing(self):
        complaints = [line for line in said(run_all()[1]) if not line.startswith("recorded")]
        self.assertEqual(complaints, [])

    def test_roles_equal_the_objects_to_the_byte(self):
        for run in RUNS:
            recording, report = outcome_of(*run)
            blocks = blocks_at_marker(recording, report["marker"])
            for role in NAMED_ROLES:
                with self.subTest(run=run, role=role):
                    named = {each["name"]: each["bytes"] for each in blocks if each["role"] == role}
                    self.assertEqual(sum(named.values()), sum(report[role].values()))
                    # FSDP's gradients are views of one buffer for each unit.
                    if (run[0], role) != ("shard", "gradients"):
                        self.assertEqual(named, report[role])
            self.assertGreater(sum(report["parameters"].values()), 0)
            self.assertEqual(bool(report["optimizer_state"]), run[0] in TRAINING)

    def test_the_peak_has_roles_shapes_and_lines(self):
        for run in RUNS:
            with self.subTest(run=run):
                blocks = outcome_of(*run)[0].blocks("peak")
                self.assertLess(share(blocks, lambda block: block["role"] is None), 0.02)
                tensors = [block for block in blocks if block["role"] != "workspaces"]
                self.assertGreater(share(tensors, lambda block: block["shape"] is not None), 0.999)
                # A fifth of the ViT's peak is the scratch space of two sums, which is no tensor.
                if run[1] != "vit":
                    self.assertGreater(
                        share(blocks, lambda block: block["shape"] is not None), 0.95
                    )
                self.assertGreater(share(blocks, lambda block: block["file"] is not None), 0.99)
                self.assertEqual(share(blocks, lambda block: "role" in block["inferred"]), 0)

    def test_modules_have_their_own_paths_and_classes(self):
        for run in RUNS:
            with self.subTest(run=run):
                recording, report = outcome_of(*run)
                classes = {path or name: name for path, name in report["classes"].items()}
                blocks = [block for block in recording.blocks("peak") if block["module"]]
                found = {block["module"]: block["module_class"] for block in blocks}
                self.assertGreater(len(found), 15)
                self.assertEqual(found, {path: classes.get(path) for path in found})

    def test_no_one_line_swallows_the_peak(self):
        for architecture in ARCHITECTURES:
            with self.subTest(architecture=architecture):
                top = outcome_of("trainer", architecture)[0].top()
                largest = top["groups"][0]
                self.assertLess(largest["bytes"], top["total_bytes"] / 2)
                self.assertEqual(largest["source"], "trainer.train()")
                self.assertTrue(largest["file"].endswith("models.py"))
                self.assertIn("/transformers/", largest["library_file"])

    def test_the_backward_pass_has_nodes_lines_and_modules(self):
        for run in RUNS:
            if run[0] not in TRAINING:
                continue
            with self.subTest(run=run):
                recording = outcome_of(*run)[0]
                peaks = recording.explanation["devices"][0]["peaks_by_phase"]
                (event,) = (peak["event"] for peak in peaks if peak["phase"] == "backward")
                blocks = [each for each in recording.blocks(event) if each["phase"] == "backward"]
                self.assertGreater(share(blocks, lambda block: block["autograd_node"]), 0.99)
                self.assertGreater(share(blocks, lambda block: block["module"]), 0.99)
                self.assertGreater(share(blocks, lambda block: block["library_file"]), 0.99)

    def test_phases(self):
        training = {"load", "forward", "backward", "optimizer"}
        expected = {way: training | {"evaluation"} for way in TRAINING}
        expected |= {"shard": training, "generate": {"load", "prefill", "decode"}}
        for run in RUNS:
            with self.subTest(run=run):
                self.assertEqual(phases_of(outcome_of(*run)[0]) - {"other"}, expected[run[0]])

    def test_kv_cache(self):
        for architecture in ARCHITECTURES:
            with self.subTest(architecture=architecture):
                recording = outcome_of("generate", architecture)[0]
                peaks = recording.explanation["devices"][0]["peaks_by_phase"]
                (event,) = (peak["event"] for peak in peaks if peak["phase"] == "decode")
                cache = [each for each in recording.blocks(event) if each["role"] == "kv_cache"]
                self.assertGreaterEqual(len(cache), 2 * 3)
                sizes = {(*block["shape"][:2], block["shape"][3]) for block in cache}
                self.assertEqual(sizes, {(16, 4, 64)})

    def test_fsdp_gathers_and_communicates(self):
        for architecture in ARCHITECTURES:
            with self.subTest(architecture=architecture):
                recording = outcome_of("shard", architecture)[0]
                roles = Counter()
                for peak in recording.explanation["devices"][0]["peaks_by_phase"]:
                    blocks = recording.blocks(peak["event"])
                    roles.update(block["role"] for block in blocks)
                    for block in blocks:
                        if block["role"] == "gathered_parameters":
                            self.assertIsNotNone(block["shape"])
                self.assertGreater(roles["gathered_parameters"], 0)
                self.assertGreater(roles["communication"], 0)

    def test_inputs(self):
        (device,) = outcome_of("trainer", "llama")[0].explanation["devices"]
        first = device["inputs"][0]
        self.assertEqual(first["step"], 1)
        self.assertIn({"name": "input_ids", "shape": [16, 768], "dtype": "int64"}, first["tensors"])

    def test_a_healthy_job_has_no_leak(self):
        for run in RUNS:
            with self.subTest(run=run):
                self.assertEqual(outcome_of(*run)[0].explanation["leaks"], [])

    def test_modules_agree_with_memtracker(self):
        """It rounds each tensor up to a block, and does not see cuBLAS's workspace."""
        for run in TRACKED:
            recording, report = outcome_of(*run)
            self.assertGreaterEqual(len(report), 5)
            for path, tracked in report.items():
                with self.subTest(run=run, path=path):
                    sums = Counter()
                    for block in blocks_at_marker(recording, tracked["marker"]):
                        if is_in(block, path) and block["dtype"] != "uint8":
                            sums[block["role"]] += round_up(block["bytes"])
                    self.assertEqual(sums["parameters"], tracked["parameters"])
                    self.assertEqual(
                        sums["activations"] + sums["temporaries"], tracked["activations"]
                    )


if __name__ == "__main__":
    tap.main()

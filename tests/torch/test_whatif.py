"""Compares the allocator model with PyTorch's own allocator, on seeded random programs.

WHYOOM_SEEDS sets how many programs each test runs.
"""

import itertools
import json
import os
import pickle
import subprocess
from pathlib import Path

import tap
from command import whyoom
from harness import IS_OLD, JOBS, MIB, PYTHON, TorchCase, reported

PRINT_REPLAY = Path(os.environ["WHYOOM_BUILD"]) / "tests" / "predict" / "print-replay"
# In program 50, a retry unmaps part of a block and maps nothing.
SEEDS = sorted({*range(int(os.environ.get("WHYOOM_SEEDS", 6))), 50})
UP, DOWN, ANY_ORDER = 1, -1, 0
CAPACITIES = (None, 900 * MIB, 500 * MIB)
CONFS = [
    "",
    "expandable_segments:True",
    "max_split_size_mb:32",
    "max_split_size_mb:64",
    "roundup_power2_divisions:4",
    "roundup_power2_divisions:[2:8,4:1,8:2,16:4,>:4]",
    "max_split_size_mb:40,roundup_power2_divisions:2",
    "expandable_segments:True,max_split_size_mb:64,roundup_power2_divisions:8",
]
# PyTorch 2.5 does not have these.
NEWER_CONFS = [
    "max_split_size_mb:32,max_non_split_rounding_mb:50",
    "large_segment_size_mb:32",
    "large_segment_size_mb:14,expandable_segments:True",
]
# Of these releases, the events in a snapshot name no pool.
LACKS_POOLS = IS_OLD or "torch-2.11" in (PYTHON or "")
SIGNS = {"segment_alloc": 1, "segment_map": 1, "segment_free": -1, "segment_unmap": -1}


def reserved_after_requests(path):
    """The reserved bytes after each request of a real run, up to the first that fails."""
    reserved, figures = 0, []
    for event in pickle.loads(path.read_bytes())["device_traces"][0]:
        reserved += SIGNS.get(event["action"], 0) * event["size"]
        if event["action"] == "oom":
            return [*figures, "oom"]
        if event["action"] == "alloc":
            figures.append(reserved)
    return figures


def predict(path, conf, capacity):
    command = [PRINT_REPLAY, path, conf, str(capacity or 0)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    return [line if line == "oom" else int(line) for line in lines]


class Differential(TorchCase):
    def run_programs(self, address_order, pool_kinds):
        """Maps each (seed, conf, capacity) to the snapshot of its real run."""
        cases = itertools.product(SEEDS, CONFS if IS_OLD else CONFS + NEWER_CONFS, CAPACITIES)
        paths = {case: self.folder / f"{number}.pickle" for number, case in enumerate(cases)}
        runs = [
            {
                "output": str(path),
                "seed": seed,
                "conf": conf,
                "capacity": capacity,
                "address_order": address_order,
                "pool_kinds": pool_kinds,
            }
            for (seed, conf, capacity), path in paths.items()
        ]
        (self.folder / "runs.json").write_text(json.dumps(runs))
        # The device is so large that no expandable segment runs out of addresses, and a pending
        # free completes only when the program waits for its stream.
        self.run_job(
            JOBS / "random_program.py",
            "runs.json",
            STANDIN_CAPACITY_MIB=32768,
            STANDIN_EVENT_LAG=10**9,
        )
        return paths

    def test_self_check_is_exact_whatever_the_addresses(self):
        # Where events name no pool, the pool of a segment that was released is lost.
        pool_kinds = [] if LACKS_POOLS else ["graph", "mem_pool", "deleted"]
        for case, path in self.run_programs(ANY_ORDER, pool_kinds).items():
            with self.subTest(case):
                report = json.loads(whyoom("whatif", path, "--conf=", "--json").stdout)
                device = report["devices"][0]
                self.assertTrue(device["self_check"]["exact"], device["self_check"])
                self.assertFalse(device["estimate"])

    def assert_predicts_reruns(self, order):
        """One run's trace predicts every other run of that program, request by request."""
        paths = self.run_programs(order, ["graph"] if LACKS_POOLS else ["graph", "deleted"])
        n_failed = 0
        for (seed, conf, capacity), path in paths.items():
            with self.subTest(seed=seed, conf=conf, capacity=capacity):
                real = reserved_after_requests(path)
                n_failed += real[-1] == "oom"
                self.assertEqual(predict(paths[seed, "", None], conf, capacity), real)
        self.assertTrue(0 < n_failed < len(paths))

    def test_predicts_reruns_with_descending_addresses(self):
        self.assert_predicts_reruns(DOWN)

    def test_predicts_reruns_with_ascending_addresses(self):
        self.assert_predicts_reruns(UP)


class Training(TorchCase):
    JOB = """
        import torch
        from training import Trainer

        trainer = Trainer(width=512, batch=16)
        for length in (100, 400, 250, 512, 64, 450):
            trainer.shape = (16, length)
            trainer.step()
        print(torch.cuda.max_memory_reserved())
    """

    def test_recording_predicts_a_rerun_with_the_recommended_setting(self):
        recorded = self.run_job(self.JOB, launcher=[os.environ["WHYOOM_CLI"], "run", "--"])
        (path,) = self.folder.glob("*.whyoom")
        device = json.loads(whyoom("whatif", path, "--json").stdout)["devices"][0]
        self.assertTrue(device["self_check"]["exact"])
        self.assertEqual(device["capacity_from"], "sampled")

        best = device["settings"][0]
        self.assertEqual(best["conf"], device["recommended_conf"])
        rerun = self.run_job(self.JOB, PYTORCH_CUDA_ALLOC_CONF=best["conf"])
        self.assertEqual(best["peak_reserved_bytes"], reported(rerun))
        self.assertLess(reported(rerun), reported(recorded))


if __name__ == "__main__":
    tap.main()

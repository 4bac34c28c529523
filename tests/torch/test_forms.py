"""The files that PyTorch's own writers make, as against the other suites' imitations of them."""

import gzip
import json
import pickle

import tap
from command import summarise, whyoom
from harness import IS_OLD, TorchCase, reported

SNAPSHOT_JOB = """
    from pathlib import Path

    import torch
    from torch.cuda import _memory_viz

    torch.cuda.memory._record_memory_history(stacks="python")
    kept = [torch.empty(size, device="cuda") for size in (100, 1 << 20, 5 << 20)]
    del kept[1]
    snapshot = torch.cuda.memory._snapshot()
    torch.cuda.memory._dump_snapshot("plain")
    torch.save(snapshot, "zip")
    torch.save(snapshot, "old", _use_new_zipfile_serialization=False)
    Path("trace_plot").write_text(_memory_viz.trace_plot(snapshot))
    Path("segment_plot").write_text(_memory_viz.segment_plot(snapshot))
    torch.save(torch.nn.Linear(2, 2).state_dict(), "checkpoint")
"""

PROFILER_JOB = """
    import json

    import torch
    from torch.profiler import ProfilerActivity, profile

    def remember(kept):
        kept.append(torch.empty(1 << 20, device="cuda"))

    kept = [torch.empty(3 << 20, device="cuda")]
    for name, options in (("without", {}), ("with", {"profile_memory": True, "with_stack": True})):
        torch.cuda.reset_peak_memory_stats()
        with profile(activities=[ProfilerActivity.CPU], **options) as profiler:
            for _ in range(8):
                scratch = torch.empty(9 << 20, device="cuda")
                remember(kept)
                del scratch
        profiler.export_chrome_trace(name)

    print(json.dumps({
        "peak_allocated_bytes": torch.cuda.max_memory_allocated(),
        "peak_reserved_bytes": torch.cuda.max_memory_reserved(),
        "final_allocated_bytes": torch.cuda.memory_allocated(),
    }))
"""

TIMELINE_JOB = """
    import torch
    from torch.profiler import ProfilerActivity, profile

    model = torch.nn.Sequential(torch.nn.Linear(256, 512), torch.nn.ReLU(inplace=True))
    optimizer = torch.optim.Adam(model.parameters())
    options = {"profile_memory": True, "record_shapes": True, "with_stack": True}
    with profile(activities=[ProfilerActivity.CPU], **options) as profiler:
        for _ in range(3):
            model(torch.ones(64, 256)).sum().backward()
            optimizer.step()
            optimizer.zero_grad()
    for name in ("totals.json", "totals.json.gz", "rows.raw.json.gz"):
        profiler.export_memory_timeline(name, "cpu")
"""

# The snapshot's settings keep only the text of the last call.
PAGES_JOB = """
    import torch

    torch.cuda.memory._set_allocator_settings("large_segment_size_mb:32,expandable_segments:True")
    torch.cuda.memory._record_memory_history(stacks="python")
    kept = [torch.empty(size << 18, device="cuda") for size in (1, 5, 40, 70, 3)]
    del kept[3]
    torch.cuda.empty_cache()
    torch.cuda.memory._set_allocator_settings("expandable_segments:True")
    torch.cuda.memory._dump_snapshot("pages")
"""


class Forms(TorchCase):
    def assert_refused(self, name, cause):
        self.assertIn(cause, whyoom("summary", self.folder / name).stderr)

    def test_snapshot_writers(self):
        self.run_job(SNAPSHOT_JOB)
        expected = summarise(self.folder / "plain")["devices"][0]
        # The dump is the second snapshot, so its trace has the first one's marker.
        expected["events"] -= 1
        for name in ("zip", "old", "trace_plot", "segment_plot"):
            with self.subTest(name):
                self.assertEqual(summarise(self.folder / name)["devices"], [expected])
        self.assert_refused("checkpoint", "a model checkpoint")

    def test_memory_timeline(self):
        self.run_job(TIMELINE_JOB, cuda=False)
        self.assert_refused("totals.json", "only totals by category")
        self.assert_refused("totals.json.gz", "only totals by category")

        path = self.folder / "rows.raw.json.gz"
        total = peak = 0
        for _, _, change, _ in json.loads(gzip.decompress(path.read_bytes())):
            total += change
            peak = max(peak, total)
        [device] = summarise(path)["devices"]
        self.assertEqual(device["peak_allocated_bytes"], peak)
        self.assertEqual(device["final_allocated_bytes"], total)

    def test_expandable_keys(self):
        if IS_OLD:
            self.skipTest("this PyTorch has one page size")
        self.run_job(PAGES_JOB)
        path = self.folder / "pages"

        def stated(name):
            segments = pickle.loads((self.folder / name).read_bytes())["segments"]
            return [{k: v for k, v in each.items() if "expandable_" in k} for each in segments]

        if not any(stated("pages")):
            self.skipTest("this PyTorch does not state its page size")
        [device] = json.loads(whyoom("whatif", path, "--json").stdout)["devices"]
        self.assertTrue(device["self_check"]["exact"], device["self_check"])
        whyoom("export", path, "-o", self.folder / "copy.pickle", check=True)
        self.assertEqual(stated("copy.pickle"), stated("pages"))

    def test_profiler(self):
        expected = reported(self.run_job(PROFILER_JOB))
        gpu = summarise(self.folder / "with")["devices"][0]
        self.assertEqual({key: gpu[key] for key in expected}, expected)
        groups = json.loads(whyoom("top", "--json", self.folder / "with").stdout)["groups"]
        self.assertEqual([each["count"] for each in groups if each["function"] == "remember"], [8])
        self.assert_refused("without", "profile_memory=True")


if __name__ == "__main__":
    tap.main()

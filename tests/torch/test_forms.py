"""The files that PyTorch's own writers make, as against the other suites' imitations of them."""

import json

import tap
from command import summarise, whyoom
from harness import TorchCase, reported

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

    def test_profiler(self):
        expected = reported(self.run_job(PROFILER_JOB))
        gpu = summarise(self.folder / "with")["devices"][0]
        self.assertEqual({key: gpu[key] for key in expected}, expected)
        groups = json.loads(whyoom("top", "--json", self.folder / "with").stdout)["groups"]
        self.assertEqual([each["count"] for each in groups if each["function"] == "remember"], [8])
        self.assert_refused("without", "profile_memory=True")


if __name__ == "__main__":
    tap.main()

"""--redact: what it removes, and that the explanation survives it."""

import itertools
import json
import re

import tap
from command import FIXTURES, summarise
from exporting import ExportCase, fixture, frame, load, report_data, snapshot_of
from pickles import BASE, MIB, block, event, segment

SECRETS = ("alice", "jones", "moonshot", "home", "Users", "checkpoints", "bucket")
PROJECT = "/home/alice/moonshot"
PACKAGES = f"{PROJECT}/venv/lib/python3.11/site-packages"
STACKS = [
    [frame("forward", f"{PACKAGES}/torch/nn/linear.py", 5), frame("run", f"{PROJECT}/job.py", 7)],
    [frame("call", "/tmp/torchinductor_alice/ab/cab.py"), frame("alice_net", "moonshot/net.py")],
    [frame("go", r"C:\Users\Bob Jones\moonshot\jones_train.py", 3)],
    [frame("kernel", f"{PROJECT}/ops/kernel.cu"), frame("<module>", f"{PROJECT}/launch")],
]
NOTES = {
    "user_metadata": f"by Alice, data={PROJECT}/checkpoints from s3://bucket/moonshot/a.bin",
    "forward_frames": ['File "/mnt/my moonshot/job.py", line 9, in run\n'],
    "compile_context": "moonshot/net.py:4",
}


def private_snapshot():
    snapshot = snapshot_of(STACKS, time_us=50, **NOTES)
    mark = {"name": f"load {PROJECT}/checkpoints/", "stage": "START", "device": 0, "time_us": 1}
    snapshot["external_annotations"] = [mark]
    snapshot["allocator_settings"] = {"PYTORCH_CUDA_ALLOC_CONF": f"backend:{PROJECT}/alloc.so"}
    return snapshot


# Folders whose names the program uses too, or that the analysis looks for.
ROOTS = [
    "/home/alice/moonshot",
    "/home/ml-model",
    "/home/model",
    "/home/adam",
    "/home/max",
    "/scratch/step_runs",
    "/scratch/resnet_runs",
    "/scratch/forward/7",
    "/users/torch",
    "/data/torch/moonshot",
    "/u/optimus",
    r"C:\Users\Train Net",
]


def leaking_job(project, environment):
    """Eight steps of training that each keep an activation, and then an OOM."""
    packages = f"{environment}/lib/python3.11/site-packages"
    main = frame("train", f"{project}/train.py", 20)
    module = frame("_call_impl", f"{packages}/torch/nn/modules/module.py", 15)
    stacks = {
        "weight": [frame("__init__", f"{packages}/torch/nn/modules/linear.py"), main],
        "state": [frame("_init_group", f"{packages}/torch/optim/adam.py"), main],
        "library": [
            frame("to", f"{packages}/accelerate/hooks.py"),
            frame("load", f"{packages}/transformers/loading.py"),
        ],
        "kept": [frame("forward", f"{project}/resnet.py", 31), module, main],
        "hidden": [frame("forward", f"{project}/model.py", 9), module, main],
        "update": [frame("step", f"{project}/optim/lion.py", 4), main],
    }
    trace = [event("segment_alloc", BASE, 64 * MIB, frames=[])]
    blocks = []

    def allocate(name, is_kept):
        address = BASE + len(blocks) * 4 * MIB
        trace.append(event("alloc", address, 4 * MIB, frames=stacks[name]))
        if is_kept:
            blocks.append(block(address, 4 * MIB, 4 * MIB, frames=stacks[name]))
        else:
            trace.append(event("free_requested", address, 4 * MIB, frames=stacks[name]))
            trace.append(event("free_completed", address, 4 * MIB, frames=stacks[name]))

    for name in ("weight", "state", "library"):
        allocate(name, is_kept=True)
    for _ in range(8):
        allocate("kept", is_kept=True)
        allocate("hidden", is_kept=False)
        allocate("update", is_kept=False)
    trace.append({"action": "oom", "size": 24 * MIB, "device_free": 0, "frames": stacks["update"]})
    blocks.append({"address": BASE + 44 * MIB, "size": 20 * MIB, "state": "inactive"})
    settings = {"PYTORCH_CUDA_ALLOC_CONF": "max_non_split_rounding_mb:64"}
    return {
        "segments": [segment(BASE, blocks, stream=0)],
        "device_traces": [trace],
        "allocator_settings": settings,
    }


class Redact(ExportCase):
    def redacted_allocations(self, snapshot, *options):
        path = self.export(self.save(snapshot), "x.pickle", "--redact", *options)
        return load(path)["device_traces"][0][1:]

    def findings(self, path):
        explanation = json.loads(self.succeed("explain", path, "--json"))
        groups = json.loads(self.succeed("top", path, "--json"))["groups"]
        return (
            [oom["cause"] for oom in explanation["ooms"]],
            [(leak["line"], leak["bytes_per_step"]) for leak in explanation["leaks"]],
            [(group["line"], group["bytes"]) for group in groups],
        )

    def test_no_format_keeps_a_directory_or_a_user_name(self):
        source = self.save(private_snapshot(), "alice.pickle")
        outputs = [["x.html"], ["x.pickle"], ["x.svg"], ["x.svg", "--view", "flame"]]
        for output in outputs:
            self.assertIn(b"alice", self.export(source, *output).read_bytes())
            redacted = self.export(source, *output, "--redact").read_bytes().lower()
            for secret in SECRETS:
                self.assertFalse(secret.lower().encode() in redacted, f"{secret} in {output}")

    def test_a_png_is_drawn_from_the_redacted_snapshot(self):
        source = self.save(private_snapshot())
        redacted = self.export(source, "x.png", "--view", "flame", "--redact").read_bytes()
        self.export(source, "x.pickle", "--redact").replace(source)
        self.assertEqual(redacted, self.export(source, "x.png", "--view", "flame").read_bytes())

    def test_file_names_lines_and_library_paths_are_kept(self):
        first, *_ = self.redacted_allocations(private_snapshot())
        expected = [
            frame("forward", ".../site-packages/torch/nn/linear.py", 5),
            frame("run", "job.py", 7),
        ]
        self.assertEqual(first["frames"], expected)

    def test_text_that_is_no_path_is_kept(self):
        text = "train/forward, 3 / 4, N/A, operator/(int), </b>"
        [allocation] = self.redacted_allocations(snapshot_of([[]], user_metadata=text))
        self.assertEqual(allocation["user_metadata"], text)

    def test_files_of_the_same_name_stay_apart(self):
        stacks = [[frame("f", f"/{folder}/model.py")] for folder in ("a", "b", "a")]
        allocations = self.redacted_allocations(snapshot_of(stacks))
        names = [each["frames"][0]["filename"] for each in allocations]
        self.assertEqual(names, ["model.py", "2/model.py", "model.py"])

    def test_path_rules_are_carried_into_the_file(self):
        source = self.save(snapshot_of(STACKS[:1]))
        path = self.export(source, "x.pickle", "--redact", "--user-path", "torch/nn")
        self.assertIn("linear.py:5 forward", self.succeed("top", path))

    def test_urls_lose_all_but_their_scheme_and_file_name(self):
        cases = {
            "hdfs://namenode:8020/user/carol/set7/part.bin": "hdfs://.../part.bin",
            "read hdfs://namenode:8020/user/carol/set7, by Carol": "read hdfs://..., by user",
            "(https://dave:p4(s,s'w@wandb.corp.example).": "(https://...).",
            "s3n://KEY:se/cr.et@bucket.example": "s3n://...",
            "https://host.example/w.pt?token=a/b.c#top": "https://.../w.pt",
            "https://host.example/get?by=a@b.example/c.d": "https://...",
            "tcp://[fe80::1]:29500 timed out": "tcp://... timed out",
            "erin@login.example:/data/set7 for Erin": "... for user",
            "/runs/lr=3/12:30:00/moonshot done": "... done",
        }
        for text, expected in cases.items():
            [allocation] = self.redacted_allocations(snapshot_of([[]], user_metadata=text))
            self.assertEqual(allocation["user_metadata"], expected)

    def test_only_pytorchs_own_folders_are_kept_below_torch(self):
        cases = {
            "/src/pytorch/torch/nn/modules/conv.py": "torch/nn/modules/conv.py",
            "/data/torch/moonshot/lib/python3.11/runpy.py": "torch/.../runpy.py",
            "/data/torch/utils/moonshot/io.py": "torch/utils/.../io.py",
            "/root/.cache/torch/hub/moonshot_main/hubconf.py": "torch/.../hubconf.py",
        }
        for path, expected in cases.items():
            [allocation] = self.redacted_allocations(snapshot_of([[frame("f", path)]]))
            self.assertEqual(allocation["frames"][0]["filename"], f".../site-packages/{expected}")

    def test_the_explanation_is_the_same_wherever_the_job_lies(self):
        def answers(path):
            commands = (["explain"], ["top"], ["whatif"])
            return [self.succeed(*command, path) for command in commands]

        layouts = [(root, f"{root}/venv") for root in ROOTS]
        layouts += itertools.product(["/srv/job"], ROOTS)
        for project, environment in layouts:
            with self.subTest(project=project, environment=environment):
                source = self.save(leaking_job(project, environment))
                expected = answers(source)
                self.assertIn("resnet.py:31 forward", expected[0])
                self.assertEqual(answers(self.export(source, "x.pickle", "--redact")), expected)

    def test_a_report_keeps_its_warnings(self):
        source = self.folder / "cut.pickle"
        source.write_bytes(fixture("oom_leak").read_bytes()[:-5000])
        plain = report_data(self.export(source, "plain.html"))
        redacted = report_data(self.export(source, "x.html", "--redact"))
        self.assertIn("truncated", json.dumps(plain["warnings"]))
        self.assertEqual(redacted["warnings"], plain["warnings"])

    def test_a_report_of_a_recording_keeps_its_text(self):
        def plain_text(*options):
            page = self.export(FIXTURES / "version1.whyoom", "x.html", *options).read_text()
            return re.search(r"<noscript>(.*)</noscript>", page, re.DOTALL).group(1)

        self.assertEqual(plain_text("--redact"), plain_text())

    def test_figures_and_findings_do_not_change(self):
        private = self.save(snapshot_of(STACKS))
        for source in (private, *map(fixture, ["oom_leak", "train_all", "oom_fragmentation"])):
            path = self.export(source, "x.pickle", "--redact")
            self.assertEqual(summarise(path), summarise(source))
            self.assertEqual(self.findings(path), self.findings(source))


if __name__ == "__main__":
    tap.main()

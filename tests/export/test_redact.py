"""--redact: what it removes, and that the explanation survives it."""

import json

import tap
from command import summarise
from exporting import ExportCase, fixture, frame, load, snapshot_of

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

    def test_figures_and_findings_do_not_change(self):
        private = self.save(snapshot_of(STACKS))
        for source in (private, *map(fixture, ["oom_leak", "train_all", "oom_fragmentation"])):
            path = self.export(source, "x.pickle", "--redact")
            self.assertEqual(summarise(path), summarise(source))
            self.assertEqual(self.findings(path), self.findings(source))


if __name__ == "__main__":
    tap.main()

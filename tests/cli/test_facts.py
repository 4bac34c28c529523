"""Grouping, listing and comparing blocks by their facts, recorded and inferred."""

import csv
import io

import tap
from command_case import FIXTURES, CommandTest, without_annotations
from simulation import MIB, Gpu

RECORDING = FIXTURES / "version2.whyoom"
SNAPSHOT = FIXTURES / "train_python.pickle"
KEYS = ("site", "module", "operator", "role", "phase", "shape", "dtype", "stream", "pool", "label")
WEIGHT_BYTES = 64 * 96 * 4
PACKAGES = "/opt/venv/lib/python3.12/site-packages"


def by_value(groups, key="bytes"):
    return {group["value"]: group[key] for group in groups}


class Grouping(CommandTest):
    def test_nested_groups_add_up(self):
        for path in (RECORDING, SNAPSHOT):
            for outer, inner in zip(KEYS, (*KEYS[1:], KEYS[0]), strict=True):
                with self.subTest(path=path.name, by=outer):
                    top = self.json("top", path, "--by", outer, "--by", inner)
                    groups = top["groups"]
                    self.assertEqual(sum(group["bytes"] for group in groups), top["total_bytes"])
                    for group in groups:
                        parts = [part["bytes"] for part in group["groups"]]
                        self.assertEqual(sum(parts), group["bytes"])

    def test_layers_fold_unless_asked_not_to(self):
        folded = by_value(self.json("top", RECORDING, "--at", "oom", "--by", "module")["groups"])
        self.assertEqual(folded["layers.*.down"], 2 * 3 * WEIGHT_BYTES)
        options = ("--at", "oom", "--by", "module", "--unfold")
        apart = by_value(self.json("top", RECORDING, *options)["groups"])
        self.assertEqual(apart["layers.1.down"], 3 * WEIGHT_BYTES)

    def test_csv_columns_have_distinct_names(self):
        text = self.run_command("top", RECORDING, "--by", "label", "--by", "site", "--csv").stdout
        columns = next(csv.reader(io.StringIO(text)))
        self.assertEqual(len(set(columns)), len(columns))

    def test_an_unknown_key_is_a_usage_error(self):
        done = self.run_command("top", RECORDING, "--by", "colour", status=2)
        self.assertIn("colour", done.stderr)

    def test_comparing_by_role(self):
        diff = self.json("diff", RECORDING, SNAPSHOT, "--by", "role", "--at", "end")
        self.assertEqual(by_value(diff["groups"], "a_bytes")["parameters"], 4 * WEIGHT_BYTES)
        self.assertEqual(sum(by_value(diff["groups"], "delta_bytes").values()), diff["delta_bytes"])


class Blocks(CommandTest):
    def test_all_of_them_largest_first(self):
        for path in (RECORDING, SNAPSHOT):
            listing = self.json("blocks", path)
            sizes = [block["bytes"] for block in listing["blocks"]]
            self.assertEqual(sizes, sorted(sizes, reverse=True))
            self.assertEqual(sum(sizes), self.json("top", path)["total_bytes"])

    def test_csv_says_the_same_as_json(self):
        text = self.run_command("blocks", RECORDING, "--csv").stdout
        rows = [(int(row["bytes"]), row["name"]) for row in csv.DictReader(io.StringIO(text))]
        blocks = self.json("blocks", RECORDING)["blocks"]
        self.assertEqual(rows, [(block["bytes"], block["name"] or "") for block in blocks])

    def test_a_snapshot_has_inferred_roles_and_no_shapes(self):
        for block in self.json("blocks", SNAPSHOT)["blocks"]:
            self.assertIsNone(block["shape"])
            self.assertEqual("role" in block["inferred"], block["role"] is not None)

    def test_a_recording_infers_nothing(self):
        blocks = self.json("blocks", RECORDING)["blocks"]
        self.assertEqual({key for block in blocks for key in block["inferred"]}, set())


class Source(CommandTest):
    def test_every_export_can_leave_it_out(self):
        for name in ("report.html", "copy.pickle"):
            for options in ([], ["--no-source"], ["--redact"]):
                with self.subTest(name, options=options):
                    self.run_command("export", RECORDING, "-o", self.folder / name, *options)
                    has_source = b"self.up(x).tanh()" in (self.folder / name).read_bytes()
                    self.assertEqual(has_source, not options)


class Inference(CommandTest):
    def blocks_of(self, *tensors):
        gpu = Gpu()
        for size, *places in tensors:
            gpu.tensor(size, *places)
        return self.json("blocks", self.save(without_annotations(gpu.snapshot())))["blocks"]

    def test_a_site_looks_inside_the_library_that_one_line_calls(self):
        model = f"{PACKAGES}/transformers/llama.py"
        scores, logits = self.blocks_of(
            (9 * MIB, "train.py:15:<module>", f"{model}:300:attend"),
            (4 * MIB, "train.py:15:<module>", f"{model}:700:project"),
        )
        self.assertEqual((scores["line"], scores["library_line"]), (15, 300))
        self.assertEqual((logits["line"], logits["library_function"]), (15, "project"))
        self.assertTrue(scores["file"].endswith("train.py"))

    def test_the_name_of_a_users_function_changes_nothing(self):
        found = set()
        for name in ("helper", "forward", "backward", "step"):
            (block,) = self.blocks_of((MIB, "train.py:15:<module>", f"train.py:3:{name}"))
            found.add((block["role"], block["phase"]))
        self.assertEqual(len(found), 1, found)


if __name__ == "__main__":
    tap.main()

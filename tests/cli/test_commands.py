"""The options, output and exit codes of top, explain and diff, and folders of ranks."""

import csv
import io
from unittest import mock

import recordings
import tap
from command_case import FIXTURES, TRUTH, CommandTest, events_of, load_fixture, without_annotations
from simulation import GIB, MIB, Gpu, Model, OutOfMemory

LIBRARY = "/opt/venv/lib/python3.12/site-packages/transformers/llama.py:300:attend"


def holding(*tensors, project="/home/user/project"):
    """A snapshot of (size, place...) tensors that are all alive."""
    gpu = Gpu(project=project)
    for size, *places in tensors:
        gpu.tensor(size, *places)
    return gpu.snapshot()


class Top(CommandTest):
    def labels(self, snapshot, *options):
        groups = self.json("top", self.save(snapshot), *options)["groups"]
        return [group["label"] for group in groups]

    def test_groups_sum_to_the_known_totals(self):
        for name, truth in TRUTH.items():
            for device in truth["devices"]:
                for at, key in (("peak", "peak_requested_bytes"), ("end", "final_requested_bytes")):
                    options = ("--at", at, "--device", device["device"])
                    groups = self.json("top", FIXTURES / name, *options)["groups"]
                    self.assertEqual(sum(group["bytes"] for group in groups), device[key], name)

    def test_oom_is_judged_at_its_event(self):
        path = FIXTURES / "working_set_unwound.pickle"
        at_oom = self.json("top", path, "--at", "oom")
        self.assertEqual(at_oom["event"], self.json("explain", path)["ooms"][0]["event"])
        self.assertEqual(at_oom["groups"][0]["line"], 30)

    def test_paths_can_be_overridden(self):
        snapshot = holding((MIB, "train.py:1:main", "util/tensors.py:2:make", LIBRARY))
        self.assertEqual(self.labels(snapshot), ["llama.py:300 attend, under tensors.py:2"])
        set_aside = ("--library-path", "util/", "--library-path", "transformers/")
        self.assertEqual(self.labels(snapshot, *set_aside[2:]), ["tensors.py:2 make"])
        self.assertEqual(self.labels(snapshot, *set_aside), ["train.py:1 main"])
        self.assertEqual(self.labels(snapshot, "--user-path=transformers"), ["llama.py:300 attend"])

    def test_stack_without_user_code(self):
        snapshot = holding((MIB, LIBRARY, "torch/nn/functional.py:10:linear"))
        self.assertEqual(self.labels(snapshot), ["llama.py:300 attend"])

    def test_backward_is_named_by_the_best_clue(self):
        python_only = load_fixture("train_python.pickle")
        self.assertIn("AddmmBackward0", self.labels(load_fixture("train_all.pickle")))
        self.assertIn("Inside “## backward ##”", self.labels(python_only))
        bare = without_annotations(python_only)
        self.assertIn("Backward pass from model.py:45 step", self.labels(bare))

    def test_backward_is_named_by_its_forward_stack(self):
        snapshot = holding((MIB,), (512, "train.py:1:main"))
        for event in events_of(snapshot):
            event["forward_frames"] = [
                '  File "/job/train.py", line 9, in main\n    loss = model(x)\n',
                '  File "/job/model.py", line 31, in forward\n    return self.head(x)\n',
                '  File "/venv/site-packages/torch/nn/linear.py", line 5, in forward\n',
            ]
        self.assertEqual(
            self.labels(snapshot), ["Backward of model.py:31 forward", "train.py:1 main"]
        )

    def test_text_folds_the_smallest_sites(self):
        path = self.save(holding(*[(MIB + line, f"a.py:{line}:f") for line in range(30)]))
        self.assertIn("10 other sites", self.run_command("top", path).stdout)
        self.assertEqual(self.run_command("top", path, "--all").stdout.count("a.py:"), 30)

    def test_csv_cells_are_never_formulas(self):
        names = ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "\r=1", 'a",=1', "a;=1"]
        snapshot = holding(*[(512, f"/{name}.py:1:{name}") for name in names])
        for event in events_of(snapshot):
            event["frames"] = [{**f, "filename": f["filename"][1:]} for f in event["frames"]]
        text = self.run_command("top", self.save(snapshot), "--csv").stdout
        rows = list(csv.DictReader(io.StringIO(text)))
        self.assertEqual([row["bytes"] for row in rows], ["512"] * len(names))
        for delimiter in ",;":
            for row in csv.reader(io.StringIO(text), delimiter=delimiter):
                for cell in row:
                    self.assertFalse(cell.lstrip().startswith(tuple("=+-@")), cell)

    def test_control_characters_stay_text(self):
        gpu = Gpu(capacity=GIB)
        with self.assertRaises(OutOfMemory):
            while True:
                gpu.scratch(MIB, "a.py:1:f")
                gpu.tensor(50 * MIB, "\x1b[2J.py:1:f", "\x1b[1m%s.py:2:\x9b31m\u202e")
        path = self.save(gpu.snapshot())
        for command in (
            ["top", path],
            ["explain", path],
            ["diff", path, FIXTURES / "streams.pickle"],
        ):
            text = self.run_command(*command).stdout
            self.assertIn("\\x1b[1m%s.py", text)
            self.assertFalse(set(text) & set("\x1b\x9b\u202e"))
        self.assertTrue(self.json("top", path)["groups"][0]["file"].endswith("\x1b[1m%s.py"))

    def test_errors(self):
        path = FIXTURES / "train_python.pickle"
        for options in (["--at", "noon"], ["--json", "--csv"], ["--device", "first"]):
            self.assertIn("--help", self.run_command("top", path, *options, status=2).stderr)
        for options in (["--at", "oom"], ["--at", "99999999"], ["--device", "7"]):
            self.assertIn(path.name, self.run_command("top", path, *options, status=1).stderr)


class Checks(CommandTest):
    def test_fail_on(self):
        statuses = {
            "healthy_varying": (0, 0, 0),
            "tiny_leak": (0, 3, 3),
            "working_set": (3, 0, 3),
        }
        for name, expected in statuses.items():
            for condition, status in zip(("oom", "leak", "oom,leak"), expected, strict=True):
                path = FIXTURES / f"{name}.pickle"
                result = self.run_command("explain", path, "--fail-on", condition, status=status)
                self.assertIn("GPU 0", result.stdout)
                self.assertEqual(bool(result.stderr), status == 3)

    def test_max_peak_is_exact_and_covers_every_device(self):
        path = FIXTURES / "two_devices.pickle"
        peaks = TRUTH[path.name]["peak_allocated_bytes"]
        self.run_command("explain", path, "--max-peak", max(peaks))
        self.run_command("explain", path, "--max-peak", max(peaks) - 1, status=3)
        result = self.run_command("explain", path, "--max-peak", min(peaks) - 1, status=3)
        self.assertEqual(len(result.stderr.splitlines()), 2)

    def test_sizes(self):
        path = self.save(holding((GIB, "a.py:1:f")))
        for size in ("1GiB", "1g", "1024 MiB", "1.08GB", "1073741824B", "9" * 30):
            self.run_command("explain", path, "--max-peak", size)
        for size in ("1GB", "0.99GiB", "1023M", "0"):
            self.run_command("explain", path, "--max-peak", size, status=3)
        for size in ("", "-1", "1e9", "GiB", "1,5G", "1 lightyear"):
            self.run_command("explain", path, f"--max-peak={size}", status=2)

    def test_unknown_condition(self):
        for text in ("", "oom,", "fire"):
            self.run_command("explain", "absent.pickle", f"--fail-on={text}", status=2)


class Diff(CommandTest):
    def changes(self, a, b, *options):
        report = self.json("diff", self.save(a, "a.pickle"), self.save(b, "b.pickle"), *options)
        groups = report["groups"]
        self.assertEqual(sum(group["delta_bytes"] for group in groups), report["delta_bytes"])
        return [(group["label"], group["a_bytes"], group["b_bytes"]) for group in groups]

    def test_across_folders_and_systems(self):
        a = holding((100, "enc/util.py:1:f"), (200, "dec/util.py:1:g"), (7, "old.py:1:f"))
        b = holding(
            (100, "enc/util.py:1:f"),
            (900, "dec/util.py:1:g"),
            (50, "new.py:1:f"),
            project="C:/run2",
        )
        for event in events_of(b):
            for frame in event["frames"]:
                frame["filename"] = frame["filename"].replace("/", "\\")
        expected = [
            ("util.py:1 g", 200, 900),
            ("new.py:1 f", 0, 50),
            ("old.py:1 f", 7, 0),
            ("util.py:1 f", 100, 100),
        ]
        self.assertEqual(self.changes(a, b), expected)

    def test_lines_that_an_edit_has_moved(self):
        a = load_fixture("train_python.pickle")
        b = load_fixture("train_python.pickle")
        frames = {id(frame): frame for event in events_of(b) for frame in event["frames"]}
        for frame in frames.values():
            frame["line"] += 1 if frame["line"] < 30 else 4
        changes = self.changes(a, b)
        self.assertGreater(len(changes), 10)
        self.assertEqual([row for row in changes if row[1] != row[2]], [])

    def test_a_new_line_between_two_old_ones(self):
        a = holding((100, "m.py:10:f"), (200, "m.py:11:f"))
        b = holding((100, "m.py:10:f"), (50, "m.py:11:f"), (200, "m.py:12:f"))
        expected = [("m.py:11 f", 0, 50), ("m.py:12 f", 200, 200), ("m.py:10 f", 100, 100)]
        self.assertEqual(self.changes(a, b), expected)

    def test_lines_that_have_both_moved_and_grown(self):
        a = holding((100, "m.py:10:f"), (30, "m.py:11:f"), (7, "m.py:20:g"))
        b = holding((200, "m.py:11:f"), (60, "m.py:12:f"), (14, "m.py:21:g"))
        expected = [("m.py:11 f", 100, 200), ("m.py:12 f", 30, 60), ("m.py:21 g", 7, 14)]
        self.assertEqual(self.changes(a, b), expected)

    def test_another_branch_is_another_line(self):
        a = holding((100, "m.py:10:f"), (30, "m.py:12:f"))
        b = holding((100, "m.py:10:f"), (70, "m.py:14:f"))
        self.assertEqual(self.changes(a, b)[:2], [("m.py:14 f", 0, 70), ("m.py:12 f", 30, 0)])

    def test_sizes_do_not_move_the_lines_of_an_unedited_function(self):
        a = holding((10, "m.py:1:f"), (20, "m.py:2:f"), (40, "m.py:3:f"))
        b = holding((20, "m.py:1:f"), (40, "m.py:2:f"), (80, "m.py:3:f"))
        self.assertEqual([row[1:] for row in self.changes(a, b)], [(40, 80), (20, 40), (10, 20)])

    def test_peak_or_end(self):
        gpu = Gpu()
        gpu.scratch(500, "a.py:1:f")
        gpu.tensor(30, "a.py:2:f")
        a = holding((10, "a.py:2:f"))
        self.assertEqual(self.changes(a, gpu.snapshot())[0], ("a.py:1 f", 0, 500))
        self.assertEqual(self.changes(a, gpu.snapshot(), "--at", "end"), [("a.py:2 f", 10, 30)])

    def test_recorded_leak_is_the_only_change(self):
        paths = (FIXTURES / "train_python.pickle", FIXTURES / "oom_leak.pickle")
        changed = [group for group in self.json("diff", *paths)["groups"] if group["delta_bytes"]]
        self.assertEqual([group["label"] for group in changed], ["model.py:31 forward"])
        self.assertIn("No site changed", self.run_command("diff", paths[0], paths[0]).stdout)

    def test_errors(self):
        path = FIXTURES / "train_python.pickle"
        self.run_command("diff", path, status=2)
        self.run_command("diff", path, path, "--at", "oom", status=2)
        self.assertIn("absent", self.run_command("diff", path, "absent.pickle", status=1).stderr)


class Folders(CommandTest):
    def save_ranks(self, sizes, step=10):
        for rank, size in enumerate(sizes):
            self.save(holding((size * MIB, "a.py:1:f")), f"iteration_{step}/rank{rank}.pickle")

    def chosen(self):
        chosen = self.json("summary", self.folder)["chosen"]
        return chosen["rank"], chosen["reason"]

    def test_listed_by_peak(self):
        self.save_ranks([100, 104, 102])
        ranks = self.json("summary", self.folder)["ranks"]
        self.assertEqual(
            [(rank["rank"], rank["step"]) for rank in ranks], [(1, 10), (2, 10), (0, 10)]
        )
        self.assertEqual(self.chosen(), (1, "highest_peak"))

    def save_recording(self, name, stated_rank):
        symbols = [*recordings.SYMBOLS, (recordings.PROPERTY, b"rank=" + stated_rank)]
        events = [recordings.record(recordings.ALLOC, 4096, 512)]
        with mock.patch.object(recordings, "SYMBOLS", symbols):
            (self.folder / name).write_bytes(recordings.recording([], events))

    def test_a_recording_knows_its_rank_better_than_its_name(self):
        self.save_recording("rank0-pid11.whyoom", b"3")
        self.save_recording("rank1-pid12.whyoom", b"0")
        self.save_recording("rank2-pid13.whyoom", b"-5")
        self.save_recording("rank4-pid14.whyoom", b"many")
        ranks = self.json("summary", self.folder)["ranks"]
        found = {rank["path"].rsplit("-", 1)[1]: rank["rank"] for rank in ranks}
        expected = {"pid11.whyoom": 3, "pid12.whyoom": 0, "pid13.whyoom": 2, "pid14.whyoom": 4}
        self.assertEqual(found, expected)

    def test_outlier_among_64(self):
        self.save_ranks([150 if rank == 41 else 100 for rank in range(64)])
        self.assertEqual(self.chosen(), (41, "outlier"))
        self.assertIn("Rank 41 stands out", self.run_command("explain", self.folder).stdout)

    def test_a_later_step_is_no_outlier(self):
        self.save_ranks([100, 100, 100], step=1)
        self.save_ranks([200, 200], step=2)
        self.assertEqual(self.chosen(), (0, "highest_peak"))

    def test_the_rank_that_ran_out_is_explained(self):
        self.save_ranks([4000, 4000])
        self.save(load_fixture("oversized.pickle"), "oom_rank-2_snapshot.pickle")
        self.assertEqual(self.chosen(), (2, "oom"))
        self.assertEqual(self.json("explain", self.folder)["ooms"][0]["cause"], "oversized_request")

    def test_checks_cover_every_rank(self):
        self.save_ranks([4000])
        gpu = Gpu()
        model = Model(gpu)
        for _ in range(10):
            model.step()
        self.save(gpu.snapshot(), "rank1.pickle")
        result = self.run_command("explain", self.folder, "--fail-on", "leak", status=3)
        self.assertIn("rank1.pickle", result.stderr)

    def test_unreadable_files(self):
        self.assertIn("no snapshots", self.run_command("summary", self.folder, status=1).stderr)
        (self.folder / "rank9.pickle").write_bytes(b"\x80\x04")
        self.assertIn("rank9", self.run_command("summary", self.folder, status=1).stderr)
        self.save_ranks([100])
        errors = [bool(rank["error"]) for rank in self.json("summary", self.folder)["ranks"]]
        self.assertEqual(errors, [False, True])
        self.assertIn(
            "rank9.pickle cannot be read", self.run_command("summary", self.folder).stdout
        )


tap.main()

"""Which OOM ended the job, and that no command gives an all-clear that the file cannot back."""

import contextlib
import struct

import tap
from command_case import FIXTURES, CommandTest, load_fixture
from recordings import ALLOC, FREE, OOM, SEGMENT_ALLOC, STEP, record, recording
from simulation import GIB, MIB, Gpu, Model, OutOfMemory

# In a recording's header.
FLAGS, N_LOST, N_OOMS, EXIT, EXCEPTION, TEXT = 12, 104, 112, 4224, 4228, 4240
EXITED, KILLED = 1 << 8, 1 << 9
OTHER_EXCEPTION, TRACED_OOM = 1, 2


def healthy_events():
    events = [record(SEGMENT_ALLOC, GIB, 20 * MIB)]
    for step in range(1, 9):
        events += [record(ALLOC, GIB, 2 * MIB), record(FREE, GIB, 2 * MIB), record(STEP, step)]
    return events


def flat(text):
    return " ".join(text.split())


class OutcomeTest(CommandTest):
    def save_recording(self, fields=None, events=(), text=b"", name="rank0.whyoom"):
        """Eight healthy steps and then `events`, with the header's `fields` set by offset."""
        data = bytearray(recording([], healthy_events() + list(events)))
        for offset, value in (fields or {}).items():
            struct.pack_into("<I", data, offset, value)
        data[TEXT : TEXT + len(text)] = text
        path = self.folder / name
        path.write_bytes(data)
        return path

    def save_cut(self, name="rank1.pickle"):
        data = (FIXTURES / "healthy_varying.pickle").read_bytes()
        path = self.folder / name
        path.write_bytes(data[: len(data) // 2])
        return path

    def verdict(self, path):
        return self.json("explain", path)["devices"][0]["verdict"]

    def assert_gates(self, path, oom, leak, peak):
        gates = {"--fail-on=oom": oom, "--fail-on=leak": leak, "--max-peak=900GiB": peak}
        for option, status in gates.items():
            result = self.run_command("explain", path, option, status=status)
            self.assertEqual("cannot tell" in result.stderr, status == 1, option)


class Survival(OutcomeTest):
    def probe_then_leak(self):
        gpu = Gpu(capacity=GIB)
        with contextlib.suppress(OutOfMemory):
            gpu.tensor(2 * GIB, "train.py:3:probe")
        model = Model(gpu)
        with contextlib.suppress(OutOfMemory):
            while True:
                model.step(16 * MIB)
        return gpu

    def test_clean_up_does_not_take_the_headline(self):
        gpu = self.probe_then_leak()
        plain = self.explain(gpu.snapshot())
        for _ in range(20):
            gpu.scratch(512, "train.py:90:log")
        cleaned = self.explain(gpu.snapshot())
        self.assertEqual([oom["survived"] for oom in cleaned["ooms"]], [True, False])
        self.assertIn("because a leak", cleaned["devices"][0]["verdict"])
        self.assertEqual(cleaned["leaks"], plain["leaks"])

    def test_loop_that_only_allocates_is_a_leak_despite_clean_up(self):
        gpu = Gpu(capacity=GIB)
        with contextlib.suppress(OutOfMemory):
            while True:
                gpu.tensor(100 * MIB, "train.py:5:main")
        gpu.tensor(4, "train.py:9:main")
        self.assertEqual(self.explain(gpu.snapshot())["ooms"][0]["cause"], "leak")

    def test_work_is_a_thirty_second_of_the_request(self):
        for size, is_survived in ((16 * MIB, True), (14 * MIB, False)):
            gpu = Gpu(capacity=GIB)
            gpu.tensor(600 * MIB, "a.py:1:f")
            with contextlib.suppress(OutOfMemory):
                gpu.tensor(512 * MIB, "a.py:2:f")
            gpu.tensor(size, "a.py:3:f")
            self.assertEqual(self.explain(gpu.snapshot())["ooms"][0]["survived"], is_survived)

    def test_recovery_comes_first_and_still_fails_the_gate(self):
        gpu = Gpu(capacity=GIB)
        model = Model(gpu)
        with contextlib.suppress(OutOfMemory):
            gpu.tensor(2 * GIB, "train.py:3:probe")
        for _ in range(6):
            model.healthy_step()
        path = self.save(gpu.snapshot())
        text = self.run_command("explain", path, "--fail-on=oom", status=3).stdout
        self.assertTrue(text.startswith("GPU 0: The job recovered from 1 out-of-memory error\n"))
        self.assertNotIn("What to do", text)

    def test_recorded_exception_outranks_later_work(self):
        events = [record(OOM, 0, GIB, slack=0), record(ALLOC, GIB, 16 * MIB)]
        caught = self.save_recording({N_OOMS: 1}, events)
        self.assertIn("recovered", self.verdict(caught))
        fatal = self.save_recording({N_OOMS: 1, EXCEPTION: TRACED_OOM}, events, b"E\0oom\0")
        self.assertIn("Out of memory because", self.verdict(fatal))

    def test_folder_points_to_the_rank_that_died(self):
        gpu = Gpu(capacity=GIB)
        with contextlib.suppress(OutOfMemory):
            gpu.tensor(2 * GIB, "train.py:3:probe")
        gpu.tensor(900 * MIB, "train.py:4:main")
        self.save(gpu.snapshot(), "rank0.pickle")
        self.assertIn("recovered", self.json("summary", self.folder)["chosen"]["headline"])
        self.save(self.probe_then_leak().snapshot(), "rank1.pickle")
        self.assertEqual(self.json("summary", self.folder)["chosen"]["rank"], 1)


class Gates(OutcomeTest):
    def test_whole_files_pass(self):
        self.assert_gates(self.save_recording(), 0, 0, 0)
        self.assert_gates(FIXTURES / "healthy_varying.pickle", 0, 0, 0)

    def test_cut_pickle_cannot_tell(self):
        self.assert_gates(self.save_cut(), 1, 1, 1)
        self.assertIn("cannot tell", self.verdict(self.save_cut()))

    def test_snapshot_without_a_trace_cannot_tell(self):
        self.assert_gates(self.save(load_fixture("train_python.pickle")["segments"]), 1, 1, 1)
        self.assert_gates(self.save([]), 1, 1, 1)

    def test_short_run_cannot_show_a_leak(self):
        gpu = Gpu()
        model = Model(gpu)
        for _ in range(2):
            model.healthy_step()
        self.assert_gates(self.save(gpu.snapshot()), 0, 1, 0)

    def test_full_recording_still_counts_its_ooms(self):
        path = self.save_recording({N_LOST: 500})
        self.assert_gates(path, 0, 1, 1)
        self.assertNotIn("no leak", self.verdict(path))
        path = self.save_recording({N_LOST: 500, N_OOMS: 1})
        self.assert_gates(path, 3, 1, 1)
        self.assertIn("Out of memory", self.verdict(path))

    def test_finding_outranks_doubt(self):
        self.run_command("explain", self.save_cut(), "--fail-on=oom", "--max-peak=1", status=3)

    def test_one_doubtful_rank_stops_a_folder(self):
        self.save_recording()
        self.run_command("explain", self.folder, "--fail-on=oom")
        self.save_cut()
        result = self.run_command("explain", self.folder, "--fail-on=oom", status=1)
        self.assertIn("rank1.pickle: cannot tell", result.stderr)
        self.assertNotIn("No rank ran out", result.stdout)


class Warnings(OutcomeTest):
    def setUp(self):
        super().setUp()
        self.path = self.save_recording({N_LOST: 500})
        (self.warning,) = self.json("summary", self.path)["warnings"]
        self.commands = [
            ["summary", self.path],
            ["explain", self.path],
            ["top", self.path],
            ["whatif", self.path],
            ["diff", self.path, FIXTURES / "train_python.pickle"],
            ["diff", FIXTURES / "train_python.pickle", self.path],
            ["summary", self.folder],
            ["explain", self.folder],
        ]

    def test_text_and_json_have_them(self):
        for command in self.commands:
            with self.subTest(command):
                self.assertIn(self.warning["message"], flat(self.run_command(*command).stdout))
                self.assertEqual(self.json(*command)["warnings"], [self.warning])

    def test_other_outputs_have_them_on_standard_error(self):
        for command in (
            ["top", self.path, "--csv"],
            ["stats", self.path],
            ["trace", self.path],
            ["memory", self.path, "-o", self.folder / "flame.svg"],
            ["export", self.path, "-o", self.folder / "plot.png"],
        ):
            with self.subTest(command):
                self.assertIn(self.warning["message"], flat(self.run_command(*command).stderr))


class Endings(OutcomeTest):
    def test_exception_is_named_and_stays_text(self):
        text = b"KeyError\0\x1b[2J'labels'\nmore\0/job/train.py\0main\00012\0"
        path = self.save_recording({EXIT: EXITED | 1, EXCEPTION: OTHER_EXCEPTION}, text=text)
        ending = self.json("explain", path)["ending"]
        self.assertEqual(ending["exit_status"], 1)
        frame = {"file": "/job/train.py", "line": 12, "function": "main"}
        self.assertEqual(ending["exception"]["stack"], [frame])
        said = flat(self.run_command("explain", path).stdout)
        self.assertIn("The job ended with KeyError at train.py:12: “\\x1b[2J'labels'”.", said)

    def test_unterminated_text(self):
        path = self.save_recording({EXCEPTION: OTHER_EXCEPTION}, text=b"x" * 20_000)
        self.assertEqual(self.json("summary", path)["ending"]["exception"]["type"], "")

    def test_signal_is_named(self):
        path = self.save_recording({FLAGS: 0, EXIT: KILLED | 9})
        self.assertEqual(self.json("summary", path)["ending"]["signal"], 9)
        self.assertIn("killed by SIGKILL", flat(self.run_command("explain", path).stdout))


tap.main()

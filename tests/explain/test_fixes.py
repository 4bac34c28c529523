"""The short answer, its forms, and findings on simulated traces. tests/torch has real jobs."""

import contextlib
import os
import pty
import subprocess

import tap
from command_case import FIXTURES, CommandTest
from recordings import ALLOC, CHUNK_SIZE, PROPERTY, SAMPLE, SEGMENT_ALLOC, chunks, record
from simulation import GIB, MIB, Gpu, Model, OutOfMemory

LEAKING = FIXTURES / "holders.whyoom"


class Answer(CommandTest):
    def on_terminal(self, **variables):
        master, slave = pty.openpty()
        self.addCleanup(os.close, master)
        environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables}
        command = [os.environ["WHYOOM_CLI"], "explain", LEAKING]
        subprocess.run(command, stdout=slave, env=environment, check=True)
        os.close(slave)
        return os.read(master, 1 << 16)

    def test_it_fits_on_a_screen_and_verbose_has_the_rest(self):
        short = self.run_command("explain", LEAKING).stdout
        self.assertLessEqual(len(short.splitlines()), 24)
        when, fix = short.split("\n\n")[1:3]
        self.assertTrue(when.startswith("It ran out in step 19, in the backward pass."))
        self.assertTrue(fix.startswith("Fix: Store .item()"))
        self.assertNotIn("event", short)
        self.assertEqual(short.count("Store .item()"), 1)
        self.assertIn("Who held", self.run_command("explain", "--verbose", LEAKING).stdout)

    def test_colour_is_only_for_a_terminal_that_wants_it(self):
        self.assertIn(b"\x1b[1mFix:", self.on_terminal())
        self.assertNotIn(b"\x1b", self.on_terminal(NO_COLOR="1"))
        self.assertNotIn("\x1b", self.run_command("explain", LEAKING).stdout)

    def test_markdown_keeps_a_name_as_text(self):
        text = self.run_command("explain", "--markdown", LEAKING).stdout
        answer, details = text.split("<details>")
        self.assertTrue(answer.startswith("### GPU 0: "))
        self.assertIn(r"results\['\<b\>", answer)
        self.assertNotIn("<b>", answer)
        for line in details.splitlines()[1:-1]:
            self.assertTrue(line == "" or line.startswith("    "), line)
        self.run_command("explain", "--markdown", "--json", LEAKING, status=2)

    def test_a_fix_can_be_asked_of_whatif(self):
        fix = self.json("explain", FIXTURES / "version2.whyoom")["fixes"][0]
        options = fix["whatif_options"].split()
        asked = self.json("whatif", FIXTURES / "version2.whyoom", *options)["devices"][0]
        self.assertEqual(fix["peak_allocated_bytes"], asked["peak_allocated_bytes"])
        self.assertIs(fix["fits"], True)

    def test_fragmentation_is_answered_by_its_setting(self):
        answer = self.json("explain", FIXTURES / "oom_fragmentation.pickle")
        self.assertEqual(answer["fixes"][0]["id"], "allocator_setting")
        self.assertIn("expandable_segments:True", answer["fixes"][0]["change"])


class Findings(CommandTest):
    def findings(self, gpu):
        return [finding["id"] for finding in self.explain(gpu.snapshot())["findings"]]

    def test_a_leak_in_the_last_steps_of_a_long_run(self):
        gpu = Gpu(capacity=2 * GIB)
        with contextlib.suppress(OutOfMemory):
            for step in range(21_000):
                with gpu.annotated("Optimizer.step#SGD.step"):
                    gpu.scratch(MIB, "train.py:10:main")
                gpu.scratch(MIB, "train.py:11:main")
                if step > 20_000:
                    gpu.tensor(64 * MIB, "train.py:12:main")
        self.assertEqual([leak["line"] for leak in self.explain(gpu.snapshot())["leaks"]], [12])

    def test_an_input_that_is_larger_than_those_that_fitted(self):
        gpu = Gpu(capacity=GIB)
        model = Model(gpu)
        with contextlib.suppress(OutOfMemory):
            for size in [2 * MIB] * 8 + [300 * MIB]:
                model.healthy_step(size)
        first = self.explain(gpu.snapshot())["fixes"][0]
        self.assertEqual((first["id"], first["fits"]), ("cap_input_length", True))

    def test_an_idle_reserve_is_named_from_a_gibibyte(self):
        for size, is_named in ((512 * MIB, False), (2 * GIB, True)):
            gpu = Gpu()
            gpu.scratch(size, "train.py:5:main")
            model = Model(gpu)
            for _ in range(6):
                model.healthy_step()
            self.assertEqual("idle_cache" in self.findings(gpu), is_named)

    def test_memory_is_stranded_only_on_many_streams(self):
        for count, is_named in ((3, False), (4, True)):
            gpu = Gpu()
            for stream in range(count):
                with gpu.using(stream=stream):
                    gpu.scratch(256 * MIB, "train.py:5:main")
            self.assertEqual("stranded_on_streams" in self.findings(gpu), is_named)

    def test_one_gpu_far_above_the_others(self):
        for size, is_named in ((GIB, True), (3 * GIB, False)):
            first, second = Gpu(), Gpu()
            first.tensor(4 * GIB, "train.py:5:main")
            second.tensor(size, "train.py:6:main")
            snapshot, other = first.snapshot(), second.snapshot()
            snapshot["segments"] += [{**each, "device": 1} for each in other["segments"]]
            snapshot["device_traces"] = [snapshot["device_traces"][0], other["device_traces"][0]]
            ids = [finding["id"] for finding in self.explain(snapshot)["findings"]]
            self.assertEqual("uneven_devices" in ids, is_named)

    def measure_workspace(self, size):
        gpu = Gpu()
        model = Model(gpu)
        for _ in range(4):
            model.healthy_step()
        result = gpu.tensor(500 * MIB, "train.py:7:main")
        gpu.scratch(size, "train.py:7:main")
        gpu.drop(result)
        model.healthy_step()
        return self.explain(gpu.snapshot())["devices"][0]["peak"]["roles"]["workspaces"]

    def test_a_matmuls_own_workspace_is_named(self):
        self.assertEqual(self.measure_workspace(32 * MIB), 32 * MIB)
        self.assertEqual(self.measure_workspace(34 * MIB), 0)

    def test_one_request_that_dwarfs_the_rest(self):
        gpu = Gpu(capacity=GIB)
        with contextlib.suppress(OutOfMemory):
            gpu.tensor(2 * GIB, "train.py:5:main")
        (fix,) = self.explain(gpu.snapshot())["fixes"]
        self.assertEqual((fix["finding"], fix["id"]), ("large_request", "smaller_batch"))

    def test_what_leaks_has_a_role(self):
        roles = self.json("explain", FIXTURES / "oom_leak.pickle")["ooms"][0]["roles"]
        self.assertGreater(roles["kept"], 4 * roles["unknown"])


class OutsideGrowth(CommandTest):
    """The job's process is 42, and memory outside its allocator grows from 1 to 5 GiB."""

    def describe(self, *properties):
        events = [record(SEGMENT_ALLOC, GIB, GIB), record(ALLOC, GIB, GIB)]
        events += [record(SAMPLE, size * GIB // 2, 8 * GIB) for size in range(2, 11)]
        symbols = [(PROPERTY, text.encode()) for text in properties]
        parts = chunks([], events, more_symbols=symbols)
        path = self.folder / "rank0.whyoom"
        path.write_bytes(b"".join(part.ljust(CHUNK_SIZE, b"\0") for part in parts))
        findings = self.json("explain", path)["findings"]
        return " ".join(each["text"] for each in findings if each["id"] == "outside_grows")

    def test_it_is_split_by_process(self):
        self.assertRegex(self.describe(f"processes.0=42:{6 * GIB} "), "^This process")
        crowded = f"processes.0=42:{3 * GIB // 2} 7:{9 * GIB // 2} "
        self.assertRegex(self.describe(crowded), "^Other processes")

    def test_in_a_container_the_job_is_known_only_by_its_reserve(self):
        self.assertRegex(self.describe(f"processes.0=7:{6 * GIB} 8:{MIB} "), "^This process")
        either = f"processes.0=7:{3 * GIB // 2} 8:{9 * GIB // 2} "
        self.assertRegex(self.describe(either), "^Memory outside")

    def test_a_damaged_list_names_no_one(self):
        self.assertRegex(self.describe("processes.0=42:-1 x:y 42"), "^Memory outside")

    def test_a_gpu_that_shares_the_hosts_memory_needs_evidence(self):
        self.assertEqual(self.describe("integrated.0=1"), "")
        own = f"processes.0=42:{6 * GIB} "
        self.assertRegex(self.describe("integrated.0=1", own), "^This process")


if __name__ == "__main__":
    tap.main()

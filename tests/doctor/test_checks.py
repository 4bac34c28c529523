"""Each of the doctor's checks passes on a sound machine, and fails when its subject is broken."""

import json
import os
import textwrap

import tap
from harness import PYTHON
from recording_case import RecordingCase

NAMES = ["pytorch", "recorder", "totals", "stacks", "shapes", "holders"]
NAMES += ["sampling", "graph_capture", "oom", "cost"]
GPU_ONLY = ["sampling", "graph_capture", "oom"]

# The checks run in forks of this job, so what it breaks stays broken for them.
BREAKING = '''
import struct, time
# The doctor works out its limit from the real capacity, whatever small_card.py pretends.
torch.cuda.set_per_process_memory_fraction = torch.cuda.memory.set_per_process_memory_fraction
from whyoom._doctor import checks, command, cost, job, reader

ALLOC, FREE_COMPLETED, FREE, SEGMENT_FREE, OOM, SAMPLE, UNKNOWN = 1, 3, 4, 6, 9, 35, 99

def damage(change):
    """Has `change` edit the bytes of each recording as it ends."""
    def stop():
        path = whyoom.stop()
        if path is not None:
            data = bytearray(path.read_bytes())
            change(data)
            path.write_bytes(data)
    job.stop = stop

def find_records(data, kind):
    (link,) = struct.unpack_from("<Q", data, 56)
    start = link % (1 << 24) * reader.CHUNK_SIZE
    (used,) = struct.unpack_from("<Q", data, start + 16)
    return [at for at in range(start + 32, start + 32 + used, 32) if data[at] % 64 == kind]

def lose_last(*kinds):
    def change(data):
        data[max(at for kind in kinds for at in find_records(data, kind))] = UNKNOWN
    damage(change)

def add_to(kind, offset, amount):
    def change(data):
        for at in find_records(data, kind):
            (value,) = struct.unpack_from("<I", data, at + offset)
            struct.pack_into("<I", data, at + offset, (value + amount) % 2**32)
    damage(change)

def rename(old, new):
    def change(data):
        data[:] = data.replace(old, new)
    damage(change)

def while_recording(action):
    """Calls `action` with each of the job's allocations."""
    allocate = job.Job.allocate
    def allocate_and_act(self, size):
        if whyoom._recording.is_active():
            action()
        return allocate(self, size)
    job.Job.allocate = allocate_and_act
'''


class Whole(RecordingCase):
    def test_the_command_passes_on_the_gpu_and_leaves_nothing(self):
        command = [os.environ["WHYOOM_CLI"], "doctor", "--", PYTHON]
        done = self.run_command(command, PYTHONPATH="", TMPDIR=self.folder)
        versions, lines, conclusion = done.stdout.split("\n\n")
        labels = {line.split()[0] for line in versions.splitlines()}
        wanted = {"Whyoom", "Python", "PyTorch", "CUDA", "Driver", "GPU", "libc", "Kernel"}
        self.assertLessEqual(wanted, labels)
        self.assertNotIn("not found", versions)
        found = [line.split()[:2] for line in lines.splitlines()]
        self.assertEqual(found, [["ok", name] for name in NAMES])
        self.assertEqual((conclusion, done.stderr), ("All 10 checks passed.\n", ""))
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_the_package_alone_passes_on_the_cpu_and_skips_the_rest(self):
        done = self.run_command([PYTHON, "-m", "whyoom", "doctor", "--json"], cuda=False, PATH="")
        report = json.loads(done.stdout)
        statuses = {check["name"]: check["status"] for check in report["checks"]}
        self.assertEqual(statuses, {name: "skip" if name in GPU_ONLY else "ok" for name in NAMES})
        self.assertIsNone(report["versions"]["gpu"])
        self.assertIn("Nothing was checked on a GPU", report["summary"])


class DoctorCase(RecordingCase):
    def examine(self, names, lines="", status=0, timeout=200, **variables):
        """Runs the first check and the named ones, after `lines`. Returns the results by name."""
        job = [
            BREAKING,
            textwrap.dedent(lines),
            f"checks.CHECKS[1:] = [c for c in checks.CHECKS[1:] if c.name in {names}]",
            f"sys.exit(command.run_here(True, {timeout}, '1.0'))",
        ]
        report = json.loads(self.run_lines("\n".join(job), status, **variables).stdout)
        self.assertEqual(report["ok"], status == 0)
        return {check["name"]: check for check in report["checks"]}

    def assert_fails(self, name, lines, message, **variables):
        check = self.examine([name], lines, 3, **variables)[name]
        self.assertEqual(check["status"], "fail")
        self.assertRegex(check["message"], message)

    def assert_unable(self, name, lines, message, **variables):
        check = self.examine([name], lines, 1, **variables)[name]
        self.assertEqual(check["status"], "error")
        self.assertRegex(check["message"], message)


class Broken(DoctorCase):
    def test_a_lost_allocation(self):
        self.assert_fails("recorder", "lose_last(ALLOC)", "lacks a tensor")

    def test_a_lost_free(self):
        self.assert_fails(
            "totals", "lose_last(FREE, FREE_COMPLETED)", "requested_bytes.all.current"
        )

    def test_a_lost_free_on_the_cpu(self):
        self.assert_fails("totals", "lose_last(FREE)", "final total", CUDA_VISIBLE_DEVICES="")

    def test_a_lost_release(self):
        self.assert_fails("totals", "lose_last(SEGMENT_FREE)", "reserved_bytes.all.current")

    def test_wrong_block_sizes(self):
        self.assert_fails("totals", "add_to(ALLOC, 28, 512)", "allocated_bytes")

    def test_a_wrong_frame(self):
        message = r"frame \d+ of event \d+ is .* _trail in the recording, but .*history.* _train"
        self.assert_fails("stacks", "rename(b'_train', b'_trail')", message)

    def test_a_wrong_frame_on_the_cpu(self):
        lines = "rename(b'at_depth', b'at_width')"
        self.assert_fails("stacks", lines, "frame 0 of event 0", CUDA_VISIBLE_DEVICES="")

    def test_a_wrong_dtype(self):
        message = r"\[3, 5, 7\] bfloat61 in the recording, but PyTorch says .* bfloat16"
        self.assert_fails("shapes", "rename(b'bfloat16', b'bfloat61')", message)

    def test_a_wrong_holder(self):
        self.assert_fails("holders", """rename(b"['graph']", b"['giraf']")""", "graph holds is 0.0")

    def test_a_sample_that_counts_the_allocator(self):
        self.assert_fails("sampling", "add_to(SAMPLE, 8, 64 * MIB)", "the memory outside PyTorch")

    def test_a_wrong_capacity(self):
        self.assert_fails("sampling", "add_to(SAMPLE, 16, 1)", "capacity")

    def test_a_sampler_that_is_not_relaxed(self):
        lines = """
            ctypes.CDLL("libcuda.so.1").standin_ignore_driver_capture_mode()
            # The refused call leaves no sample, so this waits for its effect instead.
            def wait_until_spoiled(_job):
                driver, status = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
                stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
                while status.value != 2:
                    driver.cudaStreamIsCapturing(stream, ctypes.byref(status))
                    time.sleep(0.01)
            job.Job.wait_for_samples = wait_until_spoiled
        """
        self.assert_fails("graph_capture", lines, "sampling spoils a graph capture")

    def test_a_sampler_that_waits_for_the_capture_to_end(self):
        lines = """
            job.SAMPLE_PATIENCE_S = 0.3
            samples, is_capturing = reader.Recording.samples, torch.cuda.is_current_stream_capturing
            reader.Recording.samples = lambda *where: [] if is_capturing() else samples(*where)
        """
        self.assert_fails("graph_capture", lines, "was not sampled")

    def test_a_lost_oom(self):
        self.assert_fails("oom", "lose_last(OOM)", "history says oom")

    def test_an_oom_of_the_wrong_size(self):
        self.assert_fails("oom", "add_to(OOM, 16, 1)", "the size of event")

    def test_slow_recording(self):
        lines = """
            cost.N_ROUNDS = 3
            while_recording(lambda: time.sleep(0.001))
        """
        self.assert_fails("cost", lines, "The limit is")

    def test_recording_that_is_fast_because_it_loses_events(self):
        self.assert_fails("cost", "lose_last(ALLOC)", "number of allocations is 9999")

    def test_a_crash_is_placed_and_the_other_checks_run(self):
        spool = self.folder / "spool"
        spool.mkdir()
        lines = "torch.cuda.reset_peak_memory_stats = lambda: while_recording(os.abort)"
        checks = self.examine(["totals", "stacks"], lines, 3, WHYOOM_SPOOL=spool)
        self.assertIn("died of signal 6", checks["totals"]["message"])
        self.assertIn("in _use_gpu_allocator", "\n".join(checks["totals"]["details"]))
        self.assertEqual(checks["stacks"]["status"], "ok")
        self.assertEqual(list(spool.iterdir()), [])


class Surroundings(DoctorCase):
    def test_expandable_segments_pass_and_never_fill_the_card(self):
        lines = """
            def tell_peak(_job):
                return str(ctypes.CDLL("libcuda.so.1").standin_peak_mib(0))
            checks.CHECKS.append(job.Check("peak", tell_peak))
            torch.cuda.memory._set_allocator_settings("expandable_segments:True")
        """
        checks = self.examine([*NAMES[1:-1], "peak"], lines)
        self.assertLess(int(checks["peak"]["message"]), 300 + 256)

    def test_a_spooled_recording_passes(self):
        self.examine(["sampling", "graph_capture"], WHYOOM_SPOOL=self.folder)

    def test_pauses_do_not_fail_the_cost(self):
        lines = """
            import itertools
            counter = itertools.count()
            while_recording(lambda: next(counter) % 1000 or time.sleep(0.1))
        """
        self.examine(["cost"], lines)

    def test_a_restless_neighbour_is_no_mismatch(self):
        lines = """
            import itertools
            measure, taken = torch.cuda.mem_get_info, itertools.count(10 * MIB, 10 * MIB)
            torch.cuda.mem_get_info = lambda *_: (measure()[0] - next(taken), measure()[1])
        """
        self.assert_unable("sampling", lines, "other processes keep changing")

    def test_a_full_card_is_not_whyooms_fault(self):
        self.assert_unable("pytorch", "", "without Whyoom.*out of memory", STANDIN_CAPACITY_MIB=301)

    def test_a_card_that_fills_up_is_no_mismatch(self):
        self.assert_unable("sampling", "", "no room for the check", STANDIN_CAPACITY_MIB=360)

    def test_a_fallback_is_named_and_is_no_pass(self):
        lines = """
            import sysconfig
            sysconfig.get_config_vars()["Py_GIL_DISABLED"] = 1
        """
        checks = self.examine(["recorder", "totals"], lines, 1)
        self.assertRegex(checks["recorder"]["message"], "GIL.*own history.*this fallback works")
        self.assertEqual([check["status"] for check in checks.values()], ["ok", "error", "skip"])

    def test_an_allocator_that_cannot_be_recorded(self):
        variable = "PYTORCH_NO_CUDA_MEMORY_CACHING"
        self.assert_unable("recorder", "", variable, **{variable: 1})


if __name__ == "__main__":
    tap.main()

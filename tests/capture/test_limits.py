"""The job runs on and its recording opens, whatever runs out."""

import os
import resource
import struct
import subprocess

from command import whyoom
from harness import JOB, MIB, CaptureTest
from recording import CHUNK_SIZE, Recording
from tap import main

PRIVATE_MOUNTS = ["unshare", "--map-root-user", "--mount"]
STEPS = 5000


class Limits(CaptureTest):
    def job(self, folder, habit="leak", steps=STEPS, max_size=0):
        return [JOB, habit, folder, str(steps), str(max_size), "0"]

    def run_on_disk(self, options, job):
        """Runs the job with a file system of its own at disk/, and copies that to kept/."""
        (self.folder / "disk").mkdir()
        mount = f"mount -t tmpfs -o {options} tmpfs disk"
        probe = [*PRIVATE_MOUNTS, "sh", "-c", mount]
        if subprocess.run(probe, cwd=self.folder, capture_output=True).returncode != 0:
            self.skipTest("mounting in a private namespace is forbidden here")
        script = f'{mount} && "$@" && cp -r disk kept'
        return self.run_command([*PRIVATE_MOUNTS, "sh", "-c", script, "sh", *job])

    def assert_nothing_lost(self, done, folder, most_bytes):
        (path,) = (self.folder / folder).iterdir()
        self.assertEqual(done.stderr, "")
        self.assertLessEqual(path.stat().st_size, most_bytes)
        self.assertEqual(self.warnings(path), ["history_thinned"])
        (leak,) = self.ask("explain", path)["leaks"]
        self.assertEqual(leak["leaked_bytes"], STEPS // 50 * 5000)

    def test_half_of_a_small_disk_is_left_to_the_job(self):
        self.assert_nothing_lost(self.run_on_disk("size=2m", self.job("disk")), "kept", MIB)

    def test_disk_is_full_from_the_start(self):
        done = self.run_on_disk("size=128k", self.job("disk"))
        self.assertEqual(done.stderr, "not recorded: No space left on device\n")
        self.assertEqual(list((self.folder / "kept").iterdir()), [])

    def test_read_only_disk(self):
        done = self.run_on_disk("ro", self.job("disk/runs"))
        self.assertEqual(done.stderr, "not recorded: Read-only file system\n")

    def test_unwritable_folder(self):
        (self.folder / "locked").mkdir(0o500)
        unprivileged = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
        if subprocess.run([*unprivileged, "true"], capture_output=True).returncode != 0:
            self.skipTest("root cannot give up its right to write anywhere here")
        done = self.run_command([*unprivileged, *self.job("locked")])
        self.assertEqual(done.stderr, "not recorded: Permission denied\n")

    def run_with_file_size_limit(self, size):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

        return self.run_command(self.job("out"), preexec_fn=limit)

    def test_file_size_limit(self):
        self.assert_nothing_lost(self.run_with_file_size_limit(900_000), "out", 900_000)

    def test_file_size_limit_too_low_to_start(self):
        done = self.run_with_file_size_limit(100_000)
        self.assertEqual(done.stderr, "not recorded: File too large\n")
        self.assertEqual(list((self.folder / "out").iterdir()), [])

    def test_survivors_fill_the_recording(self):
        done = self.run_command(self.job("out", "never-free", 20000, MIB))
        (path,) = (self.folder / "out").iterdir()
        self.assertEqual(done.stderr.count("too many for its size limit of 1024 KiB"), 1)
        self.assertLessEqual(path.stat().st_size, MIB)
        self.assertEqual(self.warnings(path), ["events_lost", "history_thinned"])
        self.assertEqual([leak["line"] for leak in self.ask("explain", path)["leaks"]], [30])

        full = Recording(path)
        n_in_file = full.n_folded + sum(record.type <= 10 for record in full.events)
        self.assertEqual(n_in_file + full.n_lost, full.n_events)

    def test_memory_is_bounded(self):
        def peak_memory(steps):
            job = self.job("out", "varying", steps, 64 * MIB)
            # The sanitizer would hold on to freed memory.
            options = self.environment.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=0"
            return int(self.run_command(job, ASAN_OPTIONS=options).stdout)

        # The longer run writes 300 MB, and so goes round the file four times.
        self.assertLess(peak_memory(200_000) - peak_memory(100), 40 * MIB)


class DamagedFiles(CaptureTest):
    def setUp(self):
        super().setUp()
        self.path = self.record("leak", 500, 64 * MIB)
        self.data = self.path.read_bytes()

    def test_cut_anywhere_after_the_header(self):
        counts = []
        for size in (CHUNK_SIZE // 2, CHUNK_SIZE + 50, 3 * CHUNK_SIZE + 1001, 7 * CHUNK_SIZE):
            self.path.write_bytes(self.data[:size])
            self.assertIn("truncated", self.warnings(self.path))
            devices = self.ask("summary", self.path)["devices"]
            counts.append(sum(device["events"] for device in devices))
        self.assertEqual(counts[:2], [0, 0])
        self.assertTrue(0 < counts[2] < counts[3], counts)

    def assert_refused(self, data, message):
        self.path.write_bytes(data)
        done = whyoom("summary", self.path)
        self.assertEqual(done.returncode, 1)
        self.assertIn(message, done.stderr)

    def test_cut_in_the_header(self):
        self.assert_refused(self.data[:100], "ends within its header")

    def test_newer_version(self):
        newer = self.data[:8] + struct.pack("<I", 3) + self.data[12:]
        self.assert_refused(newer, "format version 3, and this Whyoom reads up to version 2")


if __name__ == "__main__":
    main()

"""`whyoom jobs`: what it lists, what it does not trust, and what it cleans up."""

import json
import os
import shutil
import sys

from harness import IDLE, NOBODY, RECORDING, UNPREPARED, JobCase
from tap import main


class Listing(JobCase):
    def test_a_recording_job(self):
        job = self.start(RECORDING, "--lr", "3", RANK="5")
        device = {"kind": "gpu", "device": 1, "requested_bytes": 3000, "reserved_bytes": 2 << 20}
        expected = {
            "pid": job.pid,
            "recording": str(self.folder / f"rank5-pid{job.pid}.whyoom"),
            "command": f"{sys.executable} {self.folder}/job.py --lr 3",
            "rank": 5,
            "devices": [device],
        }
        self.assertEqual(self.listed(job.pid), expected)

    def test_an_unprepared_job_has_no_recording(self):
        entry = self.listed(self.start(UNPREPARED, RANK="2").pid)
        self.assertEqual((entry["recording"], entry["rank"], entry["devices"]), (None, 2, []))

    def test_python_without_pytorch_and_data_workers_are_left_out(self):
        self.assertIsNone(self.listed(self.start(IDLE).pid))
        rename = "\n    open('/proc/self/comm', 'w').write('pt_data_worker')"
        self.assertIsNone(self.listed(self.start(rename + UNPREPARED).pid))

    def test_json_has_a_schema(self):
        self.assertEqual(list(json.loads(self.whyoom("jobs", "--json").stdout)), ["schema", "jobs"])

    def test_the_table_keeps_a_command_as_text(self):
        job = self.start(RECORDING, "\x1b[2J")
        lines = self.whyoom("jobs").stdout.splitlines()
        (line,) = [line for line in lines if line.split()[0] == str(job.pid)]
        self.assertIn("GPU 1: 2.93 KiB", line)
        self.assertIn("[2J", line)
        self.assertNotIn("\x1b", line)

    def test_a_number_is_not_taken_for_a_host(self):
        done = self.whyoom("jobs", "12")
        self.assertEqual(done.returncode, 2)
        self.assertIn("12 is not a host name", done.stderr)

    def test_a_job_without_a_runtime_folder_is_found(self):
        job = self.start(RECORDING, XDG_RUNTIME_DIR="")
        self.assertIsNotNone(self.listed(job.pid)["recording"])
        self.end(job)
        self.assertIsNone(self.listed(job.pid))

    def test_a_pytorch_job_with_another_runtime_folder_is_found(self):
        job = self.start("\n    import torch" + RECORDING)
        self.assertIsNotNone(self.listed(job.pid, XDG_RUNTIME_DIR="/nowhere")["recording"])


class StaleLinks(JobCase):
    def test_the_link_of_a_killed_job_is_removed_and_its_recording_kept(self):
        job = self.start(RECORDING)
        self.end(job)
        self.assertEqual(len(list(self.links.iterdir())), 1)
        self.assertIsNone(self.listed(job.pid))
        self.assertEqual(list(self.links.iterdir()), [])
        self.assertEqual(len(list(self.folder.glob("*.whyoom"))), 1)

    def test_a_pid_that_is_in_use_again_is_no_sign_of_life(self):
        self.end(self.start(RECORDING))
        other = self.start(IDLE)
        next(self.links.iterdir()).rename(self.links / f"{other.pid}-1")
        self.assertIsNone(self.listed(other.pid))
        self.assertEqual(list(self.links.iterdir()), [])

    def test_a_link_to_nothing_stays_while_its_process_lives(self):
        job = self.start(RECORDING)
        next(self.folder.glob("*.whyoom")).unlink()
        self.assertIsNone(self.listed(job.pid))
        self.assertEqual(len(list(self.links.iterdir())), 1)
        self.end(job)
        self.assertIsNone(self.listed(job.pid))
        self.assertEqual(list(self.links.iterdir()), [])


class Trust(JobCase):
    def setUp(self):
        super().setUp()
        self.job = self.start(RECORDING)
        self.link = next(self.links.iterdir())
        self.recording = self.link.resolve()
        self.assertIsNotNone(self.listed(self.job.pid))

    def test_what_others_can_write(self):
        for path in (self.links, self.recording):
            for bit in (0o020, 0o002):
                mode = path.stat().st_mode
                path.chmod(mode | bit)
                self.assertIsNone(self.listed(self.job.pid), path)
                path.chmod(mode)

    def test_what_another_user_owns(self):
        self.require_root()
        for path in (self.links, self.link, self.recording):
            os.lchown(path, NOBODY, -1)
            self.assertIsNone(self.listed(self.job.pid), path)
            os.lchown(path, 0, -1)

    def test_a_folder_that_is_a_link(self):
        shutil.move(self.links, self.folder / "elsewhere")
        self.links.symlink_to(self.folder / "elsewhere")
        self.assertIsNone(self.listed(self.job.pid))

    def test_a_link_under_another_pid(self):
        other = self.start(IDLE)
        self.link.rename(self.links / f"{other.pid}-1")
        self.assertIsNone(self.listed(other.pid))
        self.assertIsNone(self.listed(self.job.pid))

    def test_other_things_in_the_folder_are_left_alone(self):
        os.mkfifo(self.folder / "pipe")
        (self.links / f"{self.job.pid}-2").symlink_to(self.folder / "pipe")
        (self.links / f"{self.job.pid}-3").symlink_to(self.folder / "job.py")
        (self.links / f"{self.job.pid}-4").write_text("not a link")
        (self.links / "notes").symlink_to("/nowhere")
        self.assertEqual(self.listed(self.job.pid)["recording"], str(self.recording))
        self.assertEqual(len(list(self.links.iterdir())), 5)


if __name__ == "__main__":
    main()

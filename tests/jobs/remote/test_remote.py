"""HOST:PATH and HOST:PID on the command line, through a real ssh and sshd."""

import json
import os
import pickle
import random
import re
import shlex
import shutil
from pathlib import Path

from attaching import require_tracing, wait_until
from command import FIXTURES
from harness import RECORDING, UNPREPARED, JobCase
from sshd import SSHD, Sshd
from tap import main

CLI = os.environ["WHYOOM_CLI"]
GUIDE = Path(os.environ["WHYOOM_SOURCE"], "docs", "guide", "notebooks-and-clusters.md")
EVENT_SIZE = 32
STEP_EVENTS = 1000


class RemoteCase(JobCase):
    def setUp(self):
        if SSHD is None:
            self.skipTest("sshd is not installed")
        super().setUp()
        self.sshd = Sshd(self.folder / "ssh", self.environment)
        self.addCleanup(self.sshd.close)
        self.home = self.sshd.home
        self.copies = self.folder / "cache" / "whyoom" / "remote"
        self.environment["PATH"] = f"{self.sshd.bin}:{os.environ['PATH']}"
        self.environment["XDG_CACHE_HOME"] = str(self.folder / "cache")

    def succeed(self, *arguments):
        done = self.whyoom(*arguments)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def fail_with(self, message, *arguments, status=1, **variables):
        done = self.whyoom(*arguments, **variables)
        self.assertEqual((done.returncode, done.stdout), (status, ""), done.stderr)
        self.assertIn(message, done.stderr)
        return done.stderr

    def assert_same_as_local(self, command, path):
        remote = self.succeed(command, "--json", f"cluster:{path}")
        local = self.succeed(command, "--json", path)
        self.assertEqual(remote.replace("cluster:/", "/"), local)
        return json.loads(remote)

    def start_training(self, max_size=0, **variables):
        job = self.start_command(
            [os.environ["WHYOOM_TEST_JOB"], self.home, str(max_size)], **variables
        )
        return job, self.home / f"rank{variables.get('RANK', 0)}-pid{job.pid}.whyoom"

    def tell(self, job, *commands):
        for command in commands:
            self.assertEqual(self.ask(job, command), "ok")

    def start_watching(self, address):
        return self.start_command([CLI, "watch", "-n", "0.1", address])

    def read_until(self, watcher, text):
        while text not in (line := watcher.stdout.readline()):
            if not line:
                self.fail(f"it ended before {text!r}: {watcher.stderr.read()}")


class Files(RemoteCase):
    def test_each_kind_of_file_gives_the_answer_that_it_gives_there(self):
        cut = self.home / "cut.whyoom"
        cut.write_bytes((FIXTURES / "version2.whyoom").read_bytes()[:-5000])
        for path in (FIXTURES / "oom_leak.pickle", FIXTURES / "version1.whyoom", cut):
            with self.subTest(path.name):
                self.assert_same_as_local("explain", path)
        self.assertEqual(list(self.copies.iterdir()), [])

    def test_a_name_reaches_no_shell(self):
        for name in ('$(touch hit) `touch hit`; it\'s "*"\n.pickle', "-o x", os.fsdecode(b"\xff")):
            with self.subTest(name):
                shutil.copy(FIXTURES / "streams.pickle", self.home / name)
                self.assertIn("GPU 0", self.succeed("summary", f"cluster:{name}"))
        self.assertIn("GPU 0", self.succeed("summary", "cluster:~/-o x"))
        self.assertEqual(list(self.folder.rglob("hit")), [])

    def test_a_host_is_never_an_option(self):
        for host in ("-oProxyCommand=touch hit", "me@-oProxyCommand=x", "a;touch hit", "$(x)"):
            with self.subTest(host):
                self.fail_with("No such file", "summary", "--", f"{host}:x")
                self.fail_with("not a host name", "jobs", "--", host, status=2)
        self.assertEqual(self.sshd.n_connections, 0)

    def test_a_local_file_with_a_colon_stays_local(self):
        shutil.copy(FIXTURES / "streams.pickle", self.folder / "cluster:12.pickle")
        self.succeed("summary", "cluster:12.pickle")
        self.assertEqual(self.sshd.n_connections, 0)

    def test_two_files_share_a_login(self):
        first, second = (f"cluster:{FIXTURES / name}.pickle" for name in ("streams", "oom_leak"))
        self.succeed("diff", first, second)
        self.assertEqual(self.sshd.n_connections, 1)

    def test_export(self):
        self.succeed("export", f"cluster:{FIXTURES / 'oom_leak.pickle'}", "-o", "report.html")
        self.assertIn("oom_leak.pickle", (self.folder / "report.html").read_text())

    def test_a_folder_leaves_its_checkpoints_behind_but_not_its_broken_ranks(self):
        run = self.home / "run"
        (run / "step_3").mkdir(parents=True)
        shutil.copy(FIXTURES / "oom_leak.pickle", run / "step_3" / "rank0.pickle")
        shutil.copy(FIXTURES / "streams.pickle", run / "step_3" / "rank1.pickle")
        (run / "step_3" / "rank2.pickle").write_text("broken")
        noise = random.Random(1).randbytes(8 << 20)
        (run / "model.safetensors").write_bytes(noise)
        (run / "data.pkl").write_bytes(pickle.dumps(noise))

        ranks = json.loads(self.succeed("summary", "--json", "cluster:run"))["ranks"]
        self.assertLess(self.sshd.n_bytes_sent, 1 << 20)
        errors = {rank["path"]: rank["error"] is not None for rank in ranks}
        names = ["step_3/rank0.pickle", "step_3/rank1.pickle", "step_3/rank2.pickle", "data.pkl"]
        paths = [f"cluster:{run}/{name}" for name in names]
        self.assertEqual(errors, dict(zip(paths, [False, False, True, True], strict=True)))
        self.assertEqual(self.whyoom("explain", "--fail-on=oom", "cluster:run").returncode, 3)

    def test_a_folder_may_have_a_number_for_its_name(self):
        (self.home / "987654321").mkdir()
        shutil.copy(FIXTURES / "oom_leak.pickle", self.home / "987654321" / "rank0.pickle")
        self.assertIn("Rank 0 ran out", self.succeed("summary", "cluster:987654321"))

    def test_a_download_goes_on_where_it_was_cut(self):
        snapshot = pickle.loads((FIXTURES / "streams.pickle").read_bytes())
        snapshot["noise"] = [random.Random(i).randbytes(1 << 20) for i in range(64)]
        (self.home / "large.pickle").write_bytes(pickle.dumps(snapshot))
        self.sshd.cut_after_bytes = 40 << 20
        self.assertIn("GPU 0", self.succeed("summary", "cluster:large.pickle"))
        self.assertEqual(self.sshd.n_connections, 2)
        self.assertLess(self.sshd.n_bytes_sent, 70 << 20)

    def test_what_arrives_is_checked(self):
        (self.home / "notes.txt").write_text("no snapshot")
        local = self.whyoom("summary", self.home / "notes.txt").stderr.split(": ", 2)[2]
        self.fail_with(f"cluster:notes.txt: {local}", "summary", "cluster:notes.txt")
        self.fail_with("cluster:gone: No such file", "explain", "cluster:gone")
        self.fail_with("not a file or a folder", "explain", "cluster:/dev/zero")

    def test_the_copies_of_a_killed_whyoom_are_removed_by_the_next(self):
        job, _ = self.start_training()
        watcher = self.start_watching(f"cluster:{job.pid}")
        self.succeed("summary", f"cluster:{job.pid}")
        self.assertEqual(len(list(self.copies.iterdir())), 1)
        self.end(watcher)
        self.succeed("summary", f"cluster:{job.pid}")
        self.assertEqual(list(self.copies.iterdir()), [])


class Jobs(RemoteCase):
    def test_a_running_and_then_killed_job_is_called_that(self):
        job, path = self.start_training(max_size=1 << 20)
        self.tell(job, "leak 1048576", "steps 100", "oom")
        summary = self.assert_same_as_local("summary", path)
        self.assertIn("still_recording", json.dumps(summary))
        self.end(job)
        self.assertIn("killed", json.dumps(self.assert_same_as_local("explain", path)))

    def test_only_new_events_travel_even_after_a_drop(self):
        job, path = self.start_training()
        self.tell(job, "steps 1000")
        watcher = self.start_watching(f"cluster:{path.name}")
        self.read_until(watcher, "1,000 steps")
        first_bytes = self.sshd.n_bytes_sent
        self.assertLess(first_bytes, 1000 * STEP_EVENTS * EVENT_SIZE / 3)

        self.sshd.drop()
        self.read_until(watcher, "Reconnecting…")
        self.tell(job, "steps 10")
        self.sshd.restore()
        self.read_until(watcher, "1,010 steps")
        job.stdin.close()
        self.read_until(watcher, "The recording has ended · 1,010 steps")
        self.assertLess(self.sshd.n_bytes_sent - first_bytes, first_bytes / 4)
        self.assertEqual((watcher.wait(), job.wait()), (0, 0))

    def test_a_login_that_is_refused_later_is_not_tried_again_nor_called_a_kill(self):
        job, _ = self.start_training()
        watcher = self.start_watching(f"cluster:{job.pid}")
        self.sshd.refuse()
        output, complaint = watcher.communicate()
        self.assertEqual(watcher.returncode, 1)
        self.assertIn("the login was refused", complaint)
        self.assertNotIn("killed", output)
        self.assertEqual(self.sshd.n_connections, 2)

    def test_a_job_in_a_network_folder_is_followed_in_its_local_file(self):
        (self.folder / "spool").mkdir()
        job, path = self.start_training(WHYOOM_SPOOL=str(self.folder / "spool"))
        wait_until(path.exists)
        watcher = self.start_watching(f"cluster:{path}")
        self.tell(job, "steps 7")
        self.read_until(watcher, "Live · 7 steps")

        self.sshd.drop()
        self.tell(job, "steps 2")
        job.stdin.close()
        self.assertEqual(job.wait(), 0)
        self.sshd.restore()
        self.read_until(watcher, "The recording has ended · 9 steps")

    def test_several_processes_arrive_as_ranks(self):
        jobs = [self.start_training(RANK=rank)[0] for rank in "01"]
        address = f"cluster:{jobs[0].pid},{jobs[1].pid}"
        ranks = json.loads(self.succeed("summary", "--json", address))["ranks"]
        self.assertEqual(sorted(rank["rank"] for rank in ranks), [0, 1])

    def test_jobs_are_listed(self):
        job = self.start(RECORDING)
        listed = json.loads(self.succeed("jobs", "--json", "cluster"))["jobs"]
        self.assertIn(self.listed(job.pid), listed)

    def test_attach_and_detach(self):
        require_tracing(self)
        job = self.start(UNPREPARED)
        self.fail_with("whyoom attach HOST:PID", "watch", f"cluster:{job.pid}")
        done = self.whyoom("attach", "--no-window", "--timeout=120", f"cluster:{job.pid}")
        path = self.folder / f"rank0-pid{job.pid}.whyoom"
        self.assertEqual((done.returncode, done.stdout), (0, f"cluster:{path}\n"), done.stderr)
        self.assertEqual(self.listed(job.pid)["recording"], str(path))

        self.succeed("detach", "--timeout=120", f"cluster:{job.pid}")
        self.assertIsNone(self.listed(job.pid)["recording"])
        self.assert_runs_on(job)
        self.fail_with("no job of yours records", "detach", f"cluster:{job.pid}")
        self.fail_with("one machine at a time", "attach", "cluster:1", "2", status=2)

    def test_the_guides_commands(self):
        require_tracing(self)
        job = self.start(UNPREPARED)
        (self.home / "runs" / "oom").mkdir(parents=True)
        shutil.copy(FIXTURES / "oom_leak.pickle", self.home / "runs" / "oom")
        [block] = re.findall(r"```sh\n(.*?)```", GUIDE.read_text(), re.DOTALL)
        printed = ""
        for line in block.replace("4242", str(job.pid)).splitlines():
            done = self.whyoom(*shlex.split(line, comments=True)[1:])
            self.assertEqual(done.returncode, 0, f"{line}\n{done.stderr}")
            printed += done.stdout
        self.assertIn("Out of memory", printed)
        self.assertIn(f"node7:{self.folder}/rank0-pid{job.pid}.whyoom", printed)
        self.assert_runs_on(job)


class Troubles(RemoteCase):
    def replace_command(self, script):
        self.sshd.command.unlink()
        self.sshd.command.write_text(f"#!/bin/sh\n{script}\n")
        self.sshd.command.chmod(0o755)

    def test_a_missing_command(self):
        self.sshd.command.unlink()
        if shutil.which("whyoom", path="/usr/bin:/bin"):
            self.skipTest("Whyoom is installed on this machine")
        self.fail_with("ln -s $(which whyoom) ~/.local/bin", "summary", "cluster:x")

    def test_the_first_release(self):
        self.replace_command("echo 'whyoom: serve is neither a command nor a file' >&2; exit 2")
        self.fail_with("too old for remote jobs; install version", "summary", "cluster:x")

    def test_another_protocol(self):
        self.replace_command("echo 'whyoom-serve 999 7.0.0'; cat")
        message = self.fail_with("has Whyoom 7.0.0, which is too new", "jobs", "cluster")
        self.assertIn("upgrade Whyoom here", message)

    def test_a_refused_login(self):
        self.sshd.refuse()
        message = self.fail_with("Permission denied", "attach", "cluster:1")
        self.assertIn("Check that “ssh cluster” works", message)

    def test_a_host_that_does_not_answer(self):
        self.sshd.drop()
        self.fail_with("cannot connect", "summary", "cluster:x")

    def test_no_ssh(self):
        self.fail_with("install the OpenSSH client", "summary", "cluster:x", PATH="/nonexistent")

    def test_what_a_login_prints_is_skipped(self):
        self.replace_command(f"printf 'Welcome\\nquota: 3%%'; exec '{CLI}' \"$@\"")
        self.succeed("summary", f"cluster:{FIXTURES / 'streams.pickle'}")

    def test_damage_and_escapes_from_the_host(self):
        self.replace_command("printf 'whyoom-serve 1 x\\n\\4\\0\\0\\0junk'; cat >/dev/null")
        self.fail_with("damaged", "summary", "cluster:x")
        self.replace_command("printf '\\033[2Jgone\\n' >&2; exit 9")
        self.assertNotIn("\x1b", self.fail_with("gone", "summary", "cluster:x"))

    def test_it_offers_no_shared_login_that_would_end_with_it(self):
        with (self.sshd.folder / "ssh_config").open("a") as config:
            config.write(f"ControlMaster auto\nControlPath {self.folder}/shared\n")
        job, _ = self.start_training()
        self.start_watching(f"cluster:{job.pid}")
        self.assertFalse((self.folder / "shared").exists())

    def test_nothing_listens_even_if_the_configuration_forwards_a_port(self):
        with (self.sshd.folder / "ssh_config").open("a") as config:
            config.write(f"LocalForward {self.folder}/forward 127.0.0.1:9\nRequestTTY force\n")
        job, _ = self.start_training()
        self.start_watching(f"cluster:{job.pid}")
        self.assertFalse((self.folder / "forward").exists())


if __name__ == "__main__":
    main()

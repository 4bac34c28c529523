"""Runs commands in a Debian root. The caller provides namespaces, which take the mounts along."""

import os
import shutil
import subprocess
from pathlib import Path

TIMEOUT = 900
HOME = "/home/user"
# Nothing of this machine's settings, locale or desktop.
ENVIRONMENT = {
    "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
    "HOME": HOME,
    "LC_ALL": "C.UTF-8",
    "G_DEBUG": "fatal-warnings",
    "GTK_A11Y": "none",
    "DISPLAY": os.environ["DISPLAY"],
}
APT_GET = ["eatmydata", "apt-get", "-qq", "--no-install-recommends", "-oAcquire::Languages=none"]


class Root:
    def __init__(self, folder):
        self.folder = Path(folder)

    def path(self, inside):
        return self.folder / inside.lstrip("/")

    def prepare(self):
        subprocess.run(["mount", "--types", "proc", "proc", self.path("/proc")], check=True)
        # A container may forbid making devices, and a mount may forbid using them.
        for device in ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"):
            self.path(device).touch()
            subprocess.run(["mount", "--bind", device, self.path(device)], check=True)
        self.path("/dev/fd").symlink_to("/proc/self/fd")
        for name in ("/etc/resolv.conf", "/etc/hosts"):
            shutil.copy(name, self.path(name))
        # Tells packages to start no service.
        policy = self.path("/usr/sbin/policy-rc.d")
        policy.write_text("#!/bin/sh\nexit 101\n")
        policy.chmod(0o755)
        self.output("useradd", "--create-home", "user", user="root")
        self.copy_in(os.environ["XAUTHORITY"], f"{HOME}/.Xauthority")
        self.apt_get("update")

    def copy_in(self, file, inside):
        shutil.copy(file, self.path(inside))
        self.path(inside).chmod(0o644)
        return inside

    def start(self, *command, user="user", **variables):
        return subprocess.Popen(
            ["chroot", f"--userspec={user}", self.folder, "env", "--chdir=/tmp", *command],
            env=ENVIRONMENT | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            start_new_session=True,
        )

    def output(self, *command, **options):
        return finish(self.start(*command, **options))

    def apt_get(self, *args):
        proxies = {name: value for name, value in os.environ.items() if name.endswith("_proxy")}
        self.output(*APT_GET, *args, user="root", DEBIAN_FRONTEND="noninteractive", **proxies)


def finish(process):
    """The standard output of a process that must succeed."""
    stdout, stderr = process.communicate(timeout=TIMEOUT)
    if process.returncode != 0:
        raise AssertionError(f"{process.args} exited {process.returncode}:\n{stdout}{stderr}")
    return stdout

"""Installs the build into a temporary folder, and runs it as if the checkout were gone."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from command import SOURCE
from harness import BUILD, run_tool

# What `meson install` runs itself, but leaves to the package manager when staging.
CACHE_TOOLS = {
    "glib-compile-schemas": "share/glib-2.0/schemas",
    "update-desktop-database": "share/applications",
    "update-mime-database": "share/mime",
}
INHERITED_VARIABLES = ["DISPLAY", "XAUTHORITY", "ASAN_OPTIONS", "UBSAN_OPTIONS", "G_SLICE", "PATH"]
# Covers its first two arguments with empty file systems, then runs the others.
HIDING_SCRIPT = 'mount -t tmpfs none "$1" && mount -t tmpfs none "$2" && shift 2 && exec "$@"'
HIDE_CHECKOUT = [
    *("unshare", "--map-root-user", "--mount"),
    *("sh", "-c", HIDING_SCRIPT, "sh", BUILD, SOURCE),
]


def why_checkout_cannot_be_hidden():
    """None if it can be. Containers often forbid namespaces."""
    if shutil.which("unshare") is None:
        return "unshare is not installed"
    done = subprocess.run([*HIDE_CHECKOUT, "true"], cwd="/", capture_output=True, encoding="utf-8")
    return None if done.returncode == 0 else " ".join(done.stderr.split()) or "unshare failed"


def mirror_build(folder):
    """A stand-in for the build folder, so that the log which `ninja uninstall` reads is kept."""
    (folder / "meson-logs").mkdir(parents=True)
    # Meson reaches its logs through meson-private/.., so that folder cannot be a link.
    shutil.copytree(BUILD / "meson-private", folder / "meson-private")
    for entry in BUILD.iterdir():
        if not (folder / entry.name).exists():
            (folder / entry.name).symlink_to(entry)
    return folder


class Installation:
    def __init__(self, folder):
        # Moved from where it was installed, and to a path with a space in it.
        self.prefix = folder / "moved prefix"
        self.home = folder / "home"
        self.home.mkdir()
        self.log = self.install(folder)
        self.env = self.environment(folder)
        self.not_hidden_because = why_checkout_cannot_be_hidden()

    def install(self, folder):
        stage = folder / "stage"
        build = mirror_build(folder / "build")
        log = run_tool("meson", "install", "-C", build, "--no-rebuild", "--destdir", stage).stdout
        shutil.rmtree(build)
        (stage / Path(os.environ["WHYOOM_PREFIX"]).relative_to("/")).rename(self.prefix)
        for tool, subfolder in CACHE_TOOLS.items():
            run_tool(tool, self.prefix / subfolder)
        return log

    def environment(self, folder):
        env = {name: os.environ[name] for name in INHERITED_VARIABLES if name in os.environ}
        suppressions = shutil.copy(SOURCE / ".ci" / "lsan.supp", folder)
        return env | {
            "PATH": f"{self.prefix / 'bin'}:{env['PATH']}",
            "HOME": str(self.home),
            "LC_ALL": "C.UTF-8",
            "LSAN_OPTIONS": f"suppressions='{suppressions}':print_suppressions=0",
            "G_DEBUG": "fatal-warnings",
            "GDK_BACKEND": "x11",
            "GDK_DEBUG": "gl-disable",
            "GSK_RENDERER": "cairo",
            "GTK_A11Y": "none",
            # Nothing of the desktop that the tests may be run from.
            "DBUS_SESSION_BUS_ADDRESS": "disabled:",
            "GIO_USE_VFS": "local",
            "GSETTINGS_BACKEND": "memory",
        }

    def start(self, command, folder, variables):
        wrapper = [] if self.not_hidden_because else HIDE_CHECKOUT
        return subprocess.Popen(
            [*wrapper, *command],
            cwd=folder,
            env=self.env | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            start_new_session=True,
        )


def strace_into(log):
    """A command prefix that logs every path which the program opens or looks for."""
    # LeakSanitizer cannot run in a process that is being traced.
    no_leak_check = "--env=LSAN_OPTIONS=detect_leaks=0"
    return ["strace", "--follow-forks", "--trace=%file", no_leak_check, f"--output={log}"]


def traced_paths(log):
    return {Path(os.path.normpath(path)) for path in re.findall(r'"(/[^"]*)"', log.read_text())}

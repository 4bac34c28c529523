"""Installs the packages of dist/ into the bare Debian root that is named, uses and removes them.

The X server and xdotool stay outside the root, so that they bring no library into it.
"""

import os
import re
import subprocess
import sys
import time
import unittest
from pathlib import Path

from root import Root, finish

SOURCE = Path(__file__).resolve().parents[2]
APP_ID = "io.github.whyoom.Whyoom"
SAMPLE = "/usr/share/whyoom/sample.pickle"
LIBRARY_PACKAGES = ["libwhyoom-capture0", "libwhyoom-capture-dev"]
# What a desktop has besides, and Whyoom fits into.
DESKTOP_PACKAGES = ["bash-completion", "desktop-file-utils", "libglib2.0-bin", "man-db", "python3"]
# Files of other packages that list what Whyoom has registered.
CACHES = [
    "/usr/share/applications/mimeinfo.cache",
    "/usr/share/glib-2.0/schemas/gschemas.compiled",
    "/usr/share/icons/hicolor/icon-theme.cache",
    "/usr/share/mime/mime.cache",
]
WINDOW_TIMEOUT = 300
ALLOCATOR = """
#include <whyoom.h>

int main(void)
{
  static char buffer[4096];

  if (whyoom_start("recordings", 0) != 0)
    return 1;
  whyoom_record_alloc(0, buffer, 4096, 4096, 0, &(WhyoomSite){"arena.c", "grow", 12});
  return 0;
}
"""

root = Root(sys.argv[1])


def copy_package(name):
    (package,) = (SOURCE / "dist").glob(f"{name}_*.deb")
    return root.copy_in(package, f"/tmp/{package.name}")


def xdotool(*args):
    # A window may close at any time, so callers wait for the effect instead of checking the status.
    return subprocess.run(["xdotool", *args], capture_output=True, encoding="utf-8").stdout


def find_window(title):
    return xdotool("search", "--onlyvisible", "--name", f"^{title}$").partition("\n")[0]


def press(title, keys):
    if window := find_window(title):
        xdotool("windowfocus", window, "key", keys)


def press_until(condition, viewer, title, keys):
    deadline = time.monotonic() + WINDOW_TIMEOUT
    while not condition():
        if viewer.poll() is not None and not condition():
            raise AssertionError(f"the viewer exited {viewer.returncode}: {viewer.stderr.read()}")
        if time.monotonic() > deadline:
            raise AssertionError(f"{keys} has no effect in a window called {title}")
        press(title, keys)
        time.sleep(1)


def assert_window_loads(name, *command):
    """The command opens a window in which the file of that name has loaded, and quits well."""
    viewer = root.start("dbus-run-session", *command)
    title = f"{re.escape(name)} .+ Whyoom"
    # An error page has the same title, but nothing to export.
    press_until(lambda: find_window("Export"), viewer, title, "ctrl+e")
    press_until(lambda: not find_window("Export"), viewer, "Export", "Escape")

    def has_quit():
        # A late ctrl+e may have brought the dialog back.
        press("Export", "Escape")
        return viewer.poll() is not None

    press_until(has_quit, viewer, title, "ctrl+q")
    finish(viewer)


def caches_that_name_whyoom():
    return [cache for cache in CACHES if APP_ID.encode() in root.path(cache).read_bytes()]


def files_of_whyoom():
    return root.output("find", "/usr", "/etc", "-iname", "*whyoom*", user="root").splitlines()


class WithOnlyItsDependencies(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        root.prepare()
        root.apt_get("install", copy_package("whyoom"))

    def test_the_program_has_the_version_of_the_package(self):
        version = root.output("dpkg-query", "--show", "--showformat=${Version}", "whyoom")
        self.assertIn(version, root.output("whyoom", "--version").split())

    def test_explain_needs_no_python(self):
        self.assertFalse(root.path("/usr/bin/python3").exists())
        self.assertIn("model.py:31", root.output("whyoom", "explain", SAMPLE))

    def test_german(self):
        self.assertIn("Reserviert", root.output("whyoom", "summary", SAMPLE, LANGUAGE="de"))

    def test_png_and_its_font(self):
        root.output("whyoom", "export", SAMPLE, "-o", "plot.png")
        self.assertEqual(root.path("/tmp/plot.png").read_bytes()[:4], b"\x89PNG")
        self.assertEqual(root.output("fc-match", "--format=%{family}", "Cantarell"), "Cantarell")

    def test_every_icon_can_be_drawn(self):
        sources = [*SOURCE.glob("app/ui/**/*.c"), *SOURCE.glob("app/ui/**/*.ui")]
        text = "".join(source.read_text(encoding="utf-8") for source in sources)
        used = set(re.findall(r'[">]([\w.-]+-symbolic)["<]', text))
        installed = {icon.name.split(".")[0] for icon in root.path("/usr/share/icons").rglob("*")}
        self.assertIn("open-menu-symbolic", used)
        self.assertEqual(used - installed, set())
        (loaders,) = root.path("/usr/lib").glob("*/gdk-pixbuf-2.0/*/loaders.cache")
        self.assertIn("image/svg+xml", loaders.read_text())

    def test_the_window_opens_a_snapshot_and_keeps_its_settings(self):
        assert_window_loads("sample.pickle", "whyoom", SAMPLE)
        self.assertIn(b"recent-files", root.path("/home/user/.config/dconf/user").read_bytes())

    def test_the_manual_is_whole(self):
        installed = root.path("/usr/share/doc/whyoom")
        pages = [SOURCE / "README.md", SOURCE / "LICENSE", *(SOURCE / "docs").rglob("*")]
        names = [page.relative_to(SOURCE) for page in pages]
        self.assertEqual([name for name in names if not (installed / name).exists()], [])


class OnADesktop(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        root.apt_get("install", *DESKTOP_PACKAGES, *map(copy_package, LIBRARY_PACKAGES))

    def test_a_double_click_opens_a_snapshot(self):
        root.copy_in(root.path(SAMPLE), "/tmp/no extension")
        # `gio` returns at once, and `cat` when the viewer has quit.
        assert_window_loads("no extension", "sh", "-c", "gio open 'no extension' | cat")

    def test_man_pages(self):
        for program in ("whyoom", "whyoom-gtk"):
            self.assertIn("whyoom explain", root.output("man", program))

    def test_completion_loads_on_demand(self):
        script = """
            source /usr/share/bash-completion/bash_completion
            __load_completion "$1" || exit
            COMP_WORDS=("$1" "$2") COMP_CWORD=1
            _whyoom "$1" "$2" "$1"
            echo "${COMPREPLY[@]}"
        """
        cases = [("whyoom", "expl", "explain"), ("whyoom-gtk", "--h", "--help")]
        for program, typed, offer in cases:
            self.assertIn(offer, root.output("bash", "-c", script, "-", program, typed).split())

    def test_run_finds_the_python_package_and_its_library(self):
        job = "from whyoom import _library; _library.load(); print(_library.PATH)"
        # As root, so that there is bytecode to remove.
        path = root.output("whyoom", "run", "--", "python3", "-c", job, user="root").strip()
        self.assertEqual(root.output("dpkg-query", "--search", path), f"whyoom: {path}\n")
        self.assertTrue(root.path(path).with_name("__pycache__").is_dir())

    def test_a_program_records_with_the_library(self):
        (pc_file,) = root.path("/usr/lib").glob("*/pkgconfig/whyoom-capture.pc")
        sysroot = {"PKG_CONFIG_SYSROOT_DIR": root.folder, "PKG_CONFIG_LIBDIR": pc_file.parent}
        query = ["pkg-config", "--cflags", "--libs", "whyoom-capture"]
        flags = subprocess.check_output(query, env=os.environ | sysroot, encoding="utf-8").split()
        build = ["cc", "-x", "c", "-", "-o", root.path("/tmp/allocator"), *flags]
        subprocess.run(build, input=ALLOCATOR, encoding="utf-8", check=True)
        root.output("./allocator")
        (recording,) = root.path("/tmp/recordings").glob("*.whyoom")
        self.assertIn("arena.c:12", root.output("whyoom", "top", f"recordings/{recording.name}"))


class Removal(unittest.TestCase):
    def test_nothing_is_left(self):
        self.assertIn("/usr/bin/whyoom", files_of_whyoom())
        self.assertEqual(caches_that_name_whyoom(), CACHES)
        root.apt_get("remove", "whyoom", *LIBRARY_PACKAGES)
        self.assertEqual(files_of_whyoom(), [])
        self.assertEqual(caches_that_name_whyoom(), [])


def load_tests(loader, tests, pattern):
    """Each class goes on with the root that the one before it has left."""
    stages = [WithOnlyItsDependencies, OnADesktop, Removal]
    return unittest.TestSuite(map(loader.loadTestsFromTestCase, stages))


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1], verbosity=2, failfast=True)

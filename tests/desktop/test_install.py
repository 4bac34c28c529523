"""The installed copy works by itself: moved, from an empty folder, with the checkout hidden."""

import functools
import json
import os
import shutil
import signal
import tempfile
import time
import unittest
from pathlib import Path

from command import SOURCE, summarise
from harness import APP_ID, BUILD, MIME_TYPE, SAMPLE, require_tool, run_tool, temporary_folder
from installation import CACHE_TOOLS, Installation, strace_into, traced_paths
from tap import main

TIMEOUT = 60
COMMAND_LINE_FILES = {
    "bin/whyoom",
    "share/bash-completion/completions/whyoom",
    "share/locale/de/LC_MESSAGES/whyoom.mo",
    "share/man/man1/whyoom.1",
    "share/whyoom/sample.pickle",
}
PYTHON_SOURCE = Path(SOURCE) / "libcapture" / "python"
CAPTURE_FILES = {
    "include/whyoom.h",
    "lib/libwhyoom-capture.so",
    "lib/libwhyoom-capture.so.0",
    "lib/pkgconfig/whyoom-capture.pc",
    "lib/whyoom/python/whyoom/libwhyoom-capture.so",
    "lib/whyoom/python/whyoom/py.typed",
    *(f"lib/whyoom/python/{p.relative_to(PYTHON_SOURCE)}" for p in PYTHON_SOURCE.rglob("*.py")),
}
VIEWER_FILES = {
    "bin/whyoom-gtk",
    f"share/applications/{APP_ID}.desktop",
    "share/bash-completion/completions/whyoom-gtk",
    f"share/glib-2.0/schemas/{APP_ID}.gschema.xml",
    f"share/icons/hicolor/scalable/apps/{APP_ID}.svg",
    f"share/icons/hicolor/symbolic/apps/{APP_ID}-symbolic.svg",
    "share/man/man1/whyoom-gtk.1",
    f"share/metainfo/{APP_ID}.metainfo.xml",
    f"share/mime/packages/{APP_ID}.xml",
}

installation_folder = tempfile.TemporaryDirectory()


@functools.cache
def installation():
    return Installation(Path(installation_folder.name).resolve())


def find_window(title):
    done = run_tool("xdotool", "search", "--onlyvisible", "--name", f"^{title}$", check=False)
    return done.stdout.partition("\n")[0]


def press(window, keys):
    # The window may have closed since it was found; callers wait for the keys' effect.
    run_tool("xdotool", "windowfocus", window, "key", keys, check=False)


def stop(process):
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
    process.communicate()


class InstalledCase(unittest.TestCase):
    def setUp(self):
        self.installed = installation()
        self.prefix = self.installed.prefix
        self.sample = self.prefix / "share" / "whyoom" / "sample.pickle"
        self.folder = temporary_folder(self)

    def start(self, *command, **variables):
        process = self.installed.start(command, self.folder, variables)
        self.addCleanup(stop, process)
        return process

    def finish(self, process):
        stdout, stderr = process.communicate(timeout=TIMEOUT)
        self.assertEqual((process.returncode, stderr), (0, ""))
        return stdout

    def output(self, *command, **variables):
        return self.finish(self.start(*command, **variables))

    def tracer(self):
        require_tool("strace")
        probe = run_tool("strace", f"--output={os.devnull}", "true", check=False)
        if probe.returncode != 0:
            self.skipTest(f"strace cannot trace here: {' '.join(probe.stderr.split())}")
        self.trace = temporary_folder(self) / "trace"
        return strace_into(self.trace)

    def assert_trace_avoids_the_checkout(self):
        paths = traced_paths(self.trace)
        self.assertIn(self.sample, paths)
        for folder in (SOURCE, BUILD):
            self.assertEqual([path for path in paths if path.is_relative_to(folder)], [])


class Files(InstalledCase):
    def test_the_checkout_is_hidden_from_the_other_tests(self):
        if reason := self.installed.not_hidden_because:
            self.skipTest(f"the checkout and the build folder stay visible: {reason}")
        self.assertEqual(self.output("ls", "-A", SOURCE), "")
        self.assertNotEqual(self.start("test", "-e", BUILD / "build.ninja").wait(), 0)

    def test_everything_is_installed(self):
        expected = COMMAND_LINE_FILES | VIEWER_FILES
        self.assertEqual([name for name in expected if not (self.prefix / name).is_file()], [])

    def test_a_direct_install_would_refresh_the_caches(self):
        for tool in CACHE_TOOLS:
            self.assertIn(tool, self.installed.log)

    def test_programs_have_no_library_search_path(self):
        for program in ("whyoom", "whyoom-gtk"):
            dynamic = run_tool("readelf", "--dynamic", self.prefix / "bin" / program).stdout
            self.assertIn("(NEEDED)", dynamic)
            self.assertNotRegex(dynamic, "RPATH|RUNPATH")

    def test_without_the_viewer_the_rest_goes_under_the_prefix(self):
        options = ["--prefix=/opt/elsewhere", "--libdir=lib", "-Dgui=disabled", "-Dtests=false"]
        run_tool("meson", "setup", *options, self.folder, SOURCE)
        plan = json.loads(run_tool("meson", "introspect", "--installed", self.folder).stdout)
        expected = COMMAND_LINE_FILES | CAPTURE_FILES
        self.assertEqual(set(plan.values()), {f"/opt/elsewhere/{name}" for name in expected})


class Commands(InstalledCase):
    def test_summary(self):
        summary = self.output("whyoom", "summary", "--json", self.sample)
        self.assertEqual(json.loads(summary), summarise(SAMPLE))

    def test_png(self):
        self.output("whyoom", "export", self.sample, "-o", "plot.png")
        self.assertEqual((self.folder / "plot.png").read_bytes()[:4], b"\x89PNG")

    def test_german_report_with_its_script(self):
        self.output("whyoom", "export", self.sample, "-o", "report.html", LANGUAGE="de")
        page = (self.folder / "report.html").read_text(encoding="utf-8")
        self.assertIn("function formatBytes", page)
        self.assertIn("Wer den Speicher hält", page)

    def test_german_messages(self):
        self.assertIn("Reserviert", self.output("whyoom", "summary", self.sample, LANGUAGE="de"))

    def test_nothing_is_looked_for_in_the_checkout(self):
        self.output(*self.tracer(), "whyoom", "export", self.sample, "-o", "a.html", LANGUAGE="de")
        self.assert_trace_avoids_the_checkout()

    def test_a_double_click_would_open_the_viewer(self):
        data = {"XDG_DATA_DIRS": f"{self.prefix / 'share'}:/usr/share"}
        snapshot = shutil.copy(self.sample, self.folder / "no extension")
        self.assertIn(f"content-type: {MIME_TYPE}\n", self.output("gio", "info", snapshot, **data))
        handlers = self.output("gio", "mime", MIME_TYPE, **data)
        self.assertRegex(handlers, rf"^Default application .*: {APP_ID}\.desktop\n")


@unittest.skipUnless(os.environ.get("DISPLAY"), "there is no X display")
class Window(InstalledCase):
    def start(self, *command, **variables):
        # GLib leaks its table of quarks on purpose. The window tests look for the viewer's leaks.
        return super().start(*command, LSAN_OPTIONS="detect_leaks=0", **variables)

    def wait_for(self, viewer, title, meanwhile=lambda: None):
        deadline = time.monotonic() + TIMEOUT
        while not (window := find_window(title)):
            if viewer.poll() is not None:
                self.fail(f"the viewer exited {viewer.returncode}: {viewer.stderr.read()}")
            self.assertLess(time.monotonic(), deadline, f"no window is called {title}")
            meanwhile()
            time.sleep(0.5)
        return window

    def dismiss(self, title):
        deadline = time.monotonic() + TIMEOUT
        while dialog := find_window(title):
            self.assertLess(time.monotonic(), deadline, f"{title} does not close")
            press(dialog, "Escape")
            time.sleep(0.5)

    def assert_loads_the_sample_and_quits(self, viewer, export_title="Export"):
        window = self.wait_for(viewer, r"sample\.pickle .+ Whyoom")
        # An error page has the same title, but nothing to export.
        self.wait_for(viewer, export_title, lambda: press(window, "ctrl+e"))
        self.dismiss(export_title)
        press(window, "ctrl+q")
        self.finish(viewer)

    def test_opens_a_file_in_german(self):
        viewer = self.start("whyoom", self.sample, LANGUAGE="de")
        self.assert_loads_the_sample_and_quits(viewer, "Exportieren")

    def test_the_welcome_page_finds_the_sample(self):
        viewer = self.start("whyoom")
        window = self.wait_for(viewer, "Whyoom")
        self.wait_for(viewer, r"sample\.pickle .+", lambda: press(window, "alt+m"))
        self.assert_loads_the_sample_and_quits(viewer)

    def test_nothing_is_looked_for_in_the_checkout(self):
        self.assert_loads_the_sample_and_quits(self.start(*self.tracer(), "whyoom", self.sample))
        self.assert_trace_avoids_the_checkout()


if __name__ == "__main__":
    with installation_folder:
        main()

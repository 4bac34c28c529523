"""The wheel in dist/ does all but open a window, where there is only glibc and Python."""

import json
import shutil
import tempfile
import unittest
import zipfile
from pathlib import Path

import tap
from bare_root import PYTHON_PREFIX, SYSROOT, run_in_root, why_there_is_no_root
from wrappers import COMPRESSORS, zipped

SOURCE = Path(__file__).resolve().parents[2]
[WHEEL] = SOURCE.glob("dist/whyoom-*manylinux*.whl")
VENV = "/home/my venv"
WHYOOM = f"{VENV}/bin/whyoom"
PYTHON = f"{VENV}/bin/python"
BUNDLE = f"{VENV}/libexec/whyoom"
ON_THE_STANDIN = {
    "LD_PRELOAD": "/opt/standin/libcuda.so.1",
    "STANDIN_CAPACITY_MIB": "1024",
    "PYTHONPATH": "/opt/torch",
    "OMP_NUM_THREADS": "1",
}

LEAKING_JOB = """\
import json, os, torch

weight = torch.nn.Parameter(torch.ones(4, device="cuda"))
with open("/proc/self/maps") as maps:
    print(json.dumps({"maps": maps.read().splitlines(), "environment": list(os.environ)}))
kept = []
while True:
    kept.append(torch.empty(10 << 20, device="cuda"))
    weight.sum().backward()
"""

SIZED_JOB = """\
import sys, torch

weight = torch.nn.Parameter(torch.ones(4, device="cuda"))
optimizer = torch.optim.SGD([weight])
for step in range(8):
    batch = torch.empty(int(sys.argv[1]), 20 << 20, dtype=torch.uint8, device="cuda")
    weight.sum().backward()
    optimizer.step()
    del batch
"""


class Contents(unittest.TestCase):
    def setUp(self):
        self.wheel = self.enterContext(zipfile.ZipFile(WHEEL))

    def test_the_tag_and_the_size(self):
        self.assertTrue(WHEEL.name.endswith("-py3-none-manylinux_2_28_x86_64.whl"), WHEEL.name)
        self.assertLess(WHEEL.stat().st_size, 16 << 20)

    def test_no_file_names_a_folder_of_this_machine(self):
        tools = SYSROOT.parents[1]
        for name in self.wheel.namelist():
            content = self.wheel.read(name)
            for folder in (tools, SOURCE / "app", SOURCE / "build", SOURCE / "libcapture"):
                self.assertFalse(bytes(folder) in content, f"{name} names {folder}")

    def test_the_licences_are_there_and_none_is_the_gpl_alone(self):
        names = self.wheel.namelist()
        [notice] = [name for name in names if name.endswith("licenses/bundled/README")]
        lines = self.wheel.read(notice).decode().split("\n\n")[1].splitlines()
        licences = {line.split()[0]: line.split(": ")[1] for line in lines}
        self.assertLessEqual({"libglib", "cairo", "libarchive", "font-ttf-opensans"}, {*licences})
        for package, licence in licences.items():
            folder = notice.replace("README", f"{package}/")
            texts = [name for name in names if name.startswith(folder) and ".yaml" not in name]
            self.assertTrue(texts, package)
            self.assertNotRegex(licence, r"^GPL\S+$", package)


class InBareRoot(unittest.TestCase):
    """The tests share one installation, in `home`."""

    home = None

    def setUp(self):
        if reason := why_there_is_no_root():
            self.skipTest(reason)
        if not (self.home / "installed").exists():
            shutil.copy(WHEEL, self.home)
            shutil.copy(SOURCE / "data" / "sample.pickle", self.home)
            self.call("/opt/python/bin/python", "-m", "venv", "--without-pip", VENV)
            self.pip_install(WHEEL.name, python=PYTHON)
            (self.home / "installed").touch()

    def call(self, *command, status=0, mounts=(), **variables):
        done = run_in_root(self.home, command, variables, mounts)
        self.assertEqual(done.returncode, status, f"\n{done.stdout}\n{done.stderr}")
        return done

    def pip_install(self, *arguments, python="/opt/python/bin/python"):
        pip = ("/opt/python/bin/python", "-m", "pip", "--python", python)
        self.call(*pip, "install", "--no-index", "--no-compile", *arguments)

    def draw(self, **options):
        done = self.call(WHYOOM, "export", "sample.pickle", "-o", "plot.png", **options)
        return (self.home / "plot.png").read_bytes(), done.stderr

    def test_the_root_has_the_old_glibc_and_no_glib(self):
        code = "import os; print(os.confstr('CS_GNU_LIBC_VERSION'), *sorted(os.listdir('/')))"
        found = self.call(PYTHON, "-c", code).stdout
        self.assertEqual(found, "glibc 2.28 dev home lib64 opt proc tmp\n")
        for folder in (SYSROOT / "lib64", PYTHON_PREFIX / "lib"):
            self.assertEqual([*folder.glob("libglib*"), *folder.glob("libcairo*")], [])

    def test_a_job_is_recorded_and_explained_and_gets_nothing_bundled(self):
        (self.home / "leak.py").write_text(LEAKING_JOB)
        plain = json.loads(self.call(PYTHON, "leak.py", status=1, **ON_THE_STANDIN).stdout)
        for folder, launcher in (("command", [WHYOOM]), ("module", [PYTHON, "-m", "whyoom"])):
            command = [*launcher, "run", "-o", folder, "--", PYTHON, "leak.py"]
            done = self.call(*command, status=1, **ON_THE_STANDIN)
            self.assertIn("a leak in kept (leak.py", done.stderr)
            self.assertIn("a leak in kept (leak.py", self.call(WHYOOM, "explain", folder).stdout)

            job = json.loads(done.stdout)
            ours = {line.rsplit("/", 1)[1] for line in job["maps"] if VENV in line}
            self.assertEqual(ours, {"libwhyoom-capture.so"})
            added = {*job["environment"]} - {*plain["environment"]}
            self.assertEqual([name for name in added if not name.startswith("WHYOOM_")], [])

    def test_fit(self):
        (self.home / "sized.py").write_text(SIZED_JOB)
        done = self.call(WHYOOM, "fit", "--json", "--", PYTHON, "sized.py", "{}", **ON_THE_STANDIN)
        # The context leaves 724 MiB, so 36 rows of 20 MiB at the most.
        self.assertIn(json.loads(done.stdout)["largest"], (34, 35, 36))

    def test_a_picture_is_drawn_with_the_bundled_fonts(self):
        picture, complaints = self.draw()
        self.assertEqual((picture[:4], complaints), (b"\x89PNG", ""))
        without_fonts = self.home / "without-fonts"
        without_fonts.mkdir()
        shutil.copy(SOURCE / "manylinux" / "fonts.conf", without_fonts)
        boxes, _ = self.draw(mounts={f"{BUNDLE}/fonts": without_fonts}, XDG_CACHE_HOME="/tmp")
        self.assertTrue(picture != boxes, "the fonts make no difference")

    def test_a_picture_is_the_same_whatever_the_environment(self):
        decoys = self.home / "decoys"
        decoys.mkdir()
        for library in (self.home / "my venv/libexec/whyoom/lib").iterdir():
            (decoys / library.name).write_text("not a library")
        found = self.draw(LD_LIBRARY_PATH="/home/decoys", FONTCONFIG_FILE="/none")
        self.assertEqual(found[1], "")
        self.assertTrue(found == self.draw(), "the pictures differ")
        # Fontconfig then says that it cannot keep its cache.
        without_home, _ = self.draw(HOME="/lib64")
        self.assertTrue(without_home == found[0], "the pictures differ")

    def test_the_html_report(self):
        done = self.call(WHYOOM, "export", "sample.pickle", "-o", "report.html")
        self.assertEqual(done.stderr, "")
        self.assertTrue("model.py:31" in (self.home / "report.html").read_text())

    def test_compressed_files(self):
        sample = (self.home / "sample.pickle").read_bytes()
        expected = self.call(WHYOOM, "explain", "sample.pickle").stdout
        self.assertIn("a leak at model.py:31", expected)
        for name, wrap in {**COMPRESSORS, "zip": lambda data: zipped({"a.pickle": data})}.items():
            (self.home / name).write_bytes(wrap(sample))
            self.assertEqual(self.call(WHYOOM, "explain", name).stdout, expected, name)

    def test_without_a_window_it_says_what_to_do(self):
        for arguments in ([], ["sample.pickle"]):
            done = self.call(WHYOOM, *arguments, status=1)
            self.assertRegex(done.stderr, "no window.*whyoom explain FILE.*report.html")

    def test_a_link_to_the_command_works_without_python(self):
        (self.home / "link").symlink_to(WHYOOM)
        done = self.call("/home/link", "summary", "sample.pickle", mounts={"/opt": SOURCE / "po"})
        self.assertIn("GPU 0", done.stdout)

    def test_the_translations_are_found(self):
        done = self.call(
            *(WHYOOM, "explain", "sample.pickle"),
            mounts={"/opt/locale/de_DE.utf8": SYSROOT / "usr/lib/locale/C.utf8"},
            LOCPATH="/opt/locale",
            LANG="de_DE.UTF-8",
        )
        self.assertIn("Speicher", done.stdout)

    def test_the_module_finds_the_command_however_pip_installs_them(self):
        self.pip_install("--user", WHEEL.name)
        self.pip_install("--target", "target", WHEEL.name)
        expected = self.call(WHYOOM, "summary", "sample.pickle").stdout
        for python, variables in (
            (PYTHON, {}),
            ("/opt/python/bin/python", {}),
            ("/opt/python/bin/python", {"PYTHONPATH": "target", "PYTHONNOUSERSITE": "1"}),
        ):
            done = self.call(python, "-m", "whyoom", "summary", "sample.pickle", **variables)
            self.assertEqual(done.stdout, expected)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        InBareRoot.home = Path(folder)
        tap.main()

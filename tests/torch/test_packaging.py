"""Every way of installing the package with pip gives one that records, given only a C compiler.

With the libraries too, it gives the command.
"""

import os
import shutil
import subprocess
import sysconfig
import venv
from pathlib import Path

import tap
from command import summarise
from harness import JOBS, MIB, PYTHON, SOURCE, TorchCase, reported

COMPILER_TOOLS = ("cc", "as", "ld")
COMMAND_TOOLS = (*COMPILER_TOOLS, "ar", "rm", "strip", "pkg-config")

JOB = """
import importlib.metadata, json, torch, whyoom

kept = torch.empty(3 << 20, dtype=torch.uint8, device="cuda:1")
print(json.dumps({"file": whyoom.__file__, "version": importlib.metadata.version("whyoom")}))
"""


def succeed(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    if done.returncode != 0:
        raise AssertionError(f"{command} exited {done.returncode}:\n{done.stdout}\n{done.stderr}")
    return done.stdout


def site_packages(python):
    return Path(succeed(python, "-c", "import site; print(site.getsitepackages()[0])").strip())


class Installing(TorchCase):
    def setUp(self):
        super().setUp()
        # pip builds in place, so it gets a copy.
        self.source = self.folder / "source"
        left_out = shutil.ignore_patterns(".git", "build", "tests", "*.egg-info", "*.so")
        shutil.copytree(SOURCE, self.source, ignore=left_out)
        venv.create(self.folder / "venv")
        self.python = self.folder / "venv" / "bin" / "python"

    def pip(self, *arguments, tools=COMPILER_TOOLS, **variables):
        """Run pip for the fresh environment, with nothing but `tools` on the PATH."""
        path = self.folder / "-".join(("tools", *tools))
        path.mkdir(exist_ok=True)
        for tool in set(tools) - set(os.listdir(path)):
            (path / tool).symlink_to(shutil.which(tool, path=os.defpath) or shutil.which(tool))
        environment = {**os.environ, "PATH": str(path), "PYTHONPATH": "", "CC": "", **variables}
        options = ("--python", self.python, "--disable-pip-version-check")
        return succeed(PYTHON, "-m", "pip", *options, *arguments, cwd=self.source, env=environment)

    def summarise_by_module(self, status):
        command = [self.python, "-m", "whyoom", "summary", SOURCE / "data" / "sample.pickle"]
        return self.run_command(command, status=status, PYTHONPATH="", PATH="")

    def check_installation(self, obstacle="no pkg-config on PATH"):
        shutil.rmtree(self.source)
        packages = site_packages(self.python)
        self.assertTrue((packages / "whyoom" / "py.typed").exists())
        self.assertFalse(self.python.with_name("whyoom").exists())
        self.assertIn(obstacle, self.summarise_by_module(status=1).stderr)

        (packages / "torch.pth").write_text(str(site_packages(PYTHON)))
        command = [self.python, "-m", "whyoom", "run", "-o", "out", "--", self.python]
        found = reported(self.run_command([*command, self.write_job(JOB)], PYTHONPATH=JOBS))
        self.assertEqual(Path(found["file"]).parent, packages / "whyoom")
        self.assertEqual(
            found["version"], succeed(os.environ["WHYOOM_CLI"], "--version").split()[1]
        )

        [recording] = (self.folder / "out").iterdir()
        [device] = [device for device in summarise(recording)["devices"] if device["allocations"]]
        self.assertEqual((device["device"], device["peak_requested_bytes"]), (1, 3 * MIB))

    def test_from_the_checkout_without_the_libraries(self):
        self.pip("install", ".", tools=COMMAND_TOOLS, PKG_CONFIG_LIBDIR=str(self.folder))
        self.check_installation(obstacle="gio-unix-2.0")

    def test_from_the_checkout_with_the_libraries(self):
        # Optimising would take most of this test's time.
        compiler = self.folder / "cc"
        compiler.write_text('#!/bin/sh\nexec cc "$@" -O0\n')
        compiler.chmod(0o755)
        self.pip("install", ".", tools=COMMAND_TOOLS, CC=str(compiler))
        shutil.rmtree(self.source)
        self.source.mkdir()
        self.assertIn("GPU 0", self.summarise_by_module(status=0).stdout)

        command = self.python.with_name("whyoom")
        job = self.write_job("import torch; torch.empty(3 << 20, device='cuda')")
        self.run_command([command, "run", "-o", "out", "--", PYTHON, job], PYTHONPATH="")
        self.assertIn("12 MiB", succeed(command, "summary", self.folder / "out"))

        self.pip("uninstall", "--yes", "whyoom")
        left = [path for path in self.folder.glob("venv/**/*") if "whyoom" in str(path)]
        self.assertEqual([path for path in left if path.is_file()], [])

    def test_from_a_git_url(self):
        git = ("git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid")
        for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Test"]):
            succeed(*git, *arguments, cwd=self.source)
        self.pip("install", f"git+{self.source.as_uri()}", tools=(*COMPILER_TOOLS, "git"))
        self.check_installation()

    def test_from_a_wheel_built_from_the_sdist(self):
        self.pip("install", "setuptools")
        build = "import setuptools.build_meta as backend; backend.build_sdist('../dist')"
        succeed(self.python, "-c", build, cwd=self.source)
        [sdist] = self.folder.glob("dist/*.tar.gz")
        self.pip("wheel", "--no-cache-dir", "--wheel-dir", self.folder / "dist", sdist)

        [wheel] = self.folder.glob("dist/*.whl")
        platform = sysconfig.get_platform().replace("-", "_")
        self.assertTrue(wheel.name.endswith(f"-py3-none-{platform}.whl"), wheel.name)
        self.pip("install", wheel, tools=())
        self.check_installation()

    def test_a_missing_compiler_is_named(self):
        with self.assertRaisesRegex(AssertionError, "whyoom needs a C compiler"):
            self.pip("install", ".", tools=())


if __name__ == "__main__":
    tap.main()

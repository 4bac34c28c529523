"""Builds the Python package with libcapture inside, which needs a C compiler and nothing else.

Where its libraries are present, the `whyoom` command is built too, and installed as Meson would
install it, with its own copy of the package. It then starts without Python, and need not know
where any Python keeps its packages.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from glob import glob
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_ext import build_ext
from setuptools.command.install import install
from setuptools.errors import CompileError, PlatformError

# libcapture/meson.build gives the reasons.
FLAGS = [
    "-std=c11",
    "-O2",
    "-fPIC",
    "-Ilibcapture",
    "-D_GNU_SOURCE",
    "-fvisibility=hidden",
    "-fexceptions",
    "-pthread",
    "-shared",
    "-Wl,-z,nodelete",
    # The headers of glibc 2.17 and Linux 3.10 lack these. Newer ones define them in the same words.
    "-DF_OFD_SETLK=37",
    "-DXFS_SUPER_MAGIC=0x58465342",
]

# `pip install --target` would drop a folder named lib.
MESON_OPTIONS = ["--prefix=/usr", "--libdir=libexec", "-Dgui=disabled", "-Dtests=false"]


class CommandError(Exception):
    """The command cannot be built here. The message says why."""


def project_version() -> str:
    text = Path("meson.build").read_text(encoding="utf-8")
    return str(re.findall(r"^ +version: '(.+)',$", text, re.MULTILINE)[0])


def words_of(variable: str) -> list[str]:
    return shlex.split(os.environ.get(variable, ""))


class BuildLibrary(build_ext):
    """The library is loaded with ctypes, so Python's own compiler settings do not apply."""

    def get_ext_filename(self, fullname: str) -> str:
        return os.path.join(*fullname.split(".")) + ".so"

    def build_extension(self, ext: Extension) -> None:
        if sys.platform != "linux":
            raise PlatformError("whyoom records on Linux only")
        compiler = words_of("CC") or ["cc"]
        if shutil.which(compiler[0]) is None:
            raise CompileError(f"whyoom needs a C compiler: install gcc, or set CC ({compiler[0]})")

        library = Path(self.get_ext_fullpath(ext.name))
        library.parent.mkdir(parents=True, exist_ok=True)
        flags = FLAGS + words_of("CFLAGS") + words_of("LDFLAGS")
        if subprocess.call([*compiler, *flags, "-o", library, *ext.sources, "-ldl"]) != 0:
            raise CompileError(f"{compiler[0]} could not build {library.name}")


def run_step(*command: object) -> None:
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, encoding="utf-8", errors="replace")
    output = done.stdout + done.stderr
    print(output)
    if done.returncode != 0:
        causes = re.findall(r"\berror:? (.+)", output, re.IGNORECASE)
        raise CommandError(causes[0] if causes else f"{words[0]} exited with {done.returncode}")


def build_command(folder: Path) -> Path:
    """Returns the prefix in which Meson has installed it."""
    missing = [tool for tool in ("meson", "ninja", "pkg-config") if shutil.which(tool) is None]
    if missing:
        raise CommandError(f"no {' or '.join(missing)} on PATH")
    prefix = folder / "staged" / "usr"
    run_step("meson", "setup", *MESON_OPTIONS, folder / "build")
    run_step("meson", "install", "-C", folder / "build", "--destdir", prefix.parent, "--strip")
    # The linker may have found libraries that the loader does not.
    run_step(prefix / "bin" / "whyoom", "--version")
    return prefix


class InstallWithCommand(install):
    def run(self) -> None:
        super().run()
        assert self.install_lib and self.install_scripts and self.install_data
        with tempfile.TemporaryDirectory() as folder:
            try:
                prefix = build_command(Path(folder))
            except CommandError as error:
                self.warn(f"leaving out the whyoom command: {error}")
                # pip hides this output, so _command.py repeats the cause.
                note = Path(self.install_lib, "whyoom", "_build_obstacle.txt")
                note.write_text(f"when pip tried to build it: {error}", encoding="utf-8")
                return
            self.copy_tree(str(prefix / "bin"), self.install_scripts)
            for part in ("libexec/whyoom", "share"):
                self.copy_tree(str(prefix / part), os.path.join(self.install_data, part))


class BuildWheel(bdist_wheel):
    """One wheel serves every Python on its platform."""

    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


setup(
    version=project_version(),
    ext_modules=[
        Extension("whyoom.libwhyoom-capture", sorted(glob("libcapture/**/*.c", recursive=True)))
    ],
    cmdclass={"build_ext": BuildLibrary, "install": InstallWithCommand, "bdist_wheel": BuildWheel},
    # ./dev has its builds beside this one.
    options={"build": {"build_base": "build/pip"}},
)

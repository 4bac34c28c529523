"""Builds the Python package with libcapture inside. It needs a C compiler and nothing else."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from glob import glob
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_ext import build_ext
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


class BuildWheel(bdist_wheel):
    """One wheel serves every Python on its platform."""

    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


setup(
    version=project_version(),
    ext_modules=[
        Extension("whyoom.libwhyoom-capture", sorted(glob("libcapture/**/*.c", recursive=True)))
    ],
    cmdclass={"build_ext": BuildLibrary, "bdist_wheel": BuildWheel},
    # ./dev has its builds beside this one.
    options={"build": {"build_base": "build/pip"}},
)

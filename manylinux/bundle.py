"""Turns a wheel that was built in a conda environment into one that needs only glibc.

Run it with that environment's Python. auditwheel cannot do this: it would put a Python script in
place of the command, and leave out the libraries that manylinux takes for granted, such as GLib.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PREFIX = Path(sys.prefix)
GLIBC = {
    "ld-linux-x86-64.so.2",
    "libc.so.6",
    "libdl.so.2",
    "libm.so.6",
    "libpthread.so.0",
    "libresolv.so.2",
    "librt.so.1",
}
FONTS = ("OpenSans-Regular.ttf", "OpenSans-Bold.ttf", "DejaVuSans.ttf")
STATIC_LIBRARIES = ("libarchive.a",)
# These packages lack the text of their licence, which is also that of the other.
LICENCE_DONORS = {"json-glib": "libglib", "libfreetype6": "freetype"}
NOTICE = """\
Besides Whyoom, this wheel holds files from the conda-forge packages below. Each one's licence is in
the folder of its name, with the recipe that names its source code. The libraries were stripped, and
the paths in them were changed. All but libarchive are separate files in libexec/whyoom/lib, which
you may replace. This software is based in part on the work of the FreeType Team.

"""


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def needed_by(binary: Path) -> set[str]:
    return set(run("patchelf", "--print-needed", binary).split()) - GLIBC


def libraries_of(program: Path) -> list[Path]:
    found: set[str] = set()
    waiting = needed_by(program)
    while waiting:
        name = waiting.pop()
        found.add(name)
        waiting |= needed_by(PREFIX / "lib" / name) - found
    return [PREFIX / "lib" / name for name in sorted(found)]


def relocate(binary: Path, rpath: str | None) -> None:
    run(os.environ["STRIP"], "--strip-unneeded", binary)
    run("patchelf", "--remove-rpath", binary)
    # GIO would load modules from this folder, on a machine where it may be anyone's.
    prefix = os.fsencode(PREFIX)
    binary.write_bytes(binary.read_bytes().replace(prefix, b"/dev/null".ljust(len(prefix), b"/")))
    if rpath is not None:
        # Unlike RUNPATH, RPATH comes before a cluster's $LD_LIBRARY_PATH.
        run("patchelf", "--force-rpath", "--set-rpath", rpath, binary)


def copy_into(folder: Path, files: list[Path]) -> list[Path]:
    folder.mkdir(parents=True)
    return [Path(shutil.copy(file, folder)) for file in files]


def add_licences(folder: Path, files: list[Path]) -> None:
    records = [json.loads(path.read_bytes()) for path in PREFIX.glob("conda-meta/*.json")]
    packages = {record["name"]: record for record in records}
    owners = {PREFIX / file: record["name"] for record in records for file in record["files"]}
    infos = {record["name"]: Path(record["extracted_package_dir"], "info") for record in records}

    notice = NOTICE
    for name in sorted({owners[file.resolve()] for file in files}):
        shutil.copytree(infos[LICENCE_DONORS.get(name, name)] / "licenses", folder / name)
        for recipe in infos[name].glob("recipe/*"):
            if recipe.name in ("meta.yaml", "recipe.yaml"):
                shutil.copy(recipe, folder / name)
        notice += "{name} {version} {build}: {license}\n".format_map(packages[name])
    (folder / "README").write_text(notice)


def bundle(tree: Path) -> None:
    [data] = tree.glob("*.data")
    [metadata] = tree.glob("*.dist-info")
    command = data / "scripts" / "whyoom"
    private = data / "data" / "libexec" / "whyoom"

    libraries = libraries_of(command)
    for library in copy_into(private / "lib", libraries):
        relocate(library, "$ORIGIN")
    relocate(command, "$ORIGIN/../libexec/whyoom/lib")
    for recorder in tree.rglob("libwhyoom-capture.so"):
        if needed_by(recorder):
            sys.exit(f"the recorder would load {', '.join(needed_by(recorder))} into the job")
        relocate(recorder, None)

    fonts = [PREFIX / "fonts" / name for name in FONTS]
    copy_into(private / "fonts", [*fonts, Path(__file__).with_name("fonts.conf")])
    linked_in = [PREFIX / "lib" / name for name in STATIC_LIBRARIES]
    add_licences(metadata / "licenses" / "bundled", libraries + linked_in + fonts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("output", type=Path, help="the folder for the new wheel")
    parser.add_argument("--platform", required=True, help="the new wheel's platform tag")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        run("wheel", "unpack", "--dest", scratch, arguments.wheel)
        [tree] = Path(scratch).iterdir()
        for obstacle in tree.glob("whyoom/_build_obstacle.txt"):
            sys.exit(f"the wheel lacks the command ({obstacle.read_text()})")
        bundle(tree)
        run("wheel", "pack", "--dest-dir", scratch, tree)
        [packed] = Path(scratch).glob("*.whl")
        name = run("wheel", "tags", "--platform-tag", arguments.platform, packed).strip()
        arguments.output.mkdir(exist_ok=True)
        print(shutil.copy(Path(scratch, name), arguments.output))


if __name__ == "__main__":
    main()

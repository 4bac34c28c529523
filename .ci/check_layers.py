"""Checks that the C code points one way: between folders, and between modules.

A module is a source file with the header of its name. It depends on those whose headers it
includes, and on those that define a function that it calls, which a shared header would hide.
"""

import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

# Each folder may use only those before it.
LIBRARY = ["base", "model", "read", "infer", "query", "predict", "diagnose", "explain", "jobs"]
LIBRARY += ["plot", "export"]
PROGRAMS = ["cli", "ui"]
CAPTURE = ["format", "writer", "hooks", "holders", "runner"]
WITHOUT_WORDS = ["infer", "query", "predict", "diagnose"]

INCLUDE = re.compile(r'^#include (?:"([^"]+)"|<([^>]+)>)', re.MULTILINE)
COMMENT_OR_STRING = re.compile(r'/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.DOTALL)
DEFINITION = re.compile(r"^(?!static)\w[\w *]*?\b(w[oc]_\w+)\([^;{]*\)\n\{", re.MULTILINE)
NAME = re.compile(r"\bw[oc]_\w+")


def list_sources(root: str) -> list[Path]:
    return sorted(Path(root).rglob("*.[ch]"))


def may_use(user: str, used: str) -> bool:
    if user == used:
        return True
    if user in CAPTURE:
        return used in CAPTURE[: CAPTURE.index(user)]
    if user in PROGRAMS:
        return used not in PROGRAMS
    return used in CAPTURE or used in LIBRARY[: LIBRARY.index(user)]


def check_includes(path: Path) -> Iterator[str]:
    folder = path.parts[1]
    if folder not in LIBRARY + PROGRAMS + CAPTURE:
        if len(path.parts) > 2:
            yield f"{path}: the folder {folder} has no place among the layers"
        return
    for own, system in INCLUDE.findall(path.read_text()):
        if "/" in own and not may_use(folder, own.split("/")[0]):
            yield f"{path}: {folder} may not include {own}"
        if system.startswith(("gtk", "gdk", "adwaita")) and folder != "ui":
            yield f"{path}: only ui may include {system}"
        if system.startswith(("glib/gi18n", "libintl")) and folder in WITHOUT_WORDS:
            yield f"{path}: {folder} returns data, and its words belong in explain"


def module_of(path: Path) -> str:
    return "/".join(path.with_suffix("").parts[1:])


def find_dependencies(paths: list[Path]) -> dict[str, set[str]]:
    codes = {path: COMMENT_OR_STRING.sub("", path.read_text()) for path in paths}
    definers = {}
    for path, code in codes.items():
        definers.update(dict.fromkeys(DEFINITION.findall(code), module_of(path)))

    dependencies: dict[str, set[str]] = {}
    for path, code in codes.items():
        used = dependencies.setdefault(module_of(path), set())
        used.update(own.removesuffix(".h") for own, _ in INCLUDE.findall(path.read_text()) if own)
        if path.suffix == ".c":
            used.update(definers[name] for name in NAME.findall(code) if name in definers)
        used.discard(module_of(path))
        # The public header only has constants for the inside.
        used.discard("whyoom")
    return dependencies


def find_circles(dependencies: dict[str, set[str]]) -> Iterator[str]:
    while True:
        try:
            TopologicalSorter(dependencies).prepare()
        except CycleError as error:
            circle = error.args[1][::-1]
            yield "these modules use each other in a circle: " + " -> ".join(circle)
            dependencies[circle[0]].discard(circle[1])
        else:
            return


def main() -> int:
    paths = list_sources("app") + list_sources("libcapture")
    faults = [fault for path in paths for fault in check_includes(path)]
    faults += find_circles(find_dependencies(paths))
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())

"""python -m whyoom: does `run` and `doctor` itself, and hands the rest to the command."""

from __future__ import annotations

import argparse
import os
import signal
import sys

from ._command import MISSING, find_command
from ._library import say
from ._options import Options, parse_size
from ._runner import run

MAX_TIMEOUT_S = 86400
OWN_SUBCOMMANDS = ("run", "doctor")
HELP_REQUESTS = ("--help", "-h", "help")


def _make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m whyoom", epilog=MISSING)
    commands = parser.add_subparsers(dest="name", required=True, metavar="run|doctor")
    add = commands.add_parser("run", help="record a PyTorch job's memory").add_argument
    add("-o", "--output", default=".", metavar="DIR", help="the folder for the recordings")
    add("--max-size", default="1GiB", metavar="SIZE", help="the limit for each recording (1GiB)")
    add("--start-step", type=int, default=0, metavar="N", help="begin once N steps have ended")
    add("--stop-step", type=int, metavar="N", help="stop once N steps have ended")
    add("--cpu", action="store_true", help="record CPU tensors even if the job uses a GPU")
    add("--operators", action="store_true", help="record each allocation's operator too")
    add("--no-source", action="store_true", help="keep source code out of the recording")
    add("--no-holders", action="store_true", help="never search for who holds the memory")
    add("--view", action="store_true", help="follow the job in the viewer")
    add("command", nargs=argparse.REMAINDER, metavar="-- COMMAND...")

    add = commands.add_parser("doctor", help="check that recording works here").add_argument
    add("--json", action="store_true", help="print JSON")
    add("--timeout", type=int, default=180, metavar="SECONDS", help="for one check (180)")
    # From whoever has started this Python, where the package may not be installed.
    add("--whyoom-version", help=argparse.SUPPRESS)
    add("command", nargs=argparse.REMAINDER, metavar="-- PYTHON...")
    return parser


def _doctor(
    parser: argparse.ArgumentParser, arguments: argparse.Namespace, python: list[str]
) -> int:
    from ._doctor.command import installed_version, run_here, run_in

    if not 1 <= arguments.timeout <= MAX_TIMEOUT_S:
        parser.error(f"--timeout takes from 1 to {MAX_TIMEOUT_S} seconds")
    for word in python:
        if word.endswith(".py"):
            parser.error(f"doctor runs a job of its own, so name only the Python, without {word}")
    options = arguments.json, arguments.timeout, arguments.whyoom_version or installed_version()
    return run_in(python, *options) if python else run_here(*options)


def _become_command(parser: argparse.ArgumentParser, words: list[str]) -> int:
    path = find_command()
    if path is None and words and words[0] in HELP_REQUESTS:
        parser.print_help()
        return 0
    if path is None:
        say(f"only `run` and `doctor` work here. {MISSING}")
        return 1

    # Python ignores these, which the command and its jobs would inherit.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(path, [path, *words])
    except OSError as error:
        say(f"{path}: {error.strerror}")
        return 1


def _run(parser: argparse.ArgumentParser, arguments: argparse.Namespace, command: list[str]) -> int:
    if arguments.view:
        return _become_command(parser, sys.argv[1:])
    if not command:
        parser.error("expected a command, as in: python -m whyoom run -- python train.py")
    try:
        options = Options(
            os.path.abspath(arguments.output),
            parse_size(arguments.max_size),
            arguments.start_step,
            arguments.stop_step,
            arguments.cpu or None,
            arguments.operators,
            not arguments.no_source,
            not arguments.no_holders,
        )
        options.check()
    except ValueError as error:
        name, complaint = str(error).split(" ", 1)
        parser.error(f"--{name.replace('_', '-')} {complaint}")
    return run(command, options)


def main() -> int:
    parser = _make_parser()
    if len(sys.argv) < 2 or sys.argv[1] not in OWN_SUBCOMMANDS:
        return _become_command(parser, sys.argv[1:])
    arguments = parser.parse_args()
    command = arguments.command[1:] if arguments.command[:1] == ["--"] else arguments.command
    act = _doctor if arguments.name == "doctor" else _run
    return act(parser, arguments, command)


if __name__ == "__main__":
    sys.exit(main())

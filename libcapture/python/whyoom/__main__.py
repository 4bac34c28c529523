"""python -m whyoom run [OPTION...] -- COMMAND..."""

from __future__ import annotations

import argparse
import os
import sys

from ._options import Options, parse_size
from ._runner import run


def _make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m whyoom")
    commands = parser.add_subparsers(dest="name", required=True, metavar="run")
    add = commands.add_parser("run", help="record a PyTorch job's memory").add_argument
    add("-o", "--output", default=".", metavar="DIR", help="the folder for the recordings")
    add("--max-size", default="1GiB", metavar="SIZE", help="the limit for each recording (1GiB)")
    add("--start-step", type=int, default=0, metavar="N", help="begin once N steps have ended")
    add("--stop-step", type=int, metavar="N", help="stop once N steps have ended")
    add("--cpu", action="store_true", help="record CPU tensors even if the job uses a GPU")
    add("command", nargs=argparse.REMAINDER, metavar="-- COMMAND...")
    return parser


def main() -> int:
    parser = _make_parser()
    arguments = parser.parse_args()
    command = arguments.command[1:] if arguments.command[:1] == ["--"] else arguments.command
    if not command:
        parser.error("expected a command, as in: python -m whyoom run -- python train.py")
    try:
        options = Options(
            os.path.abspath(arguments.output),
            parse_size(arguments.max_size),
            arguments.start_step,
            arguments.stop_step,
            arguments.cpu or None,
        )
        options.check()
    except ValueError as error:
        name, complaint = str(error).split(" ", 1)
        parser.error(f"--{name.replace('_', '-')} {complaint}")
    return run(command, options)


if __name__ == "__main__":
    sys.exit(main())

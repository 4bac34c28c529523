#!/usr/bin/env python3
"""Print the passed, failed and skipped test cases in Meson's JSON test logs, as three numbers.

Meson's own summary counts programs. This counts the TAP cases inside them.
"""

import json
import re
import sys
from collections import Counter
from pathlib import Path

TAP_CASE = re.compile(r"(not )?ok\b")
TAP_DIRECTIVE = re.compile(r"#\s*(skip|todo)", re.IGNORECASE)
PROGRAM_OUTCOMES = {"OK": "passed", "EXPECTEDFAIL": "passed", "SKIP": "skipped"}


def case_outcome(line: str) -> str:
    if TAP_DIRECTIVE.search(line):
        return "skipped"
    return "passed" if line.startswith("ok") else "failed"


def count_program(result: str, output: str) -> Counter[str]:
    cases = Counter(case_outcome(line) for line in output.splitlines() if TAP_CASE.match(line))
    outcome = PROGRAM_OUTCOMES.get(result, "failed")
    # A crash, a timeout or a leak found at exit fails a program whose cases all said "ok".
    failed_silently = outcome == "failed" and not cases["failed"]
    if failed_silently or not cases:
        cases[outcome] += 1
    return cases


def main() -> None:
    total: Counter[str] = Counter()
    for path in sys.argv[1:]:
        with Path(path).open(encoding="utf-8") as log:
            for line in log:
                program = json.loads(line)
                total += count_program(program["result"], program.get("stdout") or "")
    print(total["passed"], total["failed"], total["skipped"])


if __name__ == "__main__":
    main()

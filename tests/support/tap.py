"""Runs the unittest cases of the main module and prints their results as TAP, for Meson."""

import sys
import unittest


def report(number, test):
    """Run one test, print its TAP line and return whether it went well."""
    result = unittest.TestResult()
    test.run(result)
    name = test.id().removeprefix("__main__.")
    if result.wasSuccessful():
        directive = f" # SKIP {result.skipped[0][1]}" if result.skipped else ""
        print(f"ok {number} {name}{directive}")
        return True
    print(f"not ok {number} {name}")
    # Of a TAP test that fails, Meson shows only the standard error.
    for case, traceback in result.errors + result.failures:
        print(f"{case}\n{traceback}", file=sys.stderr)
    return False


def main():
    suites = unittest.defaultTestLoader.loadTestsFromModule(sys.modules["__main__"])
    tests = [test for suite in suites for test in suite]
    print(f"1..{len(tests)}")
    outcomes = [report(number, test) for number, test in enumerate(tests, start=1)]
    sys.exit(0 if all(outcomes) else 1)

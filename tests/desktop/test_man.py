"""The man page formats cleanly and says what `--help` says."""

import os
import re
import unittest

from harness import BUILT_DATA, listed_commands, listed_options, option_names, run_tool
from tap import main

PAGE = BUILT_DATA / "whyoom.1"
HELP_OPTIONS = {"-h", "--help"}


def plain_text():
    return run_tool("groff", "-man", "-Tascii", "-P-cbou", "-rLL=200n", PAGE).stdout


def command_sections():
    """The text under each "whyoom COMMAND" heading. Headings are indented by three at most."""
    sections = re.split(r"^(?= {0,3}\S)", plain_text(), flags=re.MULTILINE)
    return {text.split()[1]: text for text in sections if text.startswith("   whyoom ")}


class ManPage(unittest.TestCase):
    def test_formats_without_warnings(self):
        for device in ("utf8", "ps"):
            done = run_tool("groff", "-man", "-ww", "-z", f"-T{device}", PAGE)
            self.assertEqual(done.stderr, "")

    def test_names_this_version(self):
        self.assertIn(f"Whyoom {os.environ['WHYOOM_VERSION']}", plain_text())

    def test_has_a_section_for_each_command(self):
        self.assertCountEqual(command_sections(), listed_commands())

    def test_each_section_names_exactly_the_options_of_its_command(self):
        for command, text in command_sections().items():
            with self.subTest(command):
                self.assertEqual(option_names(text), set(listed_options(command)) - HELP_OPTIONS)

    def test_each_option_has_an_entry(self):
        entries = re.findall(r"^\.TP\n(.*)", PAGE.read_text(), re.MULTILINE)
        described = option_names(" ".join(entries).replace(r"\-", "-"))
        for command in listed_commands():
            self.assertEqual(set(listed_options(command)) - HELP_OPTIONS - described, set())

    def test_synopsis_has_help_and_version(self):
        synopsis = plain_text().partition("DESCRIPTION")[0]
        self.assertEqual(option_names(synopsis), HELP_OPTIONS | {"--version"})


if __name__ == "__main__":
    main()

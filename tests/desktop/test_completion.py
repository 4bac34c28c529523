"""Types into an interactive bash that has the completion loaded, and sees what it runs."""

import os
import re
import subprocess
import unittest

from command import SOURCE, whyoom
from harness import SAMPLE, listed_commands, listed_options, temporary_folder
from tap import main

INSERT_ALL_MATCHES = "\x1b*"
STARTUP = """
source "$COMPLETION"
whyoom() { printf '%s\\n' "$@"; }
whyoom-gtk() { whyoom "$@"; }
"""


class Completion(unittest.TestCase):
    def setUp(self):
        self.folder = temporary_folder(self)
        self.startup = temporary_folder(self) / "bashrc"
        self.startup.write_text(STARTUP)

    def typed(self, keys):
        """The arguments that the program gets after these keys and Enter."""
        env = {
            "COMPLETION": str(SOURCE / "data" / "whyoom.bash"),
            "HISTFILE": "",
            "HOME": str(self.folder),
            "INPUTRC": os.devnull,
            "LC_ALL": "C.UTF-8",
            "PATH": os.environ["PATH"],
            "TERM": "dumb",
        }
        done = subprocess.run(
            ["bash", "--rcfile", self.startup, "-i"],
            input=f"{keys}\n",
            cwd=self.folder,
            env=env,
            capture_output=True,
            encoding="utf-8",
            # Otherwise it would take over the terminal that the tests run in.
            start_new_session=True,
        )
        return done.stdout.splitlines()

    def offered(self, line):
        """Every match for the last word of the line."""
        n_earlier_arguments = line.count(" ") - 1
        return self.typed(line + INSERT_ALL_MATCHES)[n_earlier_arguments:]

    def create(self, name):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.touch()

    def test_offers_exactly_the_commands(self):
        self.assertCountEqual(self.offered("whyoom "), listed_commands())

    def test_offers_exactly_the_options_of_each_command(self):
        for command in listed_commands():
            with self.subTest(command):
                self.assertCountEqual(self.offered(f"whyoom {command} -"), listed_options(command))

    def test_options_without_a_command(self):
        for program in ("whyoom", "whyoom-gtk"):
            self.assertCountEqual(self.offered(f"{program} --"), ["--help", "--version"])

    def test_offers_the_words_that_help_lists_as_values(self):
        for command in listed_commands():
            for option, placeholder in listed_options(command).items():
                words = set(re.findall(r"\b[a-z]+(?:-[a-z]+)*\b:?", placeholder))
                if words:
                    with self.subTest(command=command, option=option):
                        self.assertLessEqual(
                            words, set(self.offered(f"whyoom {command} {option} "))
                        )

    def test_values_agree_with_the_usage_error(self):
        for option in ("--view", "--color", "--format"):
            complaint = whyoom("export", SAMPLE, "-o", self.folder / "a.png", option, "?").stderr
            accepted = re.search(r" takes (.*);", complaint)[1]
            expected = re.split(r", | or ", accepted)
            self.assertCountEqual(self.offered(f"whyoom export {option} "), expected)

    def test_values_depend_on_the_command(self):
        self.assertCountEqual(self.offered("whyoom diff --at "), ["peak", "end", "step:"])

    def test_value_after_an_equals_sign(self):
        self.assertEqual(self.typed("whyoom export --view=fl\t"), ["export", "--view=flame"])
        self.assertEqual(self.typed("whyoom export --detail=\t"), ["export", "--detail=all"])

    def test_a_file_follows_a_flag_but_not_an_option_that_takes_a_number(self):
        self.create("run.pickle")
        self.assertEqual(self.typed("whyoom export --redact r\t")[-1], "run.pickle")
        self.assertEqual(self.typed("whyoom export --size r\t")[-1], "r")

    def test_file_names_with_spaces(self):
        self.create("my runs/rank 0 (old).pickle")
        starts = ["whyoom ", "whyoom-gtk ", "whyoom top ", "whyoom diff a ", "whyoom export -o "]
        for start in starts:
            for keys in ("my\t\t", "my\\ r\t\t", "'my runs/r\t", '"my runs/rank 0\t'):
                with self.subTest(start + keys):
                    self.assertEqual(self.typed(start + keys)[-1], "my runs/rank 0 (old).pickle")

    def test_file_after_an_equals_sign(self):
        self.create("a plot.png")
        self.assertEqual(self.typed("whyoom export --output=a\t")[-1], "--output=a plot.png")

    def test_only_the_first_word_of_whyoom_can_be_a_command(self):
        self.create("sums.pickle")
        self.assertCountEqual(self.offered("whyoom sum"), ["summary", "sums.pickle"])
        self.assertEqual(self.offered("whyoom top sum"), ["sums.pickle"])
        self.assertEqual(self.offered("whyoom-gtk sum"), ["sums.pickle"])


if __name__ == "__main__":
    main()

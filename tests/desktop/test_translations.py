"""The catalogs are valid, and German changes only what people read. Lint finds their gaps."""

import gettext
import json
import os
import re
import unittest
from pathlib import Path
from xml.etree import ElementTree

from command import FIXTURES, SOURCE, whyoom
from harness import BUILD, SAMPLE, run_tool, temporary_folder
from tap import main

CATALOGS = sorted(SOURCE.glob("po/*.po"))
LANGUAGES = [path.stem for path in CATALOGS]
GERMAN = {"LANGUAGE": "de"}
JSON_COMMANDS = [
    ["summary", FIXTURES / "late_start.pickle"],
    ["explain", FIXTURES / "oom_leak.pickle"],
    ["explain", FIXTURES / "oom_fragmentation.pickle"],
    ["top", FIXTURES / "train_python.pickle"],
    ["diff", FIXTURES / "train_python.pickle", FIXTURES / "oom_leak.pickle"],
]
# The only values in JSON that are meant for people.
PROSE_KEYS = {"account", "advice", "caveats", "details", "headline", "label", "message", "verdict"}
PROSE_KEYS |= {"change", "text"}


def output(arguments, variables):
    done = whyoom(*arguments, env={**os.environ, **variables})
    if done.returncode != 0 or done.stderr:
        raise AssertionError(f"whyoom exited {done.returncode}: {done.stderr}")
    return done.stdout


def without_prose(text):
    def blank_prose(pairs):
        return [(key, None if key in PROSE_KEYS else value) for key, value in pairs]

    return json.loads(text, object_pairs_hook=blank_prose)


def mnemonic_labels(element):
    labels = [child.text for child in element.iterfind(".//*[@translatable='yes']")]
    return {label for label in labels if "_" in label}


def mnemonic_groups():
    """The labels that can be on screen together: a menu, or a page and the header bar."""
    window = ElementTree.parse(SOURCE / "app" / "ui" / "shell" / "wo-window.ui")
    header_bar = mnemonic_labels(window.find("template"))
    for path in SOURCE.glob("app/ui/**/*.ui"):
        interface = ElementTree.parse(path)
        yield from map(mnemonic_labels, interface.iterfind("menu"))
        for template in interface.iterfind("template"):
            is_window = template.get("parent").endswith("Window")
            yield mnemonic_labels(template) | (set() if is_window else header_bar)


class Catalogs(unittest.TestCase):
    def test_linguas_lists_every_catalog(self):
        self.assertCountEqual((SOURCE / "po" / "LINGUAS").read_text().split(), LANGUAGES)

    def test_headers_and_format_strings_are_valid(self):
        for catalog in CATALOGS:
            done = run_tool("msgfmt", "--check", f"--output-file={os.devnull}", catalog)
            self.assertEqual(done.stderr, "")

    def test_locations_have_no_line_numbers(self):
        for catalog in CATALOGS:
            self.assertNotRegex(catalog.read_text(encoding="utf-8"), r"(?m)^#: .*:\d+")

    def test_mnemonics_are_kept_and_unique(self):
        groups = [labels for labels in mnemonic_groups() if labels]
        self.assertTrue(groups)
        for language in LANGUAGES:
            translate = gettext.translation("whyoom", BUILD / "po", [language]).gettext
            for labels in groups:
                translated = " ".join(map(translate, labels))
                keys = set(re.findall(r"_(\w)", translated.lower()))
                self.assertEqual(len(keys), len(labels), translated)


class German(unittest.TestCase):
    def locale_with_decimal_comma(self):
        """The variables that select de_DE, which is built here since few machines have it."""
        if not Path("/usr/share/i18n/locales/de_DE").exists():
            self.skipTest("the source of the de_DE locale is not installed")
        folder = temporary_folder(self)
        run_tool("localedef", "--inputfile=de_DE", "--charmap=UTF-8", folder / "de_DE.UTF-8")
        return {"LOCPATH": str(folder), "LC_ALL": "de_DE.UTF-8"}

    def assert_same_json(self, variables):
        for command in JSON_COMMANDS:
            with self.subTest(command):
                english = output([*command, "--json"], {})
                german = output([*command, "--json"], variables)
                self.assertEqual(without_prose(german), without_prose(english))

    def assert_translated(self, *arguments):
        """Names no message, so that rewording one does not fail it."""
        english, german = (
            " ".join(f"{done.stdout} {done.stderr}".split())
            for done in (whyoom(*arguments), whyoom(*arguments, env={**os.environ, **GERMAN}))
        )
        catalog = gettext.translation("whyoom", BUILD / "po", ["de"])._catalog
        sentences = [text for text in catalog if isinstance(text, str) and text.count(" ") > 2]
        shown = [text for text in sentences if text in english]
        self.assertTrue(any(catalog[text] in german for text in shown), german)

    def test_explanation(self):
        self.assert_translated("explain", FIXTURES / "oom_leak.pickle")

    def test_thousands_are_separated_by_full_stops(self):
        self.assertRegex(output(["summary", SAMPLE], GERMAN), r"GPU 0: \d+\.\d{3} ")

    def test_help(self):
        self.assert_translated("top", "--help")

    def test_json_keeps_its_keys_and_figures(self):
        self.assert_same_json(GERMAN)

    def test_a_decimal_comma_reaches_only_people(self):
        variables = self.locale_with_decimal_comma()
        self.assertRegex(output(["summary", SAMPLE], variables), r"\d,\d+ GiB")
        self.assert_same_json(variables)

        picture = temporary_folder(self) / "plot.svg"
        output(["export", SAMPLE, "--scale=1.5", "--size=801x601", "-o", picture], variables)
        for element in ElementTree.parse(picture).iter():
            for name in ("x", "y", "width", "height", "d", "viewBox"):
                self.assertNotIn(",", element.get(name, ""))


if __name__ == "__main__":
    main()

"""The desktop file, metainfo, settings schema and icons are valid and agree."""

import configparser
import os
import re
import unittest
from xml.etree import ElementTree

from command import SOURCE
from harness import APP_ID, BUILT_DATA, MIME_TYPE, run_tool
from tap import main

DESKTOP_FILE = BUILT_DATA / f"{APP_ID}.desktop"
METAINFO_FILE = BUILT_DATA / f"{APP_ID}.metainfo.xml"

# The project has no homepage, and Debian 12's AppStream is older than <developer>.
ACCEPTED_APPSTREAM_ISSUES = {"url-homepage-missing", "unknown-tag developer"}


def desktop_entry():
    parser = configparser.ConfigParser(interpolation=None)
    parser.read(DESKTOP_FILE, encoding="utf-8")
    return parser["Desktop Entry"]


class DesktopFile(unittest.TestCase):
    def test_validates_without_hints(self):
        self.assertEqual(run_tool("desktop-file-validate", DESKTOP_FILE).stdout, "")

    def test_icon_exists_in_both_styles(self):
        icon = desktop_entry()["Icon"]
        theme = SOURCE / "data" / "icons" / "hicolor"
        sizes = {f"scalable/apps/{icon}.svg": "128", f"symbolic/apps/{icon}-symbolic.svg": "16"}
        for path, size in sizes.items():
            svg = ElementTree.parse(theme / path).getroot()
            self.assertEqual(svg.get("viewBox"), f"0 0 {size} {size}")


class Metainfo(unittest.TestCase):
    def test_validates(self):
        done = run_tool("appstreamcli", "validate", "--no-net", METAINFO_FILE, check=False)
        issues = set(re.findall(r"^[EWI]: \S+ (.*\S)", done.stdout, re.MULTILINE))
        self.assertEqual(issues - ACCEPTED_APPSTREAM_ISSUES, set(), done.stdout)
        self.assertTrue(issues or done.returncode == 0, done.stdout + done.stderr)

    def test_developer_is_the_holder_of_the_copyright(self):
        name = ElementTree.parse(METAINFO_FILE).findtext("developer/name")
        self.assertRegex((SOURCE / "LICENSE").read_text(), rf"Copyright .* {name}\n")

    def test_agrees_with_the_desktop_file(self):
        component = ElementTree.parse(METAINFO_FILE)
        entry = desktop_entry()
        binaries = [binary.text for binary in component.findall("provides/binary")]
        self.assertEqual(component.findtext("id"), APP_ID)
        self.assertEqual(component.findtext("launchable"), DESKTOP_FILE.name)
        self.assertIn(entry["Exec"].split()[0], binaries)
        self.assertEqual(component.findtext("provides/mediatype"), MIME_TYPE)
        self.assertIn(MIME_TYPE, entry["MimeType"].split(";"))

    def test_newest_release_is_this_version(self):
        release = ElementTree.parse(METAINFO_FILE).find("releases/release")
        self.assertEqual(release.get("version"), os.environ["WHYOOM_VERSION"])


class Settings(unittest.TestCase):
    def test_schema_is_strictly_valid(self):
        run_tool("glib-compile-schemas", "--strict", "--dry-run", SOURCE / "data")

    def test_schema_is_usable_from_the_build_folder(self):
        arguments = ["--schemadir", BUILT_DATA, "get", APP_ID, "color-scheme"]
        done = run_tool("gsettings", *arguments, GSETTINGS_BACKEND="memory")
        self.assertEqual(done.stdout.strip(), "'system'")


if __name__ == "__main__":
    main()

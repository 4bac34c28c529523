"""Checks the Flatpak manifest as far as is possible without the GNOME SDK.

flatpak-builder accepts wrong build systems, permissions and paths until it builds, so those are
checked here.
"""

import json
import re
import unittest

from command import SOURCE
from harness import APP_ID, BUILT_DATA, run_tool
from tap import main

PATH = SOURCE / "flatpak" / f"{APP_ID}.json"
MANIFEST = json.loads(PATH.read_text())
DISPLAY_PERMISSIONS = {"--socket=wayland", "--socket=fallback-x11", "--share=ipc", "--device=dri"}


class Manifest(unittest.TestCase):
    def test_flatpak_builder_knows_every_key(self):
        # Unknown keys and source types are only warnings.
        done = run_tool("flatpak-builder", "--show-manifest", PATH)
        self.assertEqual(done.stderr, "")
        self.assertEqual(json.loads(done.stdout)["id"], APP_ID)

    def test_uses_a_numbered_gnome_runtime(self):
        self.assertEqual(MANIFEST["runtime"], "org.gnome.Platform")
        self.assertEqual(MANIFEST["sdk"], "org.gnome.Sdk")
        self.assertRegex(MANIFEST["runtime-version"], r"^\d+$")

    def test_asks_only_for_a_display_and_to_read_the_list_of_jobs(self):
        expected = {*DISPLAY_PERMISSIONS, "--filesystem=xdg-run/whyoom:ro"}
        self.assertEqual(set(MANIFEST["finish-args"]), expected)

    def test_starts_what_the_desktop_file_starts(self):
        desktop_file = (BUILT_DATA / f"{APP_ID}.desktop").read_text(encoding="utf-8")
        self.assertIn(f"\nExec={MANIFEST['command']} ", desktop_file)

    def test_builds_this_checkout_with_options_that_exist(self):
        module = MANIFEST["modules"][-1]
        self.assertEqual(module["buildsystem"], "meson")
        self.assertTrue((PATH.parent / module["sources"][0]["path"]).samefile(SOURCE))
        declared = re.findall(r"option\(\s*'([\w-]+)'", (SOURCE / "meson_options.txt").read_text())
        for option in module["config-opts"]:
            self.assertIn(option.removeprefix("-D").partition("=")[0], declared)


if __name__ == "__main__":
    main()

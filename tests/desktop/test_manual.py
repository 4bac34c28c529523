"""The manual's links and pictures lead somewhere, and the README lists each of its pages."""

import os
import re
import unittest
from pathlib import Path

import tap

SOURCE = Path(os.environ["WHYOOM_SOURCE"]).resolve()
README = SOURCE / "README.md"
DOCS = SOURCE / "docs"
PAGES = sorted(DOCS.rglob("*.md"))

FENCED_BLOCK = re.compile(r"^ *```.*?^ *```$", re.DOTALL | re.MULTILINE)
CODE_SPAN = re.compile(r"`[^`]*`")
LINK_TARGET = re.compile(r"\]\(([^)\s]+)\)")
PICTURE = re.compile(r"!\[([^\]]*)\]\(([^)\s]+)\)")
HEADING = re.compile(r"^#+ (.+)$", re.MULTILINE)


def read_prose(page):
    return FENCED_BLOCK.sub("", page.read_text())


def find_anchors(page):
    """The names that GitHub gives to the page's headings."""
    headings = HEADING.findall(read_prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def find_links(page):
    """The file and the anchor of each relative link or picture."""
    for target in LINK_TARGET.findall(CODE_SPAN.sub("", read_prose(page))):
        if "://" not in target:
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def find_broken_links(page):
    for path, anchor in find_links(page):
        if not path.exists() or not path.is_relative_to(SOURCE):
            yield os.path.relpath(path, SOURCE)
        elif anchor and anchor not in find_anchors(path):
            yield f"{path.relative_to(SOURCE)}#{anchor}"


def names(paths):
    return sorted(str(path.relative_to(SOURCE)) for path in paths)


class Manual(unittest.TestCase):
    maxDiff = None

    def test_links_lead_somewhere(self):
        for page in [README, *PAGES]:
            with self.subTest(page=str(page.relative_to(SOURCE))):
                self.assertEqual(list(find_broken_links(page)), [])

    def test_the_readme_lists_each_page(self):
        listed = {path for path, _ in find_links(README)}
        self.assertGreater(len(PAGES), 0)
        self.assertEqual(names(set(PAGES) - listed), [])

    def test_each_picture_is_shown_and_described(self):
        shown = set()
        for page in [README, *PAGES]:
            for description, target in PICTURE.findall(read_prose(page)):
                self.assertTrue(description, f"{target} has no text in {page.name}")
                shown.add((page.parent / target).resolve())
        self.assertEqual(names(DOCS.rglob("*.png")), names(shown))


if __name__ == "__main__":
    tap.main()

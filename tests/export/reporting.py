"""What the tests of the HTML report share: an open page, and readers of what it shows."""

import re

from browser import Page, shared_browser
from exporting import ExportCase

TOP_ROWS = "#tree tbody [aria-level='1']"


def numbers_in(text):
    return [int(digits.replace(",", "")) for digits in re.findall(r"\d[\d,]*", text)]


class ReportCase(ExportCase):
    def open(self, source, *options):
        return self.show(self.export(source, "report.html", *options))

    def show(self, path):
        self.path = path
        self.page = Page(shared_browser(), self.path)
        self.addCleanup(self.check_and_close, self.page)
        return self.page

    def check_and_close(self, page):
        page.settle()
        page.close()
        self.assertEqual(page.requests(), [])
        self.assertEqual(page.complaints(), [])

    def pixels(self):
        return self.page.get("#canvas", "toDataURL()")

    def events_in_view(self):
        first, last, *_ = numbers_in(self.page.text("#status"))
        return first, last

    def column_of_bytes(self, selector):
        return [int(text) for text in self.page.get_all(selector, "dataset.bytes")]

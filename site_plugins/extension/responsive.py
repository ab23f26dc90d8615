"""Marks what a narrow screen would otherwise break badly: tables, and command-line options."""

import re
from statistics import fmean
from xml.etree.ElementTree import Element

from markdown.treeprocessors import Treeprocessor

MIN_SENTENCE_LENGTH = 26  # Mean characters a cell. Three such columns do not fit on a phone.
MAX_NAME_LENGTH = 20  # Characters of code in a first column that leave room for a second.
MAX_OPTION_LENGTH = 30  # Characters that fit on one line of a phone.
UNIT_SPACE_PATTERN = re.compile(r"(?<=\d) (?=(m?s|MB)\b)")


class ResponsiveTreeprocessor(Treeprocessor):
    """Labels each cell in a table of sentences with its heading, so CSS can stack its rows."""

    def run(self, root: Element) -> None:
        for code in root.iter("code"):
            if _get_text(code).startswith("-") and len(_get_text(code)) <= MAX_OPTION_LENGTH:
                code.set("class", "bco-option")
        for table in root.iter("table"):
            headings, rows = [_get_text(th) for th in table.iter("th")], table.findall("tbody/tr")
            has_sentences = (
                fmean([len(_get_text(cell)) for row in rows for cell in row[1:]] or [0])
                > MIN_SENTENCE_LENGTH
            )
            name_lengths = [len(_get_text(code)) for code in table.iterfind("tbody/tr/td[1]/code")]
            is_too_wide = len(headings) > 2 or max(name_lengths, default=0) > MAX_NAME_LENGTH
            for row in rows:
                for cell, heading in zip(row, headings, strict=True):
                    cell.text = cell.text and UNIT_SPACE_PATTERN.sub(
                        "\N{NO-BREAK SPACE}", cell.text
                    )
                    if has_sentences and is_too_wide:
                        cell.set("data-heading", heading)


def _get_text(element: Element) -> str:
    return "".join(element.itertext())

"""A page's search entries: the plain text of each section, and the names in each lab."""

import re
from html import escape, unescape
from html.parser import HTMLParser
from typing import TypedDict
from xml.etree.ElementTree import Element, fromstring

LAB_PATTERN = re.compile(r'<bco-lab id="([^"]+)".*?</bco-lab>', re.DOTALL)
# Titles and labels. A lab's results are left out, since they answer the predictions.
LAB_NAME_PATTERN = re.compile(r"<(?:strong|label|option|dt)\b[^>]*>(?:<input[^>]*>|<span>)*([^<]+)")
MATHS_PATTERN = re.compile(r'<span class="katex.*?(<math.*?</math>).*?<!--/maths-->', re.DOTALL)
HIDDEN_CLASSES = {"hint", "solution", "bco-reveal", "headerlink"}
INLINE_TAGS = {"a", "b", "code", "em", "span", "strong"}

# How to write each of MathML's layouts on one line.
LAYOUTS = {
    "mfrac": "{}/{}",
    "msub": "{}_{}",
    "msup": "{}^{}",
    "msubsup": "{}_{}^{}",
    "munder": "{}_{}",
    "munderover": "{}_{}^{}",
}
ACCENTS = str.maketrans("^~˙¨ˉ", "\u0302\u0303\u0307\u0308\u0304")
SPACED_OPERATORS = set("=≈<>≤≥∈∝∣+−±×")


class SearchEntry(TypedDict):
    """One searchable section or lab."""

    location: str
    page: str
    title: str
    text: str


def extract_search_entries(url: str, page: str, html: str) -> list[SearchEntry]:
    """Return an entry for each section and lab, without hints, solutions or revealed answers."""
    sections = _SectionParser(SearchEntry(location=url, page=page, title="", text=""))
    sections.feed(
        MATHS_PATTERN.sub(
            lambda match: escape(_format_maths(fromstring(match[1]))), LAB_PATTERN.sub("", html)
        )
    )
    for lab in LAB_PATTERN.finditer(html):
        title, *names = dict.fromkeys(
            unescape(name).strip() for name in LAB_NAME_PATTERN.findall(lab[0])
        )
        text = " · ".join(filter(None, [lab[1].removeprefix("lab-"), *names]))
        sections.entries.append(
            SearchEntry(location=f"{url}#{lab[1]}", page=page, title=f"Lab: {title}", text=text)
        )
    for entry in sections.entries:
        entry["title"] = " ".join(entry["title"].split()) or page
        entry["text"] = " ".join(entry["text"].split())
    return sections.entries


def _format_maths(maths: Element) -> str:
    """Write a MathML element as one line of plain text."""
    tag, text = maths.tag.rpartition("}")[2], maths.text or ""
    parts = [_format_maths(child) for child in maths]
    if tag == "annotation":
        return ""
    if tag in LAYOUTS:
        atom_pattern = r"[\w.′∑∏\u0300-\u036f\u2061]+"
        grouped = (
            part if re.fullmatch(rf"{atom_pattern}|\(.*\)|\)", part) else f"({part.strip()})"
            for part in parts
        )
        return LAYOUTS[tag].format(*grouped).replace("^′", "′") + " " * (parts[0] in ("∑", "∏"))
    if tag == "mover":
        return parts[0] + parts[1].translate(ACCENTS)
    if tag == "msqrt":
        return f"√({''.join(parts)})"
    if tag in ("mspace", "mtr") or text in SPACED_OPERATORS:
        return f" {text}{''.join(parts)} "
    return {",": ", ", "\u2061": " "}.get(text, text) + "".join(parts)


class _SectionParser(HTMLParser):
    def __init__(self, page_entry: SearchEntry) -> None:
        super().__init__()
        self.page_entry, self.entries = page_entry, [page_entry]
        self.is_in_heading = False
        self.hidden_tags: list[str] = []  # The hidden element, and any of its kind open inside it.

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        classes = (attributes.get("class") or "").split()
        if self.hidden_tags:
            self.hidden_tags += [tag] * (tag == self.hidden_tags[0])
        elif "data-search-exclude" in attributes or HIDDEN_CLASSES.intersection(classes):
            self.hidden_tags = [tag]
        elif re.fullmatch("h[1-6]", tag) and "id" in attributes:
            self.is_in_heading = True
            if tag != "h1":
                location = f"{self.page_entry['location']}#{attributes['id']}"
                self.entries.append(
                    SearchEntry(location=location, page=self.page_entry["page"], title="", text="")
                )
        elif tag not in INLINE_TAGS:
            self.handle_data(" · " if tag == "tr" else " ")

    def handle_endtag(self, tag: str) -> None:
        if tag in self.hidden_tags:
            self.hidden_tags.pop()
        elif re.fullmatch("h[1-6]", tag):
            self.is_in_heading = False

    def handle_data(self, data: str) -> None:
        if not self.hidden_tags:
            self.entries[-1]["title" if self.is_in_heading else "text"] += data

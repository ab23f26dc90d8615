"""Render Views as one self-contained HTML file, with no scripts or external resources."""

from collections.abc import Iterable, Sequence

from bco_core.labkit import Figure, Finding, Table, View
from bco_core.reporting.markup import Markup, build_element
from bco_core.reporting.svg import render_figure, render_legend_key

TITLE = "BCO Lab report"
STYLE = """
:root { color-scheme: light dark; --expert: #0066a6; --learner: #b34c00; --naive: #96398b;
  --other: #00714f; --wrong: #bb1030; --neutral: #656b76; --caution: #805b00; --ink: CanvasText }
@media screen and (prefers-color-scheme: dark) { :root { --expert: #62b8f0; --learner: #f7a04f;
  --naive: #e29ad8; --other: #4dd3a3; --wrong: #ff8593; --neutral: #9aa3b2; --caution: #e6c15c } }
body { max-width: 62rem; margin: 1rem auto; padding: 0 1rem; font: 15px/1.45 system-ui, sans-serif }
h2, p, figcaption { overflow-wrap: anywhere } h2 { font-size: 1.15rem } h3 { font-size: 1rem }
p[class] { margin: .4rem 0; padding-left: 6em } p[class] > span { float: left; margin-left: -6em }
p[class] > span { font-weight: 600 } .good > span { color: var(--other) }
.warning > span { color: var(--caution) } .problem > span { color: var(--wrong) }
.figures { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(24rem, 100%), 1fr));
  gap: 1.5rem; margin: 1.5rem 0 } figure { margin: 0; break-inside: avoid }
figure > svg { width: 100% } figcaption span { margin-left: .7em; white-space: nowrap }
figure p { margin: 0; color: var(--neutral); font-size: 13px } .table { overflow: auto }
table { border-collapse: collapse; margin: 1rem 0; min-width: 100%; font-size: 13px }
caption { font-weight: 700; text-align: left }
th, td { padding: 3px 12px 3px 0; border-bottom: 1px solid #8885; text-align: left }
"""


def render_html_report(views: Iterable[View]) -> str:
    """Return an HTML document with one section for each of `views`."""
    head = build_element(
        "head",
        Markup('<meta charset="utf-8"><meta name="viewport" content="width=device-width">'),
        build_element("title", TITLE),
        build_element("style", Markup(STYLE)),
    )
    main = build_element("main", build_element("h1", TITLE), *map(_render_section, views))
    document = build_element("html", head, build_element("body", main), lang="en")
    return f"<!doctype html>\n{document}\n"


def _render_section(view: View) -> Markup:
    readouts = [
        f"{readout.label}: {readout.text} {readout.unit}".strip() for readout in view.readouts
    ]
    verdicts = []
    for verdict in view.verdicts:
        text = ". ".join(filter(None, (verdict.note, verdict.reasons)))
        verdicts.append(Finding(verdict.name, text, verdict.level, verdict.tag))
    return build_element(
        "section",
        build_element("h2", view.reading),
        build_element("p", ". ".join(readouts) + "."),
        *_render_findings("Verdicts", verdicts),
        *_render_findings("Checks", view.findings),
        *map(_render_table, view.tables),
        build_element("div", *map(_render_captioned_figure, view.figures), class_="figures"),
    )


def _render_findings(heading: str, findings: Sequence[Finding]) -> list[Markup]:
    elements = [build_element("h3", heading)] if findings else []
    for finding in findings:
        badge = build_element("span", finding.tag or finding.level)
        title = build_element("b", finding.title)
        elements.append(build_element("p", badge, title, f" {finding.text}", class_=finding.level))
    return elements


def _render_table(table: Table) -> Markup:
    rows = [_render_row("th", table.header), *(_render_row("td", row) for row in table.rows)]
    element = build_element("table", build_element("caption", table.title), *rows)
    return build_element("div", element, class_="table", tabindex=0)


def _render_row(cell_tag: str, cells: Iterable[str]) -> Markup:
    return build_element("tr", *(build_element(cell_tag, cell) for cell in cells))


def _render_captioned_figure(figure: Figure) -> Markup:
    marks_by_label = {mark.label: mark for mark in figure.marks if mark.label}
    legend: list[str] = []
    for label, mark in marks_by_label.items():
        legend += [" ", build_element("span", render_legend_key(mark), f" {label}")]
    return build_element(
        "figure",
        build_element("figcaption", build_element("b", figure.title), *legend),
        render_figure(figure),
        build_element("p", figure.description),
    )

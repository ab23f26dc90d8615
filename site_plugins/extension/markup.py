"""The templates of the custom elements."""

import json
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup


def _format_json_attribute(value: object) -> Markup:
    """JSON in single quotes, which keeps its many double quotes short."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    for character, entity in (("&", "&amp;"), ("'", "&#39;"), ("<", "&lt;")):
        text = text.replace(character, entity)
    return Markup(f"'{text}'")


_templates = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters["json"] = _format_json_attribute


def render_template(element: str, **values: object) -> str:
    """Render `templates/<element>.html` with `values`."""
    return _templates.get_template(f"{element}.html").render(values)

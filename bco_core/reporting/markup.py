"""Build HTML and SVG elements, escaping every string that is not marked as markup."""

# `html.escape` would import the table of named entities, which the browser would have to fetch.
ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"})


class Markup(str):
    """Serialised HTML or SVG, which is not escaped again. Any plain `str` is text."""


def build_element(tag: str, *children: str, **attributes: object) -> Markup:
    """Serialise an element. In an attribute's name, an underscore stands for a hyphen.

    >>> build_element("p", "1 < 2", class_="good")
    '<p class="good">1 &lt; 2</p>'
    """
    attribute_text = "".join(
        f' {name.rstrip("_").replace("_", "-")}="{str(value).translate(ESCAPES)}"'
        for name, value in attributes.items()
    )
    content = "".join(
        child if isinstance(child, Markup) else child.translate(ESCAPES) for child in children
    )
    return Markup(f"<{tag}{attribute_text}>{content}</{tag}>")

"""Turns a `predict` admonition into a form that reveals the answer when it is submitted."""

from xml.etree.ElementTree import Element, SubElement

from markdown.treeprocessors import Treeprocessor

from site_plugins.cache import BuildError, compute_digest

CORRECT_PREFIX, INCORRECT_PREFIX = "[x] ", "[ ] "


def compute_prediction_id(question: str) -> str:
    """Return the key under which the answer to `question` is saved."""
    return f"prediction/{compute_digest(question)}"


class PredictionTreeprocessor(Treeprocessor):
    """Converts every `predict` admonition."""

    def run(self, root: Element) -> None:
        for admonition in root.findall(".//div[@class='admonition predict']"):
            _convert_to_form(admonition)


def _convert_to_form(admonition: Element) -> None:
    title, *body = admonition
    question = title.text or ""
    options = [item.text or "" for item in body[0]] if body and body[0].tag == "ul" else []
    if sorted(option[:4] for option in options) != [INCORRECT_PREFIX] * (len(options) - 1) + [
        CORRECT_PREFIX
    ]:
        raise BuildError(f'"{question}" needs a list of "- [ ] " options, with one "- [x] "')
    name = compute_prediction_id(question)
    admonition.clear()
    admonition.set("class", "bco-prediction")
    element = SubElement(admonition, "bco-prediction", {"data-id": name})
    # With method="dialog", a submit before the script has loaded does not navigate.
    choices = SubElement(SubElement(element, "form", method="dialog"), "fieldset")
    SubElement(choices, "legend").text = question
    for index, option in enumerate(options):
        label = SubElement(
            choices, "label", {"data-right": str(option[:4] == CORRECT_PREFIX).lower()}
        )
        SubElement(label, "input", type="radio", name=name, value=str(index))
        SubElement(label, "span").text = option[4:]
    button_attributes = {"type": "submit", "data-do": "confirm", "data-search-exclude": ""}
    SubElement(choices, "button", button_attributes).text = "Confirm"
    SubElement(choices, "p", role="status")
    SubElement(admonition, "div", {"class": "bco-reveal"}).extend(body[1:])

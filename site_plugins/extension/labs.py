"""A lab's HTML: its controls, its default result drawn, and the results of its presets."""

from collections.abc import Mapping
from typing import Any

from site_plugins.build_context import BuildContext
from site_plugins.extension.markup import render_template
from site_plugins.result_cache import ResultCache
from site_plugins.runtime.project import list_startup_bundles


def _get_defaults(lab: Mapping[str, Any]) -> dict[str, Any]:
    return {control["name"]: control["default"] for control in lab["controls"]}


def get_lab_view(results: ResultCache, name: str, changes: Mapping[str, Any]) -> Any:
    """Return a lab's View. Settings that mean the same share one result."""
    defaults = _get_defaults(results("lab", name))
    non_default_settings = {
        control: value
        for control, value in sorted(changes.items())
        if control not in defaults or value != defaults[control]
    }
    return results("view", name, non_default_settings)


def render_lab(context: BuildContext, name: str) -> str:
    """Return the HTML of the lab called `name`."""
    results = context.results
    initial_stale_count = results.stale_result_count
    lab = results("lab", name)
    settings = [defaults := _get_defaults(lab)]
    # Ready-made drawings, like presets, have to work without Python.
    drawings = [control for control in lab["controls"] if control["kind"] == "drawing"]
    drawing_settings = [
        {control["name"]: option} for control in drawings for option in control["options"]
    ]
    for changes in [*lab["presets"].values(), *drawing_settings]:
        if defaults | changes not in settings:
            settings.append(defaults | changes)
    precomputed_views = [
        {"settings": changes, "view": get_lab_view(results, name, changes)} for changes in settings
    ]
    data = {key: lab[key] for key in ("long", "controls", "presets")}
    # In a preview an out-of-date result is shown, but the browser has to compute its own.
    data |= {"ready": precomputed_views, "stale": results.stale_result_count > initial_stale_count}
    presets = lab["presets"].items()
    preset = next((title for title, changes in presets if defaults | changes == defaults), "")
    view = context.node_service("view", precomputed_views[0]["view"])
    bundles = " ".join(list_startup_bundles(lab["imports"]))
    return render_template(
        "lab", name=name, lab=lab, preset=preset, data=data, view=view, bundles=bundles
    )

"""One module a lab, in a package for each lesson. Pages call `one_step.py` `one-step`.

A module defines `TITLE`, a frozen dataclass `Settings`, and `run(settings)`, which returns a `View`
or, if it takes long, yields a series of them. It may define `PRESETS`, and `BUTTON` to name the
button that starts a long run. Modules that start with an underscore hold what labs share.
"""

from collections.abc import Iterator, Mapping
from dataclasses import fields
from importlib import import_module
from inspect import isgeneratorfunction
from os import listdir
from typing import Any

from bco_core.labkit import View
from bco_core.labkit.controls import validate_control_value


def list_lab_names() -> list[str]:
    """Return the name of every lab."""
    return sorted(_find_lab_modules(__path__[0], __name__))


def _find_lab_modules(directory: str, package: str) -> dict[str, str]:
    """Return the module name of each lab under `directory`, by the lab's name."""
    module_by_lab: dict[str, str] = {}
    for file in listdir(directory):  # noqa: PTH208, since importing pathlib slows start-up
        stem, _, suffix = file.partition(".")
        if stem[:1] not in "_" and not suffix:
            module_by_lab |= _find_lab_modules(f"{directory}/{file}", f"{package}.{stem}")
        elif stem[:1] not in "_" and suffix in ("py", "pyc"):  # The browser has them compiled.
            module_by_lab[stem.replace("_", "-")] = f"{package}.{stem}"
    return module_by_lab


class Lab:
    """The lab called `name`.

    >>> Lab("observation-cloning").compute_readouts({"perturbation": 0})["policy_gain"]
    '-0.250000'
    """

    def __init__(self, name: str) -> None:
        if not (module := _find_lab_modules(__path__[0], __name__).get(name)):
            raise ValueError(
                f"there is no lab {name!r}; the labs are {', '.join(list_lab_names())}"
            )
        self.module = import_module(module)
        self.controls = {
            field.name: {"name": field.name, "default": field.default, **field.metadata}
            for field in fields(self.module.Settings)
        }
        self.presets: Mapping[str, Mapping[str, Any]] = getattr(self.module, "PRESETS", {})
        self.is_long_running = isgeneratorfunction(self.module.run)

    def build_settings(self, changes: Mapping[str, Any]) -> Any:
        """Return the default settings with `changes`, each checked against its control."""
        if unknown := changes.keys() - self.controls.keys():
            raise ValueError(f"{', '.join(unknown)} is not among {', '.join(self.controls)}")
        values = {
            name: validate_control_value(self.controls[name], value)
            for name, value in changes.items()
        }
        return self.module.Settings(**values)

    def iter_views(self, changes: Mapping[str, Any]) -> Iterator[View]:
        """Yield each View of a run. The last is the result."""
        result = self.module.run(self.build_settings(changes))
        yield from result if self.is_long_running else [result]

    def compute_view(self, changes: Mapping[str, Any]) -> View:
        """Run to the end."""
        *_, last_view = self.iter_views(changes)
        return last_view

    def compute_readouts(self, changes: Mapping[str, Any]) -> dict[str, str]:
        """Run to the end, and return the text of each readout by its name."""
        return {readout.name: readout.text for readout in self.compute_view(changes).readouts}

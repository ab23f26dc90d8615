"""The result of one check, as every method reports it."""

from dataclasses import dataclass
from typing import Literal

type Status = Literal["ok", "warning", "problem"]


@dataclass(frozen=True)
class Check:
    """The result of one check.

    Attributes:
        name: What was checked, such as "Coverage".
        status: "problem" means that the result is withheld unless it is forced.
        text: The finding and its remedy, in full sentences.
    """

    name: str
    status: Status
    text: str

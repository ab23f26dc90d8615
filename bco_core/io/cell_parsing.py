"""Parse the text of table cells as numbers."""

import math
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from bco_core.arrays import Floats

MISSING_VALUE_MARKERS = frozenset(
    ["", "-", "nan", "-nan", "na", "n/a", "#n/a", "<na>", "null", "none", "nat"]
)
BOOLEAN_VALUES = {"true": 1.0, "false": 0.0}
NUMBER_PATTERN = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
# "1,234" is 1.234 or 1234, depending on the locale.
AMBIGUOUS_NUMBER_PATTERN = re.compile(r"\s*[-+−]?[1-9]\d{0,2}[.,]\d{3}\s*")
LIST_PATTERN = re.compile(r"\s*(?:array\(|tensor\()?[\[(]+([^][()]*)[])]+(?:, \w+=.*)?\s*")
# In some locales, a spreadsheet also starts a cell after a semicolon or a tab.
CELL_START = r"(^|[;\t\n])"
FORMULA_LOOKAHEAD = r'(?=[ "]*[-+=@＝＋－＠])'
FORMULA_PATTERN = re.compile(CELL_START + FORMULA_LOOKAHEAD)
ESCAPED_FORMULA_PATTERN = re.compile(f"{CELL_START}'{FORMULA_LOOKAHEAD}")


def escape_formula(cell: str) -> str:
    """Insert an apostrophe wherever a spreadsheet would run `cell` as a formula."""
    return cell if NUMBER_PATTERN.fullmatch(cell) else FORMULA_PATTERN.sub(r"\1'", cell)


def unescape_formula(cell: str) -> str:
    """Invert `escape_formula`.

    >>> unescape_formula(escape_formula("=x;-y")), unescape_formula("'x'")
    ('=x;-y', "'x'")
    """
    return ESCAPED_FORMULA_PATTERN.sub(r"\1", cell)


def normalise_number_text(text: str) -> str:
    """Rewrite the numbers in `text` with ASCII digits, hyphens and decimal points."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-")
    return text.replace(",", ".").replace(" ", "").replace("\t", "")


def parse_number(cell: str) -> float:
    """Parse one cell, or return NaN.

    >>> parse_number(" −1,5 "), parse_number("TRUE"), parse_number("1.5 m")
    (-1.5, 1.0, nan)
    """
    cell = cell.strip().replace("−", "-")
    if NUMBER_PATTERN.fullmatch(cell):
        return float(normalise_number_text(cell))
    return BOOLEAN_VALUES.get(cell.lower(), math.nan)


def is_missing_value(cell: str) -> bool:
    """Return whether `cell` is empty or a missing-value marker, such as "n/a"."""
    return cell.strip().lower() in MISSING_VALUE_MARKERS


def is_non_numeric(cell: str) -> bool:
    """Return whether `cell` is neither a finite number nor a missing value."""
    return not is_missing_value(cell) and not math.isfinite(parse_number(cell))


def split_list_cell(cell: str) -> list[str]:
    """Return the items of a list as Python, NumPy or PyTorch prints it, or [] if it is no list.

    >>> split_list_cell("[0.1, 2]"), split_list_cell("array([1 2], dtype=int8)")
    (['0.1', '2'], ['1', '2'])
    >>> split_list_cell("(np.float64(1.5),)")
    ['1.5']
    """
    unwrapped_cell = re.sub(r"np\.\w+\((.*?)\)", r"\1", cell) if "np." in cell else cell
    match = LIST_PATTERN.fullmatch(unwrapped_cell)
    # (0.5) and (0,5) are negative numbers in accounting notation, not tuples.
    if not match or not re.search(r"\[|,[ )]", cell):
        return []
    return match[1].replace(",", " ").split()


def is_decimal_mark(mark: str, cells: Sequence[str]) -> bool:
    """Return whether a number in `cells` uses `mark` where it cannot separate thousands."""
    if mark not in "".join(cells):
        return False
    return any(
        math.isfinite(parse_number(cell))
        for cell in cells
        if mark in cell and not AMBIGUOUS_NUMBER_PATTERN.fullmatch(cell)
    )


def parse_numbers(cells: Sequence[str], joined_cells: str) -> Floats:
    """Parse `cells`, with NaN for any that is not a finite number.

    `joined_cells` is the same cells joined by NUL, which is much faster to search.
    """
    if "," in joined_cells or "−" in joined_cells:
        cells = joined_cells.replace(",", ".").replace("−", "-").split("\0")
    if "_" in joined_cells:  # Like `float`, NumPy would parse 1_2 as 12.
        values = _parse_distinct_cells(cells)
    else:
        try:
            values = np.array([cell or "nan" for cell in cells] if "" in cells else cells, float)
        except ValueError:
            values = _parse_distinct_cells(cells)
    return np.where(np.isinf(values), np.nan, values)


def _parse_distinct_cells(cells: Sequence[str]) -> Floats:
    value_by_cell = {cell: parse_number(cell) for cell in set(cells)}
    return np.array([value_by_cell[cell] for cell in cells], float)

"""Format user-supplied names and numbers for messages."""

from collections.abc import Sequence

ELLIPSIS = "..."


def sanitise_text(text: str, max_length: int = 60) -> str:
    """Replace unprintable characters with spaces, and truncate to `max_length` characters."""
    text = "".join(character if character.isprintable() else " " for character in text).strip()
    return text if len(text) <= max_length else text[: max_length - len(ELLIPSIS)] + ELLIPSIS


def format_list(names: Sequence[object], max_item_count: int = 8) -> str:
    """Join the first `max_item_count` of `names` with commas, and count the rest."""
    text = ", ".join(sanitise_text(str(name)) for name in names[:max_item_count])
    omitted_count = len(names) - max_item_count
    return f"{text} and {omitted_count:,} more" if omitted_count > 0 else text


def format_percentage(fraction: float) -> str:
    """Format `fraction` as a percentage, without rounding it up to 100%.

    Examples:
        >>> format_percentage(0.864), format_percentage(0.9997)
        ('86%', 'over 99%')
    """
    return "over 99%" if fraction > 0.99 else f"{fraction:.0%}"

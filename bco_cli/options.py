"""The flags that override how a log is read, and the flag for each Python keyword."""

import argparse
from collections.abc import Sequence

from bco_core.logs import Options
from bco_core.reporting.option_names import OptionTranslator

# Fields of `Options` whose flag has the same name and value.
DIRECT_FIELDS = "actions", "states", "ignore", "episode", "time", "action_kind", "delay", "encoding"
OUTPUT_KEYWORDS = "out", "format", "force", "overwrite", "link_videos", "chunk_size"
SINGLE_COLUMN_ROLES = "episode", "time"

FLAG_TRANSLATOR = OptionTranslator(
    {keyword: f"--{keyword.replace('_', '-')}" for keyword in DIRECT_FIELDS + OUTPUT_KEYWORDS}
    | {"learner_roles": "--learner-role", "expert_roles": "--expert-role", "pairs": "--pair"}
)


def add_override_arguments(parser: argparse.ArgumentParser, log_kinds: Sequence[str] = ()) -> None:
    """Add the flags for any log, and those for each of `log_kinds`: "learner" or "expert"."""
    group = parser.add_argument_group("overrides", "Each is otherwise read from the logs.")
    for flag, help_text in (
        ("--actions", "the action columns, or a recording's topics or fields"),
        ("--states", "the state columns, or a recording's topics or fields"),
        ("--ignore", "columns, topics or fields to leave out"),
    ):
        group.add_argument(
            flag, metavar="A,B", type=_split_names, action="extend", default=[], help=help_text
        )
    group.add_argument("--episode", metavar="COLUMN", help="the column that names the episode")
    group.add_argument("--time", metavar="COLUMN", help="the column of times or steps")
    for log_kind in log_kinds:
        for role in SINGLE_COLUMN_ROLES:
            help_text = f"--{role}, for the {log_kind}'s log alone"
            group.add_argument(f"--{log_kind}-{role}", metavar="COLUMN", help=help_text)
        group.add_argument(
            f"--{log_kind}-role",
            metavar=("COLUMN", "ROLE"),
            nargs=2,
            action="append",
            default=[],
            help=f"make one of the {log_kind}'s columns state, action, episode, time or ignore",
        )
    if "expert" in log_kinds:
        group.add_argument(
            "--pair",
            metavar=("LEARNER_NAME", "EXPERT_NAME"),
            nargs=2,
            action="append",
            default=[],
            help="a state or an action that has another name in the expert's log",
        )
    group.add_argument(
        "--action-kind",
        choices=("auto", "discrete", "continuous"),
        default="auto",
        help="whether actions take a few fixed values",
    )
    if "learner" in log_kinds:
        group.add_argument(
            "--delay",
            metavar="STEPS",
            type=int,
            help="how late actions take effect; -1 if each is written beside the state it led to",
        )
    group.add_argument("--encoding", default="auto", help="of text files, such as cp1251")


def build_options(arguments: argparse.Namespace) -> Options:
    """Return the override flags as `Options`. Raise a `LogError` if a value is invalid."""
    flag_values = vars(arguments)
    fields = {name: flag_values[name] for name in DIRECT_FIELDS if name in flag_values}
    for log_kind in ("learner", "expert"):
        roles_by_column = {}
        for role in SINGLE_COLUMN_ROLES:
            if column_name := flag_values.get(f"{log_kind}_{role}"):
                roles_by_column[column_name] = role
        roles_by_column.update(flag_values.get(f"{log_kind}_role", ()))
        fields[f"{log_kind}_roles"] = roles_by_column
    return Options(**fields, pairs=dict(flag_values.get("pair", ())))


def format_error(error: Exception, arguments: argparse.Namespace) -> str:
    """Return the message of `error` with flags for keywords. Names in `arguments` are unchanged."""
    user_names: list[str] = []
    for value in vars(arguments).values():
        user_names += map(str, value if isinstance(value, list) else [value])
    return FLAG_TRANSLATOR.translate_message(str(error), user_names)


def _split_names(text: str) -> list[str]:
    return text.split(",")

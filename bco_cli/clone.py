"""`bco clone`: train a policy on a labelled log, and save or export it."""

import argparse
from pathlib import Path

from bco_cli import EXIT_SUCCESS
from bco_cli.errors import handle_errors
from bco_cli.model_output import MODEL_SUFFIX, ONNX_SUFFIX, check_model_path, save_model
from bco_cli.options import FLAG_TRANSLATOR, add_override_arguments, build_options
from bco_cli.progress_bar import run_with_progress_bar
from bco_core.logs.cloning import iter_clone_log


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `bco clone` to `parser`."""
    parser.epilog = "Exit status: 0 policy saved, 2 bad input, 3 too few labels."
    parser.add_argument(
        "labelled", metavar="LABELLED", help="from bco label, or a log with actions"
    )
    parser.add_argument(
        "--out", metavar="FILE", type=Path, required=True, help="policy.bco, or policy.onnx"
    )
    parser.add_argument("--force", action="store_true", help="clone withheld labels too")
    parser.add_argument(
        "--chunk-size",
        metavar="STEPS",
        type=int,
        help="actions to predict at once; by default chosen",
    )
    add_override_arguments(parser)


@handle_errors("clone")
def run_command(arguments: argparse.Namespace) -> int:
    """Train and save the policy, print the report, and return the exit status."""
    check_model_path(arguments.out, arguments.labelled, [MODEL_SUFFIX, ONNX_SUFFIX])
    work = iter_clone_log(
        arguments.labelled,
        build_options(arguments),
        force=arguments.force,
        chunk_size=arguments.chunk_size,
    )
    result = run_with_progress_bar(work)
    result.checks = FLAG_TRANSLATOR.translate_checks(result.checks, result.read_summary)
    save_model(result.policy, arguments.out)
    print(f"{result}\nWrote {arguments.out}.")
    return EXIT_SUCCESS

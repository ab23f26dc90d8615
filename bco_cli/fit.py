"""`bco fit`: fit the inverse model once, for any number of expert logs."""

import argparse
from pathlib import Path

from bco_cli import EXIT_SUCCESS
from bco_cli.errors import handle_errors
from bco_cli.model_output import MODEL_SUFFIX, check_model_path, save_model
from bco_cli.options import FLAG_TRANSLATOR, add_override_arguments, build_options
from bco_cli.progress_bar import run_with_progress_bar
from bco_core.logs import CannotLabelError
from bco_core.logs.learner import iter_fit_log


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `bco fit` to `parser`."""
    parser.epilog = "Exit status: 0 model saved, 2 bad input, 3 too little data."
    parser.add_argument("learner", metavar="LEARNER", help="log with actions: file or directory")
    parser.add_argument("--out", metavar="FILE", type=Path, required=True, help="such as robot.bco")
    add_override_arguments(parser, ["learner"])


@handle_errors("fit")
def run_command(arguments: argparse.Namespace) -> int:
    """Fit and save the model, print the report, and return the exit status."""
    check_model_path(arguments.out, arguments.learner, [MODEL_SUFFIX])
    result = run_with_progress_bar(iter_fit_log(arguments.learner, build_options(arguments)))
    result.checks = FLAG_TRANSLATOR.translate_checks(result.checks, result.learner)
    if not result.inverse:
        print(result)
        raise CannotLabelError(result.checks)
    save_model(result.inverse, arguments.out)
    print(f"{result}\nWrote {arguments.out}.")
    return EXIT_SUCCESS

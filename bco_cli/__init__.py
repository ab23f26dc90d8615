"""The `bco` command. Each subcommand is a module with `add_arguments` and `run_command`."""

import argparse
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

# The last two are the statuses that a shell reports for SIGINT and SIGPIPE.
EXIT_SUCCESS = 0
EXIT_BAD_INPUT = 2
EXIT_CANNOT_LABEL = 3
EXIT_INTERRUPTED = 130
EXIT_BROKEN_PIPE = 141

COMMAND_SUMMARIES = {
    "serve": "build the site and serve it on this computer",
    "fit": "fit an inverse model to a learner's log, and save it",
    "label": "infer the actions in an expert's log from a learner's log or model",
    "clone": "train a policy on a labelled log, and save or export it",
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the subcommand in `arguments` (default: `sys.argv`) and return its exit status."""
    if arguments is None:
        arguments = sys.argv[1:]
        # pyarrow's own allocator reserves a gigabyte, and keeps what a finished batch has freed.
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    try:
        try:
            namespace = _build_parser(arguments).parse_args(arguments)
            return int(namespace.run_command(namespace))
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        with suppress(OSError):  # The terminal may have hung up.
            print("bco: stopped.", file=sys.stderr)
        return EXIT_INTERRUPTED
    except BrokenPipeError:
        # Python flushes standard output again at exit, which would raise a second time.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return EXIT_BROKEN_PIPE


def _build_parser(arguments: Sequence[str]) -> argparse.ArgumentParser:
    """Import only the requested subcommand, so that none pays for the imports of the rest."""
    requested_name = next((name for name in arguments if name in COMMAND_SUMMARIES), None)
    parser = argparse.ArgumentParser(prog="bco", description="BCO Lab on the command line.")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMAND_SUMMARIES.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if name == requested_name:
            module = import_module(f"bco_cli.{name}")
            module.add_arguments(subparser)
            subparser.set_defaults(run_command=module.run_command)
    return parser

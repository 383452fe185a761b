"""`airflow runbook ...`: the `runbook` command, on the ledger that Airflow knows."""

import argparse
import logging
import os
import sys
from typing import Any


def get_cli_commands() -> list[Any]:
    from airflow.cli.cli_config import ActionCommand, Arg

    about = "A command and its arguments. Give none to list them."
    words = Arg(("words",), nargs=argparse.REMAINDER, help=about)  # type: ignore[no-untyped-call]
    return [ActionCommand("runbook", "Look at and act on the jobs in the runbook ledger", _run, [words])]


def _run(arguments: argparse.Namespace) -> None:
    # Airflow logs to standard output, where it would spoil our JSON.
    for handler in logging.getLogger().handlers:
        if isinstance(handler, logging.StreamHandler) and handler.stream is sys.stdout:
            handler.setStream(sys.stderr)

    from airflow_runbook.ledgers import find_outside_task
    from runbook_core import RunbookError
    from runbook_core.cli import main

    words = arguments.words or ["--help"]
    try:
        # Not as --ledger, which some commands lack. A pasted --ledger also gets its hidden password from here.
        os.environ["RUNBOOK_LEDGER"] = find_outside_task().url.render_as_string(hide_password=False)
    except RunbookError as error:
        if not any(word.partition("=")[0] in ("--help", "--ledger") for word in words):
            sys.exit(f"Error: {error}")
    main(words, prog_name="airflow runbook")

"""What the commands share: their common options, and how they print."""

import getpass
import json
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import click

from runbook_core.contract.errors import NoLedger, RunbookError
from runbook_core.contract.text import plain
from runbook_core.decide.masking import MASK
from runbook_core.ledger import jobs
from runbook_core.ledger.database import Ledger, Transaction
from runbook_core.report.fixes import NO_REASON

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")

_GIVEN_LEDGER = "runbook.ledger"


def _ledger(ctx: click.Context, _: click.Parameter, location: str | None) -> Ledger:
    if location is not None and not location.strip():
        raise click.BadParameter("it is empty. Give a URL or a path, or leave the option out.")
    ledger = Ledger(location)
    if location is not None:
        if MASK in (ledger.url.password, *ledger.url.query.values()):
            ledger = _with_password(ledger)
        ctx.meta[_GIVEN_LEDGER] = ledger
    return ctx.with_resource(ledger)


def _with_password(pasted: Ledger) -> Ledger:
    """A printed command hides the password. It comes from RUNBOOK_LEDGER, the keyboard, or libpq's own settings."""
    if str(usual := Ledger()) == str(pasted):
        return usual
    ask = sys.stdin.isatty() and "PGPASSWORD" not in os.environ
    typed = click.prompt(f"Password for {pasted}", "", hide_input=True, show_default=False, err=True) if ask else ""
    hidden = [name for name, value in pasted.url.query.items() if value == MASK]
    return Ledger(pasted.url.difference_update_query(hidden)._replace(password=typed or None))


ledger_option = click.option(
    "--ledger",
    metavar="URL",
    callback=_ledger,
    help="A database URL or a SQLite file. Else RUNBOOK_LEDGER, else a file in your data folder.",
)
"""Passes `ledger`, a `Ledger` that is not yet open and that is closed when the command ends."""

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def given_ledger() -> Ledger | None:
    """The ledger that `--ledger` named. Printed commands must name it too: see `fixes.at_ledger`."""
    ledger: Ledger | None = click.get_current_context().meta.get(_GIVEN_LEDGER)
    return ledger


def _who(ctx: click.Context, _: click.Parameter, who: str | None) -> str:
    try:
        return getpass.getuser() if who is None else who
    except (KeyError, OSError):
        raise click.UsageError("This account has no login name. Say who you are with --by.", ctx) from None


def _why(ctx: click.Context, _: click.Parameter, why: str) -> str:
    if not why.strip(f"{NO_REASON}…'\" \t\r\n"):
        raise click.BadParameter(f"put your reason in place of {why!r}. It goes on the record.")
    return why


by_option = click.option("--by", "who", metavar="NAME", callback=_who, help="Who does it. Your login name by default.")
why_option = click.option("--why", metavar="TEXT", required=True, callback=_why, help="The reason, for the record.")


def who_and_why(command: F) -> F:
    """Passes `who` and `why`."""
    return why_option(by_option(command))


def job_named(tx: Transaction, typed: str | None) -> jobs.JobRecord:
    """The job that a person typed. It may be left out of a ledger that has only one."""
    if typed is not None:
        return jobs.named(tx, typed)
    known = jobs.every(tx)
    if len(known) == 1:
        return known[0]
    if not known:
        raise RunbookError(f"The ledger at {tx.ledger} has no job yet.")
    raise RunbookError(f"The ledger has {len(known)} jobs. Name one: {', '.join(job.name for job in known)}.")


def job_and_item(tx: Transaction, names: Sequence[str], sweeping: str | None = None) -> tuple[jobs.JobRecord, str]:
    """Reads `[JOB] ITEM`. `sweeping` names the flags that would do instead of an item."""
    if len(names) > 2:
        raise click.UsageError("Give a job and one item. Quote an id that has spaces.")
    if names_no_item(tx, names):
        raise click.UsageError(f"Name an item after the job{f', or give {sweeping}' if sweeping else ''}.")
    return job_named(tx, names[0] if len(names) == 2 else None), names[-1]


def names_no_item(tx: Transaction, names: Sequence[str]) -> bool:
    """A lone word is an item, unless a job has that name."""
    return not names or (len(names) == 1 and any(job.name.casefold() == names[0].casefold() for job in jobs.every(tx)))


def read_if_known(ledger: Ledger, job: str, read: Callable[[Transaction, jobs.JobRecord], T]) -> T | None:
    """For a command that can do without a ledger. One that `--ledger` names must exist: it may be mistyped."""
    try:
        ledger.open()
    except NoLedger:
        if given_ledger():
            raise
        return None
    with ledger.read() as tx:
        record = jobs.find(tx, job)
        return read(tx, record) if record else None


def echo(text: str) -> None:
    """Print text in which nothing can steer the terminal."""
    click.echo(plain(text, keep_newlines=True))


def echo_json(data: Any) -> None:
    """Print JSON data, in which times and models may stand for themselves."""
    click.echo(json.dumps(data, indent=2, default=as_data))


def as_data(value: Any) -> Any:
    return value.model_dump() if hasattr(value, "model_dump") else value.isoformat()

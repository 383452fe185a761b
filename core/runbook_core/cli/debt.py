"""`runbook debt`."""

import json
import sys
from collections.abc import Iterable

import click

from runbook_core.cli.options import as_data, echo, given_ledger, job_named, json_option, ledger_option
from runbook_core.contract.text import cut, plain
from runbook_core.ledger import actions, items, jobs
from runbook_core.ledger.database import Ledger
from runbook_core.report.fixes import location, spell_id
from runbook_core.report.model import Debt
from runbook_core.report.outstanding import Outstanding
from runbook_core.report.problems import at_ledger_each
from runbook_core.report.text import joined

_COLUMNS = ("job", "date", "item", "outputs", "reason", "state", "age", "incurred by", "evidence")
_MAX_CELL_CHARS = 1000


@click.command()
@click.argument("job", required=False)
@click.option("--date", metavar="DATE", help="Only this business date.")
@click.option("--all", "in_full", is_flag=True, help="One line for each debt, with tabs between its columns.")
@ledger_option
@json_option
def debt(job: str | None, date: str | None, in_full: bool, ledger: Ledger, as_json: bool) -> None:
    """Show all that is owed now, and what to do about it.

    With no JOB, it shows every job.
    """
    with ledger.open().read() as tx:
        records = jobs.every(tx) if job is None else [job_named(tx, job)]
        found = [Outstanding(tx, r, None if date is None else actions.date_label(tx, r, date)) for r in records]
        debts = ((each.job.name, entry) for each in found for entry in each.debts())
        if as_json:
            _stream_json(debts)
        elif in_full:
            _stream_lines(debts)
        else:
            place = location(given_ledger())
            texts = (joined(each.headline(), at_ledger_each(each.sections(), place)) for each in found)
            echo("\n\n".join(texts) or "The ledger has no job yet.")


def _stream_json(debts: Iterable[tuple[str, Debt]]) -> None:
    separator = ""
    sys.stdout.write("[")
    for job, entry in debts:
        sys.stdout.write(f"{separator}\n{json.dumps({'job': job, **entry.model_dump()}, default=as_data)}")
        separator = ","
    sys.stdout.write("\n]\n")


def _stream_lines(debts: Iterable[tuple[str, Debt]]) -> None:
    click.echo("\t".join(_COLUMNS))
    for batch in items.batches(debts, 1000):
        click.echo("\n".join(_line(job, entry) for job, entry in batch))


def _line(job: str, entry: Debt) -> str:
    held = "held" if entry.held else "due"
    cells = (job, entry.business_date, _as_text(spell_id(entry.item)), ",".join(entry.outputs), entry.reason, held)
    evidence = plain(cut(entry.evidence, _MAX_CELL_CHARS))
    return "\t".join([*cells, str(entry.age), entry.incurred_by, _as_text(evidence)])


def _as_text(cell: str) -> str:
    """A spreadsheet would take some first characters for a formula or a quotation."""
    return f"'{cell}" if cell.lstrip().startswith(tuple('=+-@"')) else cell

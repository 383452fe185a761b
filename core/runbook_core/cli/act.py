"""What a person decides: `runbook release`, `resolve`, `write-off` and `resume`."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Literal

import click

from runbook_core.cli.options import (
    echo,
    echo_json,
    given_ledger,
    job_and_item,
    job_named,
    json_option,
    ledger_option,
    names_no_item,
    who_and_why,
)
from runbook_core.contract.clock import utc
from runbook_core.contract.keys import UNDATED, unescape_id
from runbook_core.ledger import actions
from runbook_core.ledger.database import Ledger
from runbook_core.ledger.jobs import JobRecord
from runbook_core.report.fixes import WHY, at_ledger, command, remedy, rerun
from runbook_core.report.wording import counted, shown_id

_names = click.argument("names", nargs=-1, metavar="[JOB] [ITEM]")
_date = click.option("--date", metavar="DATE", help="Only this business date.")
_output = click.option("--output", metavar="NAME", help="Only this output or follow-up.")


def _recorded(action: Callable[..., None]) -> Callable[..., None]:
    return who_and_why(ledger_option(json_option(action)))


@click.command()
@_names
@click.option("--same-error", is_flag=True, help="Also every item that is held with this item's error.")
@click.option("--all", "everything", is_flag=True, help="Everything in quarantine.")
@_recorded
def release(
    names: tuple[str, ...], same_error: bool, everything: bool, who: str, why: str, ledger: Ledger, as_json: bool
) -> None:
    """Make quarantined work due again."""
    job, item = _subject(ledger, names, everything, "--all")
    action = actions.release(ledger, job.name, item, same_error=same_error, who=who, why=why)
    _tell(job, action, as_json, f"Released {_extent(action)}.", due=True)


@click.command()
@_names
@click.option("--delivered", is_flag=True, help="It arrived, so it is done.")
@click.option("--not-delivered", is_flag=True, help="It did not, so it is due again.")
@_date
@_output
@click.option("--location", metavar="TEXT", help="Where it arrived, for the record and for follow-ups.")
@click.option("--vanished", is_flag=True, help="Everything that vanished from the target.")
@click.option("--all", "everything", is_flag=True, help="Everything that waits to be resolved.")
@_recorded
def resolve(
    names: tuple[str, ...],
    delivered: bool,
    not_delivered: bool,
    date: str | None,
    output: str | None,
    location: str | None,
    vanished: bool,
    everything: bool,
    who: str,
    why: str,
    ledger: Ledger,
    as_json: bool,
) -> None:
    """Say whether a piece with an unknown outcome, or one that vanished, was delivered."""
    if delivered == not_delivered:
        raise click.UsageError("Look at the destination, then give either --delivered or --not-delivered.")
    job, item = _subject(ledger, names, everything or (vanished and len(names) < 2), "--vanished or --all")
    if location is not None and (item is None or not delivered):
        raise click.UsageError("--location is for one item that was delivered.")
    action = actions.resolve(
        ledger,
        job.name,
        item,
        delivered=delivered,
        date=date,
        output=output,
        location=location,
        vanished=vanished,
        who=who,
        why=why,
    )
    _tell(job, action, as_json, f"Resolved {_extent(action)} as {'not ' * not_delivered}delivered.", due=not_delivered)


@click.command("write-off")
@_names
@_date
@_output
@click.option("--missed", is_flag=True, help="The dates that are too old for a run to catch up on.")
@click.option("--all", "everything", is_flag=True, help="Every item's debt, and the dates that were never listed.")
@_recorded
def write_off(
    names: tuple[str, ...],
    date: str | None,
    output: str | None,
    missed: bool,
    everything: bool,
    who: str,
    why: str,
    ledger: Ledger,
    as_json: bool,
) -> None:
    """End debt without delivering it.

    JOB and --date alone write off a date that no run could list. For a date that has items, add --all.
    """
    if missed and (everything or output):
        raise click.UsageError("--missed takes whole dates, and goes with neither --all nor --output.")
    with ledger.open().read() as tx:
        whole_date = False
        if date is not None and output is None and not everything and names_no_item(tx, names):
            whole_date = actions.is_unlisted(tx, job_named(tx, names[0] if names else None), date)
    job, item = _subject(ledger, names, everything or missed or whole_date, "--all")
    only: Literal["missed", "unlisted"] | None = "missed" if missed else "unlisted" if whole_date else None
    action = actions.write_off(ledger, job.name, item, date=date, output=output, only=only, who=who, why=why)
    extent = counted(action.count, "date") if only else _extent(action)
    _tell(job, action, as_json, f"Wrote off {extent}. No run will deliver that.", due=False)


@click.command()
@click.argument("job", required=False)
@_recorded
def resume(job: str | None, who: str, why: str, ledger: Ledger, as_json: bool) -> None:
    """End a job's suspension."""
    with ledger.open().read() as tx:
        record = job_named(tx, job)
    _tell(record, actions.resume(ledger, record.name, who=who, why=why), as_json, f"Resumed {record.name}.", due=True)


def _subject(ledger: Ledger, names: tuple[str, ...], sweeping: bool, flags: str) -> tuple[JobRecord, str | None]:
    """An action on many items is never what a forgotten argument means."""
    with ledger.open().read() as tx:
        if not sweeping:
            return job_and_item(tx, names, flags)
        if len(names) > 1:
            raise click.UsageError("Give an item or a flag that takes many, not both.")
        return job_named(tx, names[0] if names else None), None


def _extent(action: actions.Action) -> str:
    token, label = action.subject.token, action.subject.label
    date = f" of {label}" if label not in (None, UNDATED) else ""
    if token is None:
        return counted(action.count, "debt") + date
    return f"item {shown_id(unescape_id(token))}{date or f' on {action.count:,} dates' * (action.count > 1)}"


def _tell(job: JobRecord, action: actions.Action, as_json: bool, done: str, *, due: bool) -> None:
    if as_json:
        subject = asdict(action.subject)
        token = subject.pop("token")
        about = {"item": token and unescape_id(token), "business_date": subject.pop("label"), **subject}
        echo_json({"job": job.name, **asdict(action), "at": utc(action.at), "subject": about})
        return
    lines = [f"{done} On the record as {action.who}."]
    if not action.applied:
        lines.append("A pass is writing now, so this takes effect when that pass ends.")
    elif job.state.suspended and action.kind != "resume":
        resume_it = at_ledger(command("resume", job.name, None, WHY), given_ledger())
        lines.append(f"The job is still suspended. To end that now: {resume_it}")
    elif due:
        run_it, remark, _ = remedy(at_ledger(rerun(job.source), given_ledger()))
        lines.append(f"The next run takes it up. To start one now: {run_it or remark}")
    echo("\n".join(lines))

"""A run's report, read from the ledger as it stands."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from runbook_core.contract.clock import utc
from runbook_core.contract.errors import RunbookError, did_you_mean
from runbook_core.contract.keys import UNDATED, unescape_id
from runbook_core.contract.shape import name_of
from runbook_core.decide.classes import CONFINED
from runbook_core.decide.progress import Pending, State, decode
from runbook_core.ledger import events, items, periods, runs
from runbook_core.ledger.database import Transaction
from runbook_core.ledger.jobs import JobRecord
from runbook_core.ledger.runs import RunRecord
from runbook_core.ledger.tables import IS_OPEN
from runbook_core.ledger.tallies import five_counts
from runbook_core.report.entries import IS_DEBT, Entries
from runbook_core.report.fixes import WHY, command, location, rerun
from runbook_core.report.model import (
    MAX_LISTED,
    Blocker,
    Check,
    Counts,
    Delivery,
    Failure,
    OtherDate,
    Repair,
    Repayment,
    Report,
    Violation,
)


def own_rows(job: JobRecord, run: RunRecord) -> list[items.Condition]:
    """The rows that a run's counts cover. A queue has no dates, so there it is what the run took on or left queued."""
    return [items.on_date(UNDATED), items.written_by(run.run_id)] if job.queue else [items.on_date(run.label)]


def bare_report(job: JobRecord, run: RunRecord, **parts: Any) -> Report:
    """The header of a finished run's report, with any other `parts`."""
    header = {
        "run_id": run.run_id,
        "job": job.name,
        "owner": job.owner,
        "version": job.definition["version"],
        "status": run.status,
        "cause": run.cause,
        "business_date": run.label,
        "interval_start": utc(run.period_start),
        "interval_end": utc(run.period_end),
        "started_at": utc(run.started_at),
        "finished_at": utc(run.finished_at or run.started_at),
        "display_timezone": job.constants.display_timezone,
        "backfill": run.backfill,
        "passes": max(run.memory.passes, 1),
        "counts": run.counts or {},
        "rerun": rerun(job.source, run.label if run.backfill else None),
    }
    return Report.model_validate(header | parts)


def build_report(
    tx: Transaction,
    job: JobRecord,
    run: RunRecord,
    *,
    checks: Sequence[Check] = (),
    warnings: Sequence[str] = (),
    run_failure: Failure | None = None,
) -> Report:
    """`run` must have its status and counts. `run_failure` is listed unless an item's failure already shows it."""
    lists = _Lists()
    lists.extend("blockers", job_blockers(tx, job))
    lists.extend("failures", _bad_entries(run))
    _add_open_rows(lists, tx, job, run)
    if run_failure and not any(failure.failure_class == "A" for failure in lists.entries["failures"]):
        lists.entries["failures"].insert(0, run_failure)
    _add_events(lists, tx, run)
    delivered = _add_deliveries(lists, tx, job, run)
    open_rows = items.count_by(tx, job.id, ["label", "state", "pending"], IS_OPEN)
    lists.extend("other_dates", _other_dates(tx, job, run, delivered, {label for label, _, _ in open_rows}))
    queued = sum(count for (_, *stands), count in open_rows.items() if stands == [State.QUEUED, Pending.DUE])
    return bare_report(
        job,
        run,
        checks=checks,
        warnings=warnings,
        delivered=sum(delivered.values()),
        next=_next_step(tx, job, queued),
        ledger=location(tx.ledger),
        omitted={
            name: n - len(lists.entries[name]) for name, n in lists.totals.items() if n > len(lists.entries[name])
        },
        **lists.entries,
    )


def with_ids(tx: Transaction, job: JobRecord, run: RunRecord, report: Report) -> Report:
    own = own_rows(job, run)
    done = items.tokens(tx, job.id, *own, items.in_state(State.DONE))
    return report.with_ids(done, items.tokens(tx, job.id, *own, IS_OPEN, ~items.in_state(State.DONE)))


def stored_report(tx: Transaction, run_id: str) -> Report | None:
    """None if the run has none, or it is damaged."""
    try:
        report = Report.from_json(runs.stored_report(tx, run_id) or "")
    except ValueError:
        return None
    return report if report.run_id == run_id else None


def find_report(tx: Transaction, job: JobRecord, run_id: str | None = None) -> Report:
    """The report of this run, else of the job's latest finished one, with its ids as they stand now."""
    run = runs.find(tx, run_id.strip().lower()) if run_id else runs.last_finished(tx, job.id)
    if run is None or run.job_id != job.id:
        if not run_id:
            raise RunbookError(f"The job {job.name!r} has no finished run.")
        known = (run.run_id for run in runs.latest(tx, job.id, MAX_LISTED))
        raise RunbookError(f"The job {job.name!r} has no run {run_id!r}.{did_you_mean(run_id, known)}")
    if (report := stored_report(tx, run.run_id)) is None:
        raise RunbookError(f"Run {run.run_id} has {'a damaged report' if run.status else 'not finished'}.")
    return with_ids(tx, job, run, report)


def job_blockers(tx: Transaction, job: JobRecord) -> Iterator[Blocker]:
    """What waits for a person and belongs to no one item."""
    if job.state.suspended:
        fix = command("resume", job.name, None, WHY)
        yield Blocker(kind="suspended", what=job.state.suspended, owner=job.owner, fix=fix)
    unlisted = periods.in_state(tx, job.id, "due", "missed")
    if missed := [period.label for period in unlisted if period.state == "missed"]:
        span = missed[0] if len(missed) == 1 else f"{len(missed):,} dates from {missed[0]} to {missed[-1]}"
        fix = f"{rerun(job.source, missed[0])}  # for each; or {command('write-off', job.name, None, '--missed', WHY)}"
        what = f"No run planned {span}, and a run can't catch up on that by itself."
        yield Blocker(kind="missed dates", business_date=missed[0], what=what, owner=job.owner, fix=fix)
    for period in unlisted:
        if period.state == "due" and period.problem:
            give_up = command("write-off", job.name, None, WHY, date=period.label)
            fix = f"{rerun(job.source, period.label)}  # or {give_up}"
            yield Blocker(
                kind="unlisted date", business_date=period.label, what=period.problem, owner=job.owner, fix=fix
            )


def _next_step(tx: Transaction, job: JobRecord, queued: int) -> str:
    if job.state.suspended:
        return "Nothing, until a person resumes the job."
    if job.state.doubt:
        return f"A reconcile-only run, because {job.state.doubt}."
    owed = 0 if job.constants.supersede else items.count(tx, job.id, IS_OPEN, items.IS_DUE, items.IS_ACCOUNTED)
    steps = [
        f"{verb} {count:,} {kind} item{'s' * (count != 1)}"
        for verb, count, kind in (("repay", owed, "owed"), ("take on", queued, "queued"))
        if count
    ]
    return f"{', then '.join([*steps, 'new work']).capitalize()}."


class _Lists:
    """The report's lists, each cut to `MAX_LISTED`, with the length that it would have had."""

    def __init__(self) -> None:
        self.entries: defaultdict[str, list[Any]] = defaultdict(list)
        self.totals: Counter[str] = Counter()

    def room(self, name: str) -> int:
        return MAX_LISTED - len(self.entries[name])

    def extend(self, name: str, entries: Iterable[Any]) -> None:
        for entry in entries:
            self.totals[name] += 1
            if self.room(name) > 0:
                self.entries[name].append(entry)


def _bad_entries(run: RunRecord) -> Iterator[Failure]:
    for label, errors in run.memory.bad_entries.items():
        about = {"business_date": label, "output": "listing", "failure_class": "B", "question": CONFINED}
        yield from (Failure.model_validate({**about, "item": None, "errors": [error]}) for error in errors)


def _add_open_rows(lists: _Lists, tx: Transaction, job: JobRecord, run: RunRecord) -> None:
    """Rows with a story of their own come first, so that a cut drops those that merely weren't reached."""
    entries = Entries(tx, job, run)
    for row, results, troubles in entries.troubled():
        lists.extend("failures", entries.failures(row, troubles, run.run_id))
        lists.extend("held", entries.held(row, troubles))
        lists.extend("blockers", entries.blockers(row, troubles))
        if row.reason and lists.room("debts"):
            lists.extend("debts", [entries.debt(row, results, troubles)])
    plain = items.matching(tx, job.id, *IS_DEBT, items.IS_PLAIN, limit=lists.room("debts"))
    lists.extend("debts", (entries.debt(row, *decode(row.detail)) for row in plain))
    lists.totals["debts"] = items.count(tx, job.id, *IS_DEBT)


def _add_events(lists: _Lists, tx: Transaction, run: RunRecord) -> None:
    kinds: tuple[tuple[events.EventKind, type[Repair | Violation]], ...] = (
        ("repair", Repair),
        ("violation", Violation),
    )
    for kind, model in kinds:
        for event in events.of_run(tx, run.run_id, kind, MAX_LISTED):
            about = {"item": unescape_id(event.item), "business_date": event.label} if event.item else {}
            lists.extend(f"{kind}s", [model.model_validate(about | event.data)])
        lists.totals[f"{kind}s"] = events.count_of_run(tx, run.run_id, kind)


def _add_deliveries(lists: _Lists, tx: Transaction, job: JobRecord, run: RunRecord) -> Counter[str]:
    """Returns, for each date, how many items the run made done."""
    delivered: Counter[str] = Counter()
    for label in run.memory.labels:
        written = (items.on_date(label), items.written_by(run.run_id), items.in_state(State.DONE))
        made_done = (*written, items.done_since(run.started_at))
        if count := items.count(tx, job.id, *made_done):
            delivered[label] = count
            for row in items.matching(tx, job.id, *made_done, limit=lists.room("deliveries")):
                locations = {name_of(tag): result for tag, result in decode(row.detail)[0].items()}
                lists.extend(
                    "deliveries", [Delivery(item=unescape_id(row.item), business_date=label, locations=locations)]
                )
        repaid = items.count_by(tx, job.id, ["incurred_by"], *written, items.repaid_for_others(run.run_id))
        lists.extend("repaid", (Repayment(incurred_by=by, business_date=label, items=n) for (by,), n in repaid.items()))
    lists.totals["deliveries"] = sum(delivered.values())
    return delivered


def _other_dates(
    tx: Transaction, job: JobRecord, run: RunRecord, delivered: Counter[str], open_labels: set[str]
) -> Iterator[OtherDate]:
    if job.queue:
        states = items.count_states(tx, job.id, IS_OPEN, ~items.written_by(run.run_id))
        if any(states.values()):
            yield OtherDate(business_date=UNDATED, counts=Counts(**five_counts(states)), delivered=0)
        return
    labels = {*run.memory.labels, *open_labels} - {run.label}
    for period in periods.labelled(tx, job.id, labels):
        counts = Counts(**(period.counts or {}))
        yield OtherDate(business_date=period.label, counts=counts, delivered=delivered[period.label])

"""The items and dates that wait for a person, with alike ones together."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TypeVar

from runbook_core.contract.keys import UNDATED, escape_id, unescape_id
from runbook_core.decide.progress import decode, live_troubles
from runbook_core.ledger import items, vitals
from runbook_core.ledger.database import Transaction
from runbook_core.ledger.jobs import JobRecord
from runbook_core.report.build import job_blockers
from runbook_core.report.entries import Entries
from runbook_core.report.fixes import WHY, command, rerun
from runbook_core.report.model import Blocker, Held
from runbook_core.report.wording import counted, id_list, shown_id
from runbook_core.watch.problem import Problem

Entry = TypeVar("Entry", Blocker, Held)

MAX_AGED_READ = 100


def missed_dates(tx: Transaction, job: JobRecord) -> Iterator[Problem]:
    for blocker in job_blockers(tx, job):
        if blocker.kind == "missed dates":
            yield Problem("missed dates", blocker.what, blocker.fix, members=[blocker.business_date or ""])


class Holds:
    """The pieces that no run will try."""

    def __init__(self, tx: Transaction, job: JobRecord) -> None:
        self._job = job
        self._held: defaultdict[tuple[str, str], list[Held]] = defaultdict(list)
        self._doubts: defaultdict[tuple[str, str | None], list[Blocker]] = defaultdict(list)
        entries = Entries(tx, job)
        for row in vitals.rows_with_a_hold(tx, job.id):
            troubles = live_troubles(job.shape, decode(row.detail)[1])
            for held in entries.held(row, troubles):
                self._held[held.output, held.signature].append(held)
            for blocker in entries.blockers(row, troubles):
                if blocker.kind in ("outcome unknown", "vanished"):
                    self._doubts[blocker.kind, blocker.output].append(blocker)
        self.quarantined = len({held.item for group in self._held.values() for held in group})
        self.unknown = sum(len(group) for (kind, _), group in self._doubts.items() if kind == "outcome unknown")

    def problems(self) -> list[Problem]:
        return [*map(self._quarantine, self._held.values()), *map(self._doubt, self._doubts.values())]

    def _quarantine(self, group: list[Held]) -> Problem:
        last, ids = group[-1], {held.item for held in group}
        fix = last.fix if len(ids) == 1 else command("release", self._job.name, last.item, "--same-error", WHY)
        text = f"In quarantine{_since(group)}: {last.output} of {counted(len(ids), 'item')} ({id_list(ids)})."
        members = [f"{escape_id(item)}|{last.output}" for item in ids]
        return Problem("quarantine", text, f"{fix}  # once the cause is mended", last.error, members, last.item)

    def _doubt(self, group: list[Blocker]) -> Problem:
        last, ids = group[-1], {blocker.item or "" for blocker in group}
        what = f"{last.output} of {counted(len(ids), 'item')} ({id_list(ids)})"
        each = f" The first command settles one of {len(group):,}, and the second lists all." * (len(group) > 1)
        fix = last.fix + f"; or {command('debt', self._job.name)}" * (len(group) > 1)
        members = [f"{escape_id(each.item or '')}|{each.output}|{each.business_date}" for each in group]
        if last.kind == "vanished":
            text = f"Delivered, then gone from the target{_since(group)}: {what}.{each}"
            return Problem("vanished", text, fix, last.what, members, last.item)
        text = f"Outcome unknown{_since(group)}: {what}. See at the destination whether it arrived.{each}"
        return Problem("outcome unknown", text, fix, last.what, members, last.item)


def aged_debt(tx: Transaction, job: JobRecord, oldest_age: int, *conditions: items.Condition) -> Iterator[Problem]:
    if oldest_age <= job.constants.escalate_after:
        return
    rows = vitals.oldest_debts(tx, job.id, MAX_AGED_READ, *_is_aged(job), *conditions)
    row, ids = rows[0], {unescape_id(row.item) for row in rows}
    count = f"{MAX_AGED_READ:,} debts or more" if len(rows) == MAX_AGED_READ else counted(len(rows), "debt")
    debt = Entries(tx, job).debt(row, *decode(row.detail))
    text = (
        f"Unpaid for more than {counted(job.constants.escalate_after, 'run')}: {count} "
        f"of {counted(len(ids), 'item')} ({id_list(ids)}). "
        f"The oldest is {', '.join(debt.outputs)} of {shown_id(debt.item)}"
        f"{f' for {row.label}' * (row.label != UNDATED)}, owed since run {debt.incurred_by} ({debt.reason})."
    )
    give_up = command("write-off", job.name, debt.item, WHY, date=row.label)
    repay = command("item", job.name, debt.item) if debt.held else rerun(job.source)
    remark = "says what it waits for" if debt.held else "once the cause is mended"
    yield Problem("aged debt", text, f"{repay}  # {remark}; or {give_up}", debt.evidence)


def aged_items(tx: Transaction, job: JobRecord) -> list[str]:
    """An item is escalated once, however many of its dates grow old."""
    return list(set(items.tokens(tx, job.id, *_is_aged(job)).split("|")))


def _is_aged(job: JobRecord) -> tuple[items.Condition, ...]:
    return vitals.incurred_before(job.state.tick - job.constants.escalate_after)


def _since(group: Sequence[Entry]) -> str:
    first = group[0].business_date
    return "" if first == UNDATED else f", from {first}"

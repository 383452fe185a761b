"""What one open row of the ledger means to a reader: a debt, and its failures, holds and blockers."""

from collections.abc import Iterator
from functools import cache

from runbook_core.contract.clock import utc
from runbook_core.contract.keys import unescape_id
from runbook_core.contract.shape import LISTING, name_of
from runbook_core.contract.skips import RepeatedFailure
from runbook_core.decide.progress import Pending, Results, Troubles, decode, last_step, live_troubles, owed_tags
from runbook_core.ledger import items, runs
from runbook_core.ledger.database import Transaction
from runbook_core.ledger.jobs import JobRecord
from runbook_core.ledger.runs import RunRecord
from runbook_core.ledger.tables import IS_OPEN
from runbook_core.report.fixes import WHY, command, rerun
from runbook_core.report.model import Blocker, Debt, Failure, Held

IS_DEBT = (IS_OPEN, items.IS_ACCOUNTED)


class Entries:
    """Reads one job's open rows within a transaction."""

    def __init__(self, tx: Transaction, job: JobRecord, ending: RunRecord | None = None) -> None:
        """`ending` is a run whose latest state isn't stored yet."""
        self._tx, self._job, self._ending = tx, job, ending
        self._evidence_of = cache(self._run_evidence)

    def troubled(self, *conditions: items.Condition) -> Iterator[tuple[items.Row, Results, Troubles]]:
        for row in items.stream(self._tx, self._job.id, IS_OPEN, items.IS_TROUBLED, *conditions):
            results, troubles = decode(row.detail)
            yield row, results, live_troubles(self._job.shape, troubles)

    def debts(self, *conditions: items.Condition) -> Iterator[Debt]:
        """Every open debt, oldest date first, however many there are."""
        for row in items.stream(self._tx, self._job.id, *IS_DEBT, *conditions):
            yield self.debt(row, *decode(row.detail))

    def debt(self, row: items.Row, results: Results, troubles: Troubles) -> Debt:
        job = self._job
        tag, own = next(((tag, t) for tag, t in troubles.items() if t.errors and tag not in results), ("", None))
        skip = own and (
            own.skip
            or (own.reason == "repeated failure" and RepeatedFailure(operation=name_of(tag), errors=tuple(own.errors)))
        )
        age = job.state.tick - (job.state.tick if row.incurred_tick is None else row.incurred_tick)
        return Debt.model_validate(
            {
                "item": unescape_id(row.item),
                "business_date": row.label,
                "outputs": [name_of(tag) for tag in owed_tags(job.shape, results, troubles)],
                "last_step": last_step(job.shape, results, troubles),
                "reason": row.reason,
                "evidence": own.errors[-1] if own else self._evidence_of(row.incurred_by),
                "skip": skip or None,
                "incurred_by": row.incurred_by or row.run_id,
                "incurred_at": utc(row.incurred_at or 0),
                "age": age,
                "escalated": age > job.constants.escalate_after,
                "held": row.pending == Pending.HELD,
            }
        )

    def failures(self, row: items.Row, troubles: Troubles, run_id: str) -> Iterator[Failure]:
        for tag, trouble in troubles.items():
            if trouble.run_id == run_id and trouble.failure_class:
                yield Failure(
                    item=unescape_id(row.item),
                    business_date=row.label,
                    output=name_of(tag),
                    failure_class=trouble.failure_class,
                    question=trouble.question,
                    errors=trouble.errors,
                    signature=trouble.signature,
                )

    def held(self, row: items.Row, troubles: Troubles) -> Iterator[Held]:
        item = unescape_id(row.item)
        for tag, trouble in troubles.items():
            if trouble.hold == "quarantined":
                yield Held(
                    item=item,
                    business_date=row.label,
                    output=name_of(tag),
                    strikes=len(trouble.strikes),
                    error=trouble.errors[-1],
                    signature=trouble.signature,
                    fix=command("release", self._job.name, item, WHY),
                )

    def blockers(self, row: items.Row, troubles: Troubles) -> Iterator[Blocker]:
        job, item = self._job, unescape_id(row.item)
        for tag, trouble in troubles.items():
            about = {"item": item, "business_date": row.label, "output": name_of(tag), "owner": job.owner}
            if trouble.hold in ("unknown", "vanished"):
                flags = "--delivered", WHY, " # or --not-delivered, to have it done again"
                about |= {
                    "kind": "outcome unknown" if trouble.hold == "unknown" else "vanished",
                    "what": trouble.errors[-1],
                    "fix": command("resolve", job.name, item, *flags, date=row.label, output=name_of(tag)),
                }
            elif trouble.hold is None and tag == LISTING:
                fix = command("write-off", job.name, item, WHY, date=row.label)
                about |= {"kind": "unlisted item", "what": trouble.errors[-1], "fix": fix}
            elif trouble.hold is None and trouble.reason == "needs human" and trouble.skip:
                about |= {**trouble.skip, "fix": rerun(job.source)}
            else:
                continue
            yield Blocker.model_validate(about)

    def _run_evidence(self, run_id: str | None) -> str:
        run = self._ending if self._ending and self._ending.run_id == run_id else runs.find(self._tx, run_id)
        return (run and run.evidence) or f"run {run_id} ended before it was done"

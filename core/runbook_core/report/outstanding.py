"""What a job owes now, read from the ledger in whole rather than from one run's report."""

from collections.abc import Iterator

from runbook_core.contract.keys import unescape_id
from runbook_core.decide.progress import State
from runbook_core.ledger import actions, flags, history, items
from runbook_core.ledger.database import Transaction
from runbook_core.ledger.jobs import JobRecord
from runbook_core.ledger.tables import IS_OPEN
from runbook_core.report.build import job_blockers
from runbook_core.report.entries import IS_DEBT, Entries
from runbook_core.report.fixes import WHY, command
from runbook_core.report.model import Blocker, Debt, Held
from runbook_core.report.problems import Narrator, Section
from runbook_core.report.wording import counted, id_list


class Outstanding:
    """All of a job's open work, or that of one date or one item's token."""

    def __init__(self, tx: Transaction, job: JobRecord, label: str | None = None, token: str | None = None) -> None:
        self.job, self._tx, self._label, self._token = job, tx, label, token
        self._entries = Entries(tx, job)
        self._scope = [] if label is None else [items.on_date(label)]
        if token is not None:
            self._scope += history.of_item(job.id, token)

    def debts(self) -> Iterator[Debt]:
        return self._entries.debts(*self._scope)

    def headline(self) -> str:
        dates = items.count_by(self._tx, self.job.id, ["label"], *IS_DEBT, *self._scope)
        parts = [counted(sum(dates.values()), "debt") if dates else "no debt"]
        if dates and not self.job.queue:
            (oldest,) = min(dates)
            parts[0] += f" of {oldest}" if len(dates) == 1 else f" on {len(dates):,} dates, the oldest {oldest}"
        states = items.count_states(self._tx, self.job.id, IS_OPEN, ~items.IS_ACCOUNTED, *self._scope)
        queued = states.pop(State.QUEUED)
        parts += [f"{queued:,} queued"] * (queued > 0)
        if planned := sum(states.values()):
            parts.append(f"{planned:,} planned by a run that has not ended")
        return " | ".join([self.job.name, *parts])

    def sections(self) -> list[Section]:
        job, held = self.job, list[Held]()
        blockers: list[Blocker] = [
            blocker
            for blocker in job_blockers(self._tx, job)
            if blocker.kind == "suspended" or (self._token is None and self._label in (None, blocker.business_date))
        ]
        for row, _, troubles in self._entries.troubled(*self._scope):
            held += self._entries.held(row, troubles)
            blockers += self._entries.blockers(row, troubles)
        return [
            *Narrator(job.name, job.owner, job.source).open_work(blockers, held, self.debts()),
            *([] if self._label else self._held_ahead({entry.item for entry in held})),
            *self._waiting_actions(),
        ]

    def _held_ahead(self, shown: set[str]) -> list[Section]:
        """Items in quarantine that have no held date to show it, since those were written off."""
        flagged = {
            item: steps
            for token, steps in flags.of_kind(self._tx, self.job.id, "quarantined").items()
            if self._token in (None, token) and (item := unescape_id(token)) not in shown
        }
        if not flagged:
            return []
        item, steps = next(iter(flagged.items()))
        remark = " # once the cause is mended" + "; likewise for the others" * (len(flagged) > 1)
        return [
            Section(
                f"Quarantined for future dates: {counted(len(flagged), 'item')}",
                [id_list(flagged)],
                [evidence.partition("\n")[2] for evidence in steps.values()],
                command("release", self.job.name, item, WHY, remark),
            )
        ]

    def _waiting_actions(self) -> list[Section]:
        return [
            Section(f"A {action.kind} by {action.who} takes effect when the live pass ends", evidence=[action.why])
            for action in actions.history(self._tx, self.job.id, unapplied_only=True)
            if self._token is None or action.subject.token in (None, self._token)
        ]

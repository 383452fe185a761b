"""Settling the accounts of open rows: calls that never came back, strikes, quarantine and superseded debt."""

from collections import defaultdict
from collections.abc import Callable, Collection

from runbook_core.contract.shape import name_of
from runbook_core.decide import quarantine
from runbook_core.decide.progress import Results, State, Trouble, Troubles, can_advance, decode, owed_tags
from runbook_core.ledger import events, flags, items
from runbook_core.ledger.database import Transaction
from runbook_core.ledger.jobs import JobRecord
from runbook_core.ledger.runs import RunRecord
from runbook_core.ledger.tables import IS_OPEN


class Settler:
    """Works within one transaction, on behalf of the run that last wrote the rows."""

    def __init__(self, tx: Transaction, job: JobRecord, run: RunRecord, now: float, shard: int | None = None) -> None:
        self._of_shard = () if shard is None else (items.of_shard(shard),)
        self._tx, self._job, self._run = tx, job, run
        self.stamp = items.Stamp(job.id, run.run_id, now, job.state.tick)

    def settle_calls(self, *, died: bool) -> None:
        def settle(tag: str, trouble: Trouble) -> bool:
            if not trouble.calling:
                return False
            step = self._job.shape.step(tag)
            unchecked = step is not None and step.protection == "unchecked"
            quarantine.settle_call(trouble, unchecked=unchecked, died=died, constants=self._job.constants)
            return True

        self._edit_troubles(settle)

    def give_strikes(self, period: str) -> None:
        """Only at the end of a run is it known which steps worked for something else."""
        run, worked = self._run, set(self._run.memory.worked_steps)

        def strike(tag: str, trouble: Trouble) -> bool:
            if earned := quarantine.earns_strike(tag, trouble, run.run_id, worked):
                quarantine.strike(trouble, run.at, period, self._job.constants)
            return earned

        self._edit_troubles(strike)

    def wants_another_pass(self) -> str | None:
        """The error of a piece that has attempts left, if there is one."""
        for row in items.stream(self._tx, self._job.id, *self._own_troubled(), items.IS_DUE):
            results, troubles = decode(row.detail)
            again = [t for t in troubles.values() if t.run_id == self._run.run_id and t.retry and t.hold is None]
            if again and can_advance(self._job.shape, results, troubles, self._run.run_id):
                return again[0].errors[-1]
        return None

    def supersede(self) -> None:
        """End the older debt of each item that is complete for the run's date."""
        job, label, ended = self._job, self._run.label, set[str]()
        for rows in items.batches(items.stream(self._tx, job.id, IS_OPEN, items.before_date(label))):
            complete = (items.on_date(label), items.IS_CLOSED, items.in_state(State.DONE))
            newer = set(
                items.tokens(self._tx, job.id, *complete, items.among(self._tx, (row.item for row in rows))).split("|")
            )
            changes = []
            for row in (row for row in rows if row.item in newer):
                results, troubles = decode(row.detail)
                troubles |= {tag: Trouble(hold="written off") for tag in owed_tags(job.shape, results, troubles)}
                changes.append(items.Change.of(job.shape, row.label, row.item, results, troubles))
            items.save(self._tx, self.stamp, changes)
            events.add(
                self._tx, self.stamp, (events.Event("superseded", c.label, c.token, {"by": label}) for c in changes)
            )
            ended.update(change.label for change in changes)
        self._run.memory.labels = sorted({*self._run.memory.labels, *ended})

    def _own_troubled(self) -> tuple[items.Condition, ...]:
        return IS_OPEN, items.IS_TROUBLED, items.written_by(self._run.run_id), *self._of_shard

    def _edit_troubles(self, edit: Callable[[str, Trouble], bool]) -> None:
        job, struck = self._job, set()
        for rows in items.batches(items.stream(self._tx, job.id, *self._own_troubled())):
            changes, told = [], []
            for row in rows:
                results, troubles = decode(row.detail)
                if edited := [tag for tag, trouble in troubles.items() if edit(tag, trouble)]:
                    changes.append(items.Change.of(job.shape, row.label, row.item, results, troubles))
                    held = [tag for tag in edited if troubles[tag].hold == "quarantined"]
                    told += [events.Event("quarantine", row.label, row.item, {"output": name_of(tag)}) for tag in held]
                    if any(troubles[tag].strikes for tag in edited):
                        struck.add(row.item)
            items.save(self._tx, self.stamp, changes)
            events.add(self._tx, self.stamp, told)
        for tokens in items.batches(sorted(struck), 1000):
            self._hold_whole_items(tokens)

    def _accused_steps(self, rows: list[tuple[items.Row, Results, Troubles]]) -> dict[str, dict[str, Trouble]]:
        """By date, the troubles of each step that will be held for the whole item unless it has worked since."""
        by_step: defaultdict[str, dict[str, Trouble]] = defaultdict(dict)
        for row, _, troubles in rows:
            for tag, trouble in troubles.items():
                by_step[tag][row.label] = trouble
        return {
            tag: dated for tag, dated in by_step.items() if quarantine.holds_whole_item(dated, (), self._job.constants)
        }

    def _hold_whole_items(self, tokens: Collection[str]) -> None:
        tx, job = self._tx, self._job
        open_rows: defaultdict[str, list[tuple[items.Row, Results, Troubles]]] = defaultdict(list)
        for row in items.matching(tx, job.id, IS_OPEN, items.among(tx, tokens)):
            open_rows[row.item].append((row, *decode(row.detail)))
        accused = {token: self._accused_steps(rows) for token, rows in open_rows.items()}
        several = [token for token in accused if accused[token]]
        if not several:
            return
        oldest = min(open_rows[token][0][0].label for token in several)
        delivered: defaultdict[str, list[items.Row]] = defaultdict(list)
        for row in items.on_dates_from(tx, job.id, several, min([oldest, *self._run.memory.labels])):
            delivered[row.item].append(row)

        held: flags.Flags = {}
        changes = []
        for token in several:
            for tag, by_date in accused[token].items():
                struck = [label for label, trouble in by_date.items() if trouble.strikes]
                worked = (
                    row.label
                    for row in delivered[token]
                    if struck and (row.label > struck[0] or row.run_id == self._run.run_id) and _got_past(job, row, tag)
                )
                if quarantine.holds_whole_item(by_date, worked, job.constants):
                    held.setdefault(token, {})[tag] = quarantine.hold_evidence(by_date[struck[0]])
            for row, results, troubles in open_rows[token] if token in held else []:
                if quarantine.hold_steps(held[token], results, troubles):
                    changes.append(items.Change.of(job.shape, row.label, token, results, troubles))
        flags.add(tx, job.id, self._run.run_id, "quarantined", held)
        items.save(tx, self.stamp, changes)
        events.add(tx, self.stamp, (events.Event("quarantine", c.label, c.token, {"all_dates": True}) for c in changes))
        self._run.memory.labels = sorted({*self._run.memory.labels, *(change.label for change in changes)})


def _got_past(job: JobRecord, row: items.Row, tag: str) -> bool:
    """A gate leaves no result of its own, but any result shows that it was passed."""
    results = decode(row.detail)[0]
    return tag in results if job.shape.step(tag) else bool(results)

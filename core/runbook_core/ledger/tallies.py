"""The five counts, and the copy of them that each date keeps so that a year can be shown without reading it."""

from collections.abc import Iterable, Mapping

from runbook_core.contract.keys import UNDATED
from runbook_core.decide.progress import State
from runbook_core.ledger import items, periods
from runbook_core.ledger.database import Transaction


def five_counts(states: Mapping[State, int]) -> dict[str, int]:
    """An item that was written off counts as skipped."""
    counts = {state.name.lower(): states[state] for state in State if state != State.WRITTEN_OFF}
    counts["skipped"] += states[State.WRITTEN_OFF]
    return counts


def refresh(tx: Transaction, job_id: int, labels: Iterable[str]) -> None:
    for label in sorted(set(labels) - {UNDATED}):
        states = items.count_states(tx, job_id, items.on_date(label))
        if period := periods.find(tx, job_id, label):
            states[State.DONE] += period.pruned_done
            states[State.WRITTEN_OFF] += period.pruned_written_off
            periods.update(tx, job_id, [label], counts=five_counts(states))

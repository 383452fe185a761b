"""The status of a run that reached its end."""

from collections.abc import Mapping
from typing import Literal

from runbook_core.decide.progress import State

Status = Literal[
    "success", "partial", "failed", "aborted", "overlap", "reconcile_only", "maintenance", "suspended", "not_due"
]
GOOD: frozenset[Status] = frozenset(("success", "partial", "not_due"))
"""The date is as delivered as it can be, so what is downstream may go on."""
RED: frozenset[Status] = frozenset(("failed", "aborted", "suspended"))


def verdict(states: Mapping[State, int], *, anything_undone: bool, tolerate: float) -> tuple[Status, str | None]:
    """The status, and for a failed run the reason, from the states of its own date's items."""
    due = sum(states.values()) - states[State.WRITTEN_OFF]
    given_up = states[State.SKIPPED] + states[State.QUARANTINED]
    if due and not states[State.DONE]:
        return "failed", f"none of the {due:,} items due is delivered"
    if given_up > tolerate * due:
        return (
            "failed",
            f"{given_up:,} of {due:,} items are skipped or quarantined, more than the {tolerate:.0%} tolerated",
        )
    return ("partial" if anything_undone else "success"), None

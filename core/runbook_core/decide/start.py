"""Did the last run finish? Asked first, every time."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class LastRun:
    """What the ledger shows of the last run that held the lease."""

    run_id: str
    finished: bool
    reported: Mapping[str, int] | None
    """The counts in its report, or None if the report can't be read."""
    counted: Mapping[str, int]
    """The same counts, taken from the items now."""
    acted_on: bool
    """A person has changed items since, which moves them between the counts."""
    unaccounted: int
    """Items that are planned, but neither done nor recorded as debt."""
    strangers: tuple[str, ...]
    """Writers of its date's items that never held the lease."""


def doubt_about(last: LastRun | None) -> str | None:
    """Why the ledger can't be believed without asking the target, if it can't."""
    if last is None:
        return None
    if not last.finished:
        return f"run {last.run_id} left no report, and its lease lapsed"
    if last.reported is None:
        return f"the report of run {last.run_id} is damaged"
    if last.strangers:
        return f"signs of two writers: {last.strangers[0]} wrote items without holding the lease"
    if last.unaccounted or (not last.acted_on and last.reported != last.counted):
        return f"the report of run {last.run_id} disagrees with the ledger"
    return None


def is_collected(checked: int, vanished: int) -> bool:
    """When most outputs are gone, something is taking them away. Delivering them again would double them."""
    return vanished * 2 > checked


def must_wait_turn(*, irreplaceable: bool, holder_has_other_work: bool, lost_last_time: bool) -> bool:
    """Whether to wait for the lease instead of ending as an overlap.

    No other run would do an irreplaceable one's work. And a job that always lost to other work would starve.
    """
    return irreplaceable or (holder_has_other_work and lost_last_time)

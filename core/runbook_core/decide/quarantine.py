"""Strikes, and when they put a piece or a whole item on hold."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from runbook_core.contract.constants import Constants
from runbook_core.decide.progress import Trouble, Troubles

DIED = "The process died during this call."
INTERRUPTED = "The run was stopped during this call."


def time_has_moved(at: float, period: str, last_at: float | None, last_period: str, constants: Constants) -> bool:
    """Strikes and debt age advance at most once a period, so that one night's re-runs add nothing."""
    return last_at is None or (period != last_period and at - last_at >= constants.strike_interval.total_seconds())


def earns_strike(tag: str, trouble: Trouble, run_id: str, worked: Collection[str]) -> bool:
    """Only a step that worked for something else in the run shows that the fault is this item's."""
    own_fault = trouble.failure_class in ("B", "C") and not trouble.blameless
    return own_fault and trouble.run_id == run_id and trouble.hold is None and tag in worked


def strike(trouble: Trouble, at: float, period: str, constants: Constants) -> None:
    if time_has_moved(at, period, trouble.struck_at, trouble.struck_in, constants):
        trouble.struck_at, trouble.struck_in = at, period
        _add_strike(trouble, trouble.signature, constants)


def _add_strike(trouble: Trouble, signature: str, constants: Constants) -> None:
    trouble.strikes.append(signature)
    if _are_enough(trouble.strikes, constants) and trouble.hold is None:
        trouble.hold, trouble.reason = "quarantined", "repeated failure"


def _are_enough(strikes: Collection[str], constants: Constants) -> bool:
    alike = max(Counter(strikes).values(), default=0)
    return alike >= constants.quarantine_after or len(strikes) >= 2 * constants.quarantine_after


def _strikes_over_dates(failed: Iterable[Trouble], constants: Constants) -> list[str]:
    """Where old dates aren't tried again, each has one strike. They count together, as far apart as on one date."""
    signatures, last = [], Trouble()
    for trouble in sorted(failed, key=lambda trouble: trouble.struck_at or 0):
        if trouble.struck_at and time_has_moved(
            trouble.struck_at, trouble.struck_in, last.struck_at, last.struck_in, constants
        ):
            signatures.append(trouble.strikes[-1])
            last = trouble
    return signatures


def settle_call(trouble: Trouble, *, unchecked: bool, died: bool, constants: Constants) -> None:
    """Account for a call that was begun and never came back."""
    trouble.calling = False
    trouble.errors, trouble.run_id, trouble.skip = [DIED if died else INTERRUPTED], "", None
    trouble.failure_class, trouble.signature = None, DIED if died else INTERRUPTED
    if unchecked:
        trouble.hold, trouble.reason = "unknown", "outcome unknown"
    if died:
        trouble.reason = trouble.reason or "unresolved prior run"
        trouble.deaths, trouble.runs_last = trouble.deaths + 1, True
        _add_strike(trouble, DIED, constants)


def holds_whole_item(
    troubles_by_date: Mapping[str, Trouble], worked_since: Iterable[str], constants: Constants
) -> bool:
    """Whether one step is held for all of an item's dates: it failed on two, and has worked on none."""
    failed = [trouble for trouble in troubles_by_date.values() if trouble.strikes]
    # Each death ends a run, so they are counted over all dates: no one date would reach the limit in time.
    deadly = sum(trouble.deaths for trouble in failed if trouble.hold != "unknown") >= constants.quarantine_after
    quarantined = (
        deadly
        or _are_enough(_strikes_over_dates(failed, constants), constants)
        or any(trouble.hold == "quarantined" for trouble in failed)
    )
    return quarantined and len(failed) > 1 and not any(worked_since)


def hold_steps(held: Mapping[str, str], done: Collection[str], troubles: Troubles) -> bool:
    """Hold on one date the steps that are held for the whole item. `held` has each one's signature and error."""
    changed = False
    for tag, evidence in held.items():
        if tag not in done and (trouble := troubles.setdefault(tag, Trouble())).hold is None:
            signature, _, error = evidence.partition("\n")
            trouble.hold, trouble.reason, changed = "quarantined", "repeated failure", True
            trouble.signature, trouble.errors = signature, trouble.errors or [error]
    return changed


def hold_evidence(trouble: Trouble) -> str:
    return f"{trouble.signature}\n{trouble.errors[-1]}"

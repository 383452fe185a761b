"""How far one item has come for one date, and what that amounts to."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from enum import IntEnum
from json.encoder import encode_basestring_ascii as _quoted
from typing import Any, Literal, NamedTuple

from runbook_core.contract.shape import LISTING, Shape, name_of

FailureClass = Literal["A", "B", "C"]
Hold = Literal["quarantined", "unknown", "vanished", "written off"]
Reason = Literal[
    "repeated failure",
    "connection lost",
    "ceiling reached",
    "needs human",
    "failed",
    "aborted",
    "outcome unknown",
    "unresolved prior run",
]


class State(IntEnum):
    """The count that an item belongs to. The values are stored."""

    DONE = 0
    SKIPPED = 1
    QUARANTINED = 2
    OWED = 3
    QUEUED = 4
    WRITTEN_OFF = 5


class Pending(IntEnum):
    """Whether any piece of an item is missing. The values are stored."""

    NOTHING = 0
    DUE = 1
    HELD = 2
    """Missing, but no run may try it until a person acts."""


@dataclass(slots=True)
class Trouble:
    """Why one step is not done for one item and date."""

    reason: Reason | None = None
    hold: Hold | None = None
    calling: bool = False
    """Committed before a call, so that a crash leaves a trace of it."""
    skip: dict[str, Any] | None = None
    resume_from: Any = None
    collected: bool = False
    """It is done without being in the target under its key, so the target isn't asked for it."""
    written_at: float | None = None
    """For `keeps`, if it was written while the item wasn't done, and so had no time of its own."""

    # The last run in which it failed.
    run_id: str = ""
    failure_class: FailureClass | None = None
    question: str = ""
    errors: list[str] = field(default_factory=list)
    signature: str = ""
    attempts: int = 0
    retry: bool = False
    blameless: bool = False
    abandons: bool = False
    """The step gave the whole item up for that run."""

    failed_runs: int = 0
    strikes: list[str] = field(default_factory=list)
    struck_at: float | None = None
    struck_in: str = ""
    deaths: int = 0
    runs_last: bool = False

    def may_try(self, run_id: str) -> bool:
        return self.hold is None and (self.run_id != run_id or self.retry)

    def afresh(self) -> "Trouble":
        """Due again with a clean record. Its last errors remain the evidence for the debt."""
        return Trouble(resume_from=self.resume_from, errors=self.errors)

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, default in _DEFAULTS.items() if (value := getattr(self, name)) != default}


_DEFAULTS = {spec.name: getattr(Trouble(), spec.name) for spec in fields(Trouble)}

Results = dict[str, Any]
"""For each verified step's tag, its location, or None if it gave none."""
Troubles = dict[str, Trouble]


def encode(results: Mapping[str, Any], troubles: Mapping[str, Trouble] | None) -> str:
    if troubles:
        return json.dumps([results, {tag: trouble.to_json() for tag, trouble in troubles.items()}])
    if not results:
        return ""
    # The usual results, written without the cost of starting an encoder for each item.
    members = ""
    for tag, place in results.items():
        value = "null" if place is None else _quoted(place) if type(place) is str else json.dumps(place)
        members += f",{_quoted(tag)}:{value}"
    return f"[{{{members[1:]}}}]"


def decode(detail: str) -> tuple[Results, Troubles]:
    if not detail:
        return {}, {}
    results, *rest = json.loads(detail)
    return results, {tag: Trouble(**trouble) for tag, trouble in rest[0].items()} if rest else {}


class Standing(NamedTuple):
    state: State
    pending: Pending
    reason: Reason | None = None
    troubled: bool = False


COMPLETE = Standing(State.DONE, Pending.NOTHING)
PLANNED = Standing(State.OWED, Pending.DUE)
QUEUED = Standing(State.QUEUED, Pending.DUE)


def is_delivered(shape: Shape, results: Mapping[str, Any]) -> bool:
    """An item is done once it has its required outputs, and at least one."""
    outputs = [step for step in shape.steps if not step.follow_up]
    return any(step.tag in results for step in outputs) and all(s.tag in results for s in outputs if s.required)


def stops_item(shape: Shape, tag: str) -> bool:
    step = shape.step(tag)
    return step.required if step else tag == LISTING or tag in shape.gates


def live_troubles(shape: Shape, troubles: Mapping[str, Trouble]) -> Troubles:
    """Without those of steps that the job no longer has."""
    return {tag: trouble for tag, trouble in troubles.items() if shape.step(tag) or stops_item(shape, tag)}


def owed_tags(shape: Shape, results: Mapping[str, Any], troubles: Mapping[str, Trouble]) -> list[str]:
    return [
        step.tag
        for step in shape.steps
        if step.tag not in results and not (step.tag in troubles and troubles[step.tag].hold == "written off")
    ]


def workable_tags(shape: Shape, results: Mapping[str, Any], blocked: set[str]) -> list[str]:
    """The missing steps that can be tried, given those that can't."""
    if any(stops_item(shape, tag) for tag in blocked):
        return []
    workable: list[str] = []
    for step in shape.steps:
        reachable = all(tag in results or tag in workable for tag in step.needs)
        if reachable and step.tag not in results and step.tag not in blocked:
            workable.append(step.tag)
    return workable


def can_advance(shape: Shape, results: Mapping[str, Any], troubles: Mapping[str, Trouble], run_id: str) -> bool:
    """Whether this run may still try something for the item."""
    if any(trouble.abandons and trouble.run_id == run_id for trouble in troubles.values()):
        return False
    return bool(workable_tags(shape, results, {tag for tag, t in troubles.items() if not t.may_try(run_id)}))


def last_step(shape: Shape, results: Mapping[str, Any], troubles: Mapping[str, Trouble]) -> str:
    if results:
        return name_of(next(reversed(list(results))))
    gated = any(shape.step(tag) and trouble.errors for tag, trouble in troubles.items())
    return "gated" if gated else "selected"


def standing(shape: Shape, results: Mapping[str, Any], troubles: Mapping[str, Trouble]) -> Standing:
    delivered = is_delivered(shape, results)
    if not owed_tags(shape, results, troubles):
        return COMPLETE if delivered else Standing(State.WRITTEN_OFF, Pending.NOTHING)
    troubles = live_troubles(shape, troubles)
    due = workable_tags(shape, results, {tag for tag, trouble in troubles.items() if trouble.hold})
    if delivered:
        state = State.DONE
    elif not due and any(trouble.hold == "quarantined" for trouble in troubles.values()):
        state = State.QUARANTINED
    elif any(t.hold or t.reason not in (None, "aborted", "unresolved prior run") for t in troubles.values()):
        state = State.SKIPPED
    else:
        state = State.OWED
    reason = next((t.reason for t in troubles.values() if t.reason and t.hold != "written off"), None)
    return Standing(state, Pending.DUE if due else Pending.HELD, reason, bool(troubles))


def describe(shape: Shape, results: Mapping[str, Any], troubles: Mapping[str, Trouble]) -> str:
    """An item's standing in a few words, for the before and after of a correction."""
    state = standing(shape, results, troubles).state.name.lower().replace("_", " ")
    owed = [name_of(tag) for tag in owed_tags(shape, results, troubles)]
    return f"{state}, owes {', '.join(owed)}" if results and owed else state


def carry_over(shape: Shape, results: Results, troubles: Troubles) -> None:
    """Fit an open item to changed steps. What was or may have been sent under an earlier version isn't owed again."""
    for step in shape.steps:
        for tag in [tag for tag in (*results, *troubles) if name_of(tag) == step.name and tag != step.tag]:
            if tag in results and step.tag not in results:
                results[step.tag], troubles[step.tag] = results[tag], Trouble(collected=True)
            elif tag in troubles and (troubles[tag].hold in ("unknown", "written off") or troubles[tag].calling):
                troubles[step.tag] = troubles.pop(tag)

"""All that the ledger knows of one item."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from pydantic import Field

from runbook_core.contract.clock import utc
from runbook_core.contract.keys import unescape_id
from runbook_core.contract.shape import name_of
from runbook_core.decide.progress import State, decode, live_troubles
from runbook_core.ledger import history, items
from runbook_core.ledger.database import Transaction
from runbook_core.ledger.events import Event, EventKind
from runbook_core.ledger.jobs import JobRecord
from runbook_core.ledger.tables import IS_OPEN
from runbook_core.report.entries import Entries
from runbook_core.report.fixes import rerun
from runbook_core.report.groups import gist
from runbook_core.report.model import Blocker, Debt, Held, Part
from runbook_core.report.outstanding import Outstanding
from runbook_core.report.problems import Section

_DONE_BY_PERSON = {"release": "released", "write-off": "written off"}


class ItemDate(Part):
    business_date: str
    state: str = Field(description="One of the five counts, or 'written off'.")
    run_id: str = Field(description="The last run that worked on it.")
    done_at: datetime | None
    locations: dict[str, Any]
    debt: Debt | None = None
    fix: str | None = None


class Happening(Part):
    """One event, or several alike with no person's action between them."""

    kind: EventKind
    what: str
    evidence: str | None = Field(description="The latest error, or a person's reason.")
    first_at: datetime
    at: datetime
    count: int
    business_dates: list[str]
    run_ids: list[str]


class ItemStory(Part):
    job: str
    item: str
    display_timezone: str
    counts: dict[str, int] = Field(description="How many of its dates are in each state.")
    problems: list[Section] = Field(description="What is open now, each with its fix.")
    dates: list[ItemDate] = Field(description="Newest first. Every open date is here.")
    history: list[Happening] = Field(description="Oldest first.")
    omitted: dict[str, int] = Field(description="How many older `dates` and `events` the ledger has.")


def item_story(tx: Transaction, job: JobRecord, token: str, limit: int | None = None) -> ItemStory:
    """`limit` keeps only that many of the newest closed dates, of the newest attempts, and of other events."""
    entries, own = Entries(tx, job), history.of_item(job.id, token)
    dates = [_date(row) for row in history.closed_dates(tx, job.id, token, limit)]
    for row in items.matching(tx, job.id, IS_OPEN, *own):
        results, troubles = decode(row.detail)
        live = live_troubles(job.shape, troubles)
        waiting: list[Held | Blocker] = [*entries.held(row, live), *entries.blockers(row, live)]
        debt = entries.debt(row, results, troubles) if row.reason else None
        dates.append(_date(row, debt=debt, fix=waiting[0].fix if waiting else rerun(job.source)))
    states = items.count_states(tx, job.id, *own)
    told, untold = item_history(tx, job, token, limit)
    return ItemStory(
        job=job.name,
        item=unescape_id(token),
        display_timezone=job.constants.display_timezone,
        counts={_state_name(state): count for state, count in states.items() if count},
        problems=Outstanding(tx, job, token=token).sections(),
        dates=sorted(dates, key=lambda date: date.business_date, reverse=True),
        history=told,
        omitted={"dates": sum(states.values()) - len(dates), "events": untold},
    )


def item_history(tx: Transaction, job: JobRecord, token: str, limit: int | None = None) -> tuple[list[Happening], int]:
    """Oldest first, and how many events `limit` left out."""
    told, untold = history.events_of(tx, job.id, token, limit)
    return _folded(told), untold


def _state_name(state: int) -> str:
    return State(state).name.lower().replace("_", " ")


def _date(row: items.Row, **open_work: Any) -> ItemDate:
    return ItemDate(
        business_date=row.label,
        state=_state_name(row.state),
        run_id=row.run_id,
        done_at=None if row.done_at is None else utc(row.done_at),
        locations={name_of(tag): place for tag, place in decode(row.detail)[0].items()},
        **open_work,
    )


def _folded(told: Iterable[Event]) -> list[Happening]:
    folds: list[list[Event]] = []
    open_folds: dict[tuple[str, str, float], list[Event]] = {}
    for event in told:
        what, evidence = _words(event)
        key = what, gist(evidence or ""), event.at if event.kind == "action" else 0
        if key not in open_folds:
            if event.kind == "action":
                open_folds.clear()
            folds.append(open_folds.setdefault(key, []))
        open_folds[key].append(event)
    return [
        Happening(
            kind=fold[0].kind,
            what=_words(fold[-1])[0],
            evidence=_words(fold[-1])[1],
            first_at=utc(fold[0].at),
            at=utc(fold[-1].at),
            count=len(fold),
            business_dates=sorted({event.label for event in fold}),
            run_ids=list(dict.fromkeys(event.run_id for event in fold if event.run_id)),
        )
        for fold in sorted(folds, key=lambda fold: fold[-1].at)
    ]


def _words(event: Event) -> tuple[str, str | None]:
    """What happened, and the text that shows it."""
    data = event.data
    match event.kind:
        case "attempt":
            return f"{data['output']} failed", data["error"]
        case "repair":
            return f"corrected: {data['before']} -> {data['after']}", None
        case "violation":
            return f"violation in {data['output']}", data["what"]
        case "quarantine":
            return f"{data['output']} quarantined" if "output" in data else "held with its other dates", None
        case "superseded":
            return "superseded by a later date", f"delivered for {data['by']}"
        case _:
            resolved = f"resolved as {'delivered' if data['delivered'] else 'not delivered'}"
            return f"{_DONE_BY_PERSON.get(data['action'], resolved)} by {data['who']}", data["why"]

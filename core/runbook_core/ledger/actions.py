"""What people do to a job, each with who, when and why.

While a pass is writing, an action on items is recorded at once and applied when that pass ends.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from typing import Literal

from runbook_core.contract.errors import RunbookError, did_you_mean
from runbook_core.contract.keys import UNDATED, escape_id, unescape_id
from runbook_core.contract.shape import name_of
from runbook_core.contract.text import cut, plain
from runbook_core.decide.progress import Results, Trouble, Troubles, decode, owed_tags
from runbook_core.ledger import events, flags, items, jobs, leases, periods, tallies
from runbook_core.ledger.database import Ledger, Transaction
from runbook_core.ledger.history import of_item
from runbook_core.ledger.jobs import JobRecord
from runbook_core.ledger.tables import IS_OPEN, actions
from runbook_core.report.fixes import spelled_id

ActionKind = Literal["release", "resolve", "write-off", "resume", "ack", "prune"]
MAX_NOTE_CHARS = 2000


@dataclass(frozen=True)
class Subject:
    """What an action is about. None means any."""

    token: str | None = None
    label: str | None = None
    output: str | None = None
    signatures: list[str] | None = None
    only: Literal["vanished", "missed", "unlisted"] | None = None
    delivered: bool | None = None
    location: str | None = None
    seen: dict[str, list[str]] | None = None
    """For an action that has to wait: the held steps of each `date|token` that it matched, so that it takes no more."""


@dataclass(frozen=True)
class Action:
    kind: ActionKind
    who: str
    why: str
    at: float
    subject: Subject
    applied: bool = True
    """False until the pass that is now writing has ended."""
    count: int = 0
    """The item-dates, or unlisted dates, that it concerns."""


def release(
    ledger: Ledger, job: str, item: str | None = None, *, same_error: bool = False, who: str, why: str
) -> Action:
    """Make quarantined work due again: one item's, all with that item's error, or with no item all of it."""
    with ledger.open().write() as tx:
        record = jobs.named(tx, job, lock=True)
        subject = Subject(token=None if item is None else item_token(tx, record, item))
        if same_error:
            if item is None:
                raise RunbookError("Name the item whose error is meant.")
            held = (t for _, _, troubles in _open(tx, record, subject) for t in troubles.values())
            subject = Subject(signatures=sorted({t.signature for t in held if t.hold == "quarantined"}))
        return _act(tx, record, "release", who, why, subject, "is in quarantine")


def resolve(
    ledger: Ledger,
    job: str,
    item: str | None = None,
    *,
    delivered: bool,
    date: str | None = None,
    output: str | None = None,
    location: str | None = None,
    vanished: bool = False,
    who: str,
    why: str,
) -> Action:
    """Say whether a piece with an unknown outcome, or one that vanished, was delivered. If not, it is due again."""
    with ledger.open().write() as tx:
        record = jobs.named(tx, job, lock=True)
        subject = replace(
            _subject(tx, record, item, date, output), delivered=delivered, only="vanished" if vanished else None
        )
        if location is not None:
            subject = replace(subject, location=_note(ledger, location))
        doubts = [
            f"{name_of(tag)} of {row.label}"
            for row, _, troubles in _open(tx, record, subject)
            for tag, _ in _resolvable(subject, troubles)
        ]
        if item is not None and len(doubts) > 1:
            raise RunbookError(f"{len(doubts)} pieces match ({', '.join(doubts[:6])}). Name the date and the output.")
        return _act(tx, record, "resolve", who, why, subject, "waits to be resolved")


def write_off(
    ledger: Ledger,
    job: str,
    item: str | None = None,
    *,
    date: str | None = None,
    output: str | None = None,
    only: Literal["missed", "unlisted"] | None = None,
    who: str,
    why: str,
) -> Action:
    """End debt without delivering it. With no item, that includes dates never listed, to which `only` confines it."""
    with ledger.open().write() as tx:
        record = jobs.named(tx, job, lock=True)
        subject = replace(_subject(tx, record, item, date, output), only=only)
        return _act(tx, record, "write-off", who, why, subject, "was missed" if only else "is owed")


def resume(ledger: Ledger, job: str, *, who: str, why: str) -> Action:
    """End a suspension."""
    with ledger.open().write() as tx:
        record = jobs.named(tx, job, lock=True)
        if record.state.suspended is None:
            raise RunbookError(f"The job {record.name!r} is not suspended.")
        record.state.suspended, record.state.suspended_at, record.state.forced_reconciles = None, None, 0
        jobs.save(tx, record)
        return log(tx, record, "resume", who, why)


def log(
    tx: Transaction,
    job: JobRecord,
    kind: ActionKind,
    who: str,
    why: str,
    subject: Subject | None = None,
    applied: bool = True,
) -> Action:
    if not who.strip() or not why.strip():
        raise RunbookError(f"A {kind} is recorded with who did it and why. Give both.")
    action = Action(kind, _note(tx.ledger, who), _note(tx.ledger, why), tx.now(), subject or Subject(), applied)
    values = {"kind": kind, "who": action.who, "why": action.why, "at": action.at, "applied": applied}
    tx.execute(actions.insert().values(job_id=job.id, data=json.dumps(asdict(action.subject)), **values))
    return action


def history(tx: Transaction, job_id: int, *, unapplied_only: bool = False) -> list[Action]:
    query = actions.select().where(actions.c.job_id == job_id).order_by(actions.c.id)
    rows = tx.execute(query.where(actions.c.applied.is_(False)) if unapplied_only else query)
    return [Action(r.kind, r.who, r.why, r.at, Subject(**json.loads(r.data)), r.applied) for r in rows]


def apply_waiting(tx: Transaction, job: JobRecord) -> None:
    """Carry out what was asked while a pass was writing. The job must be locked, and saved afterwards."""
    if waiting := history(tx, job.id, unapplied_only=True):
        for action in waiting:
            _apply(tx, job, action)
        tx.execute(actions.update().where(actions.c.job_id == job.id).values(applied=True))


def item_token(tx: Transaction, job: JobRecord, typed: str) -> str:
    """The item that a person means, by its id as it is or as commands spell it, or an error naming the nearest."""
    for token in map(escape_id, filter(None, (spelled_id(typed), typed, typed.strip()))):
        if items.matching(tx, job.id, *of_item(job.id, token), limit=1):
            return token
    newest = UNDATED if job.queue else periods.listed_before(tx, job.id, "~") or UNDATED
    known = {
        row.item for where in (IS_OPEN, items.on_date(newest)) for row in items.page(tx, job.id, where, after=None)
    }
    if len(alike := [token for token in known if unescape_id(token).casefold() == typed.strip().casefold()]) == 1:
        return alike[0]
    raise RunbookError(f"The job {job.name!r} has no item {typed!r}.{did_you_mean(typed, map(unescape_id, known))}")


def date_label(tx: Transaction, job: JobRecord, typed: str) -> str:
    """The business date that a person means."""
    if job.queue and typed != UNDATED:
        raise RunbookError(f"The job {job.name!r} is a queue: its items have no date.")
    if typed == UNDATED or periods.find(tx, job.id, typed):
        return typed
    return job.schedule.period_for(typed).label


def is_unlisted(tx: Transaction, job: JobRecord, date: str) -> bool:
    """Whether the date is owed as a whole, since no run has listed all of its items."""
    return bool(_unlisted_dates(tx, job, "write-off", Subject(label=date_label(tx, job, date))))


def _subject(tx: Transaction, job: JobRecord, item: str | None, date: str | None, output: str | None) -> Subject:
    names = [step.name for step in job.shape.steps]
    if output is not None and output not in names:
        raise RunbookError(f"The job {job.name!r} has no output {output!r}.{did_you_mean(output, names)}")
    token = None if item is None else item_token(tx, job, item)
    return Subject(token, None if date is None else date_label(tx, job, date), output)


def _note(ledger: Ledger, text: str) -> str:
    return cut(plain(ledger.mask(text.strip())), MAX_NOTE_CHARS)


def _act(
    tx: Transaction, job: JobRecord, kind: ActionKind, who: str, why: str, subject: Subject, looked_for: str
) -> Action:
    matched = {f"{change.label}|{change.token}" for change in _changes(tx, job, kind, subject)}
    count = len(matched) + len(_unlisted_dates(tx, job, kind, subject))
    if not count and not (kind == "release" and _flagged(tx, job, subject)):
        about = "" if subject.token is None else f" for item {unescape_id(subject.token)!r}"
        raise RunbookError(
            f"Nothing of {job.name!r} {looked_for}{about}{f' on {subject.label}' if subject.label else ''}."
        )
    busy = any(not lease.waiting for lease in leases.live(tx, job.id))
    if busy and kind != "release":  # Releasing too much only has it tried again.
        rows = ((f"{row.label}|{row.item}", troubles) for row, _, troubles in _open(tx, job, subject))
        seen = {name: [tag for tag, t in troubles.items() if t.hold] for name, troubles in rows if name in matched}
        subject = replace(subject, seen=seen)
    action = log(tx, job, kind, who, why, subject, applied=not busy)
    if not busy:
        _apply(tx, job, action)
        jobs.save(tx, job)
    return replace(action, count=count)


def _apply(tx: Transaction, job: JobRecord, action: Action) -> None:
    stamp, subject = items.Stamp(job.id, None, tx.now(), job.state.tick), action.subject
    told = {"action": action.kind, "who": action.who, "why": action.why, "delivered": subject.delivered}
    labels: set[str] = set()
    for changes in items.batches(_changes(tx, job, action.kind, subject)):
        items.save(tx, stamp, changes)
        events.add(tx, stamp, (events.Event("action", change.label, change.token, told) for change in changes))
        labels.update(change.label for change in changes)
        if action.kind == "release":
            flags.clear(tx, job.id, "quarantined", [change.token for change in changes])
    if action.kind == "release":
        flags.clear(tx, job.id, "quarantined", _flagged(tx, job, subject))
    periods.update(tx, job.id, _unlisted_dates(tx, job, action.kind, subject), state="closed", problem="written off")
    tallies.refresh(tx, job.id, labels)
    job.state.acted_on = True


def _flagged(tx: Transaction, job: JobRecord, subject: Subject) -> list[str]:
    """An item stays held for future dates even when all that it owed has been written off."""
    held = flags.of_kind(tx, job.id, "quarantined") if subject.signatures is None else {}
    return [token for token in held if subject.token in (None, token)]


def _unlisted_dates(tx: Transaction, job: JobRecord, kind: ActionKind, subject: Subject) -> list[str]:
    if kind != "write-off" or subject.token or subject.output:
        return []
    unlisted = periods.in_state(tx, job.id, "due", "missed")
    return [
        p.label for p in unlisted if subject.label in (None, p.label) and subject.only in (None, "unlisted", p.state)
    ]


def _open(tx: Transaction, job: JobRecord, subject: Subject) -> Iterator[tuple[items.Row, Results, Troubles]]:
    where: list[items.Condition] = [IS_OPEN]
    if subject.token is not None:
        where += of_item(job.id, subject.token)
    if subject.label is not None:
        where.append(items.on_date(subject.label))
    for row in items.stream(tx, job.id, *where):
        yield row, *decode(row.detail)


def _changes(tx: Transaction, job: JobRecord, kind: ActionKind, subject: Subject) -> Iterator[items.Change]:
    for row, results, troubles in _open(tx, job, subject):
        seen = list(troubles) if subject.seen is None else subject.seen.get(f"{row.label}|{row.item}")
        if seen is None:
            continue
        unseen = {tag: troubles.pop(tag) for tag in list(troubles) if kind == "resolve" and tag not in seen}
        if _EDITS[kind](job, subject, results, troubles):
            yield items.Change.of(job.shape, row.label, row.item, results, troubles | unseen).unplanned(row.state)


def _release(job: JobRecord, subject: Subject, results: Results, troubles: Troubles) -> bool:
    held = [
        tag
        for tag, trouble in troubles.items()
        if trouble.hold == "quarantined" and (subject.signatures is None or trouble.signature in subject.signatures)
    ]
    for tag in held:
        troubles[tag] = troubles[tag].afresh()
    return bool(held)


def _resolvable(subject: Subject, troubles: Troubles) -> list[tuple[str, Trouble]]:
    return [
        (tag, trouble)
        for tag, trouble in troubles.items()
        if trouble.hold in ("unknown", "vanished")
        and subject.only in (None, trouble.hold)
        and subject.output in (None, name_of(tag))
    ]


def _resolve(job: JobRecord, subject: Subject, results: Results, troubles: Troubles) -> bool:
    doubts = _resolvable(subject, troubles)
    for tag, trouble in doubts:
        if subject.delivered:
            results[tag] = subject.location
            troubles[tag] = Trouble(collected=True)
        else:
            troubles[tag] = trouble.afresh()
    return bool(doubts)


def _write_off(job: JobRecord, subject: Subject, results: Results, troubles: Troubles) -> bool:
    owed, ended = owed_tags(job.shape, results, troubles) if subject.only is None else [], set[str]()
    for step in job.shape.steps:
        if step.tag in owed and (subject.output in (None, step.name) or ended.intersection(step.needs)):
            ended.update(owed if step.required else [step.tag])
    troubles |= {tag: Trouble(hold="written off") for tag in owed if tag in ended}
    return bool(ended)


_EDITS: dict[ActionKind, Callable[[JobRecord, Subject, Results, Troubles], bool]] = {
    "release": _release,
    "resolve": _resolve,
    "write-off": _write_off,
}

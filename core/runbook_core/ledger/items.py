"""Reading and writing the row of each item and date. Items are named by their tokens."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import sqlalchemy as sa
from pydantic_core import to_json

from runbook_core.contract.keys import UNDATED
from runbook_core.contract.shape import Shape
from runbook_core.decide.progress import COMPLETE, Pending, Reason, Results, Standing, State, Troubles, encode, standing
from runbook_core.ledger.database import Transaction
from runbook_core.ledger.leases import Fence
from runbook_core.ledger.tables import IS_OPEN, IS_UNDATED, items, periods, runs

T = TypeVar("T")
Condition = sa.ColumnElement[bool] | sa.TextClause

BATCH = 10_000
_GROUPS_AT_ONCE = 4
_SHARED_COLUMNS = ("job_id", "run_id", "shard")
_GROUP_COLUMNS = (
    *("label", "state", "pending", "troubled", "done_at"),
    *("reason", "incurred_by", "incurred_at", "incurred_tick", "failed_period"),
)
_GROUP_PARAMETERS = [[f"{name}_{n}" for name in (*_GROUP_COLUMNS, "details")] for n in range(_GROUPS_AT_ONCE)]


class Row(NamedTuple):
    label: str
    item: str
    state: State
    pending: int
    run_id: str
    failed_period: float | None
    detail: str
    done_at: float | None
    reason: Reason | None
    incurred_by: str | None
    incurred_at: float | None
    incurred_tick: int | None


@dataclass(frozen=True, slots=True)
class Stamp:
    """Who writes rows, and when."""

    job_id: int
    run_id: str | None
    """None for a person, whose action leaves a row's run as it is."""
    now: float
    tick: int
    period_end: float | None = None
    shard: int | None = None
    """Set only while a plan is stored."""


class Change(NamedTuple):
    label: str
    token: str
    standing: Standing
    detail: str
    failed_now: bool = False

    @classmethod
    def of(cls, shape: Shape, label: str, token: str, results: Results, troubles: Troubles) -> "Change":
        return cls(label, token, standing(shape, results, troubles), encode(results, troubles))

    def unplanned(self, was: State | None) -> "Change":
        """For a row that no run is taking on: one that was queued stays so, unless it is now held or closed."""
        if was == State.QUEUED and self.standing.pending == Pending.DUE:
            return self._replace(standing=self.standing._replace(state=State.QUEUED))
        return self


Completion = tuple[str, str, str]
"""The label, token and detail of a row that has all its pieces. The garbage collector stops tracking a plain tuple of
text, whereas buffered `Change`s would have it walk the whole plan again and again, for a third of a run's time."""


def batches(values: Iterable[T], size: int = BATCH) -> Iterator[list[T]]:
    remaining = iter(values)
    while batch := list(islice(remaining, size)):
        yield batch


class Group(NamedTuple):
    """Rows of one date and standing. They travel as one JSON value, which the database unpacks without the GIL."""

    label: str
    standing: Standing
    failed_now: bool
    details: Mapping[str, str]


def save(tx: Transaction, stamp: Stamp, changes: Iterable[Change | Completion], fence: Fence | None = None) -> bool:
    """Write rows in as few statements as their standings allow. A row's completion wins, or else its last change.

    With a `fence` each statement checks the lease for itself, and False means that it was not held.
    """
    completed: defaultdict[str, dict[str, str]] = defaultdict(dict)
    latest: dict[tuple[str, str], Change] = {}
    for change in changes:
        if isinstance(change, Change):
            latest[change[:2]] = change
        else:
            completed[change[0]][change[1]] = change[2]
    alike = {(label, COMPLETE, False): details for label, details in completed.items()}
    for label, token, stands, detail, failed_now in latest.values():
        if token not in completed[label]:
            alike.setdefault((label, stands, failed_now), {})[token] = detail
    groups = (Group(*shared, details) for shared, details in alike.items())
    return all(_save_groups(tx, stamp, batch, fence) for batch in batches(groups, _GROUPS_AT_ONCE))


def save_blank(tx: Transaction, stamp: Stamp, label: str, stands: Standing, tokens: Iterable[str], new: bool) -> None:
    """Rows with no detail. Taking them in the key's order, and knowing that they are `new`, each save a third."""
    for batch in batches(sorted(tokens)):
        _save_groups(tx, stamp, [Group(label, stands, False, dict.fromkeys(batch, ""))], None, new)


def _save_groups(
    tx: Transaction, stamp: Stamp, groups: Sequence[Group], fence: Fence | None, new: bool = False
) -> bool:
    values: dict[str, Any] = {"job_id": stamp.job_id, "run_id": stamp.run_id or "", "shard": stamp.shard}
    for names, (label, stands, failed_now, details) in zip(_GROUP_PARAMETERS, groups, strict=False):
        done_at = stamp.now if stands.state == State.DONE else None
        debt = (stamp.run_id, stamp.now, stamp.tick) if stands.reason else (None, None, None)
        failed_period = stamp.period_end if failed_now else None
        own = (
            label,
            int(stands.state),
            int(stands.pending),
            stands.troubled,
            done_at,
            stands.reason,
            *debt,
            failed_period,
        )
        # `json.dumps` would make a tuple for each row, and so set the garbage collector off.
        values.update(zip(names, (*own, to_json(details).decode()), strict=True))
    statement = _upsert(tx.ledger.is_sqlite, len(groups), fence and fence.condition, new)
    return tx.execute(statement, {**values, **fence.values} if fence else values).rowcount > 0


def pairs_of(parameter: str, is_sqlite: bool) -> str:
    """SQL for the `key` and `value` of each member of a JSON object."""
    return f"json_each(:{parameter})" if is_sqlite else f"json_each_text(CAST(:{parameter} AS json))"


@cache
def _upsert(is_sqlite: bool, groups: int, condition: str | None, new: bool) -> sa.TextClause:
    def typed(column: str, parameter: str) -> str:
        """In a UNION, PostgreSQL doesn't take a parameter's type from the column."""
        return (
            f":{parameter}" if is_sqlite else f"CAST(:{parameter} AS {items.c[column].type})".replace("DOUBLE", "FLOAT")
        )

    columns = (*_SHARED_COLUMNS, *_GROUP_COLUMNS)
    selects = (
        f"SELECT key, value, {', '.join(map(typed, columns, (*_SHARED_COLUMNS, *names)))} "
        f"FROM {pairs_of(names[-1], is_sqlite)}"
        for names in _GROUP_PARAMETERS[:groups]
    )
    # Unpaid debt keeps the run that incurred it. A row that had been closed starts a new debt.
    reopened = "old.pending = 0 AND excluded.pending > 0"
    kept = f"CASE WHEN {reopened} THEN excluded.{{0}} ELSE coalesce(old.{{0}}, excluded.{{0}}) END"
    updates = {
        **{name: f"excluded.{name}" for name in ("state", "pending", "troubled", "detail")},
        **{name: kept.format(name) for name in ("incurred_by", "incurred_at", "incurred_tick")},
        "reason": "CASE WHEN old.pending = 0 THEN excluded.reason ELSE coalesce(excluded.reason, old.reason) END",
        "run_id": "coalesce(nullif(excluded.run_id, ''), old.run_id)",
        **{name: f"coalesce(excluded.{name}, old.{name})" for name in ("failed_period", "shard")},
        "done_at": "CASE WHEN excluded.done_at IS NOT NULL THEN coalesce(old.done_at, excluded.done_at) END",
    }
    insert = (
        f"INSERT INTO {items.name} AS old (item, detail, {', '.join(columns)}) "
        f"SELECT * FROM ({' UNION ALL '.join(selects)}) AS changed WHERE {condition or 'true'}"
    )
    changes = ", ".join(f"{column} = {value}" for column, value in updates.items())
    return sa.text(insert if new else f"{insert} ON CONFLICT (job_id, label, item) DO UPDATE SET {changes}")


def on_date(label: str) -> Condition:
    return IS_UNDATED if label == UNDATED else items.c.label == label


def on_dates(labels: Iterable[str]) -> Condition:
    return items.c.label.in_(labels)


def written_by(*run_ids: str) -> sa.ColumnElement[bool]:
    return items.c.run_id.in_(run_ids)


def written_by_strangers(job_id: int) -> Condition:
    return items.c.run_id.not_in(sa.select(runs.c.run_id).where(runs.c.job_id == job_id, runs.c.held_lease))


def of_shard(number: int) -> Condition:
    return items.c.shard == number


def left_of_plan(run_id: str) -> list[Condition]:
    """With `IS_OPEN`: what the run took on and has not finished."""
    return [written_by(run_id), ~in_state(State.QUEUED)]


def written_by_unindexed(run_id: str) -> Condition:
    """For when another condition has the far smaller index, which SQLite would pass over."""
    return items.c.run_id.concat("") == run_id


def before_date(label: str) -> Condition:
    return items.c.label < label


def after_token(token: str) -> Condition:
    return items.c.item > token


def done_since(moment: float) -> Condition:
    return items.c.done_at >= moment


def repaid_for_others(run_id: str) -> Condition:
    return (items.c.pending == 0) & (items.c.incurred_by != run_id)


def in_state(*states: State) -> sa.ColumnElement[bool]:
    return items.c.state.in_([int(state) for state in states])


def among(tx: Transaction, tokens: Iterable[str]) -> Condition:
    if not tx.ledger.is_sqlite:
        # As a join, PostgreSQL may loop over a whole date that its statistics don't know of yet.
        return items.c.item == sa.any_(sa.literal(list(tokens), sa.ARRAY(sa.Text)))
    keys = sa.text("SELECT value FROM json_each(:tokens)").bindparams(tokens=json.dumps(list(tokens)))
    return items.c.item.in_(keys.columns(items.c.item))


def on_any_date(job_id: int, first: str = "") -> Condition:
    """Lets a search by item use the key, with one probe for each date."""
    dated = sa.select(periods.c.label).where(periods.c.job_id == job_id, periods.c.label >= first)
    return items.c.label.in_(dated.union(sa.select(sa.literal(UNDATED))))


IS_TROUBLED: Condition = sa.text("troubled")
IS_PLAIN: Condition = ~items.c.troubled
IS_DUE: Condition = items.c.pending == 1
IS_CLOSED: Condition = items.c.pending == 0
IS_ACCOUNTED: Condition = items.c.reason.is_not(None)
IS_UNACCOUNTED: Condition = items.c.reason.is_(None) & (items.c.state != int(State.QUEUED))
"""With `IS_OPEN`: planned, and neither done nor recorded as debt."""


def matching(tx: Transaction, job_id: int, *conditions: Condition, limit: int | None = None) -> list[Row]:
    """By date, then token."""
    query = _rows(job_id, *conditions).order_by(items.c.label, items.c.item).limit(limit)
    return list(map(Row._make, tx.execute(query).all()))


def page(tx: Transaction, job_id: int, *conditions: Condition, after: Row | None) -> list[Row]:
    """Up to `BATCH` rows. Given one comparison of both columns, SQLite would read each page's date from its start."""
    if after is None:
        return matching(tx, job_id, *conditions, limit=BATCH)
    rows = matching(tx, job_id, on_date(after.label), after_token(after.item), *conditions, limit=BATCH)
    if len(rows) < BATCH:
        rows += matching(tx, job_id, items.c.label > after.label, *conditions, limit=BATCH - len(rows))
    return rows


def stream(tx: Transaction, job_id: int, *conditions: Condition) -> Iterator[Row]:
    """Any number of rows, a page at a time. The transaction may write between them."""
    rows = page(tx, job_id, *conditions, after=None)
    while rows:
        yield from rows
        rows = page(tx, job_id, *conditions, after=rows[-1]) if len(rows) == BATCH else []


def sample(tx: Transaction, job_id: int, size: int, *conditions: Condition) -> list[Row]:
    return sorted(map(Row._make, tx.execute(_rows(job_id, *conditions).order_by(sa.func.random()).limit(size))))


def _rows(job_id: int, *conditions: Condition) -> sa.Select[Any]:
    return sa.select(*(items.c[name] for name in Row._fields)).where(items.c.job_id == job_id, *conditions)


def tokens(tx: Transaction, job_id: int, *conditions: Condition) -> str:
    """The tokens joined by `|`, which no token holds: far quicker and smaller than a row for each."""
    joined = sa.func.aggregate_strings(items.c.item, "|")
    return tx.execute(sa.select(joined).where(items.c.job_id == job_id, *conditions)).scalar() or ""


def count(tx: Transaction, job_id: int, *conditions: Condition) -> int:
    return int(tx.execute(sa.select(sa.func.count()).where(items.c.job_id == job_id, *conditions)).scalar_one())


def count_states(tx: Transaction, job_id: int, *conditions: Condition) -> dict[State, int]:
    tallies = (sa.func.count().filter(items.c.state == int(state)) for state in State)
    return dict(
        zip(State, tx.execute(sa.select(*tallies).where(items.c.job_id == job_id, *conditions)).one(), strict=True)
    )


def count_by(tx: Transaction, job_id: int, columns: Sequence[str], *conditions: Condition) -> dict[Any, int]:
    """The number of rows for each tuple of values of these columns."""
    keys = [items.c[name] for name in columns]
    query = sa.select(sa.func.count(), *keys).where(items.c.job_id == job_id, *conditions).group_by(*keys)
    return {tuple(row[1:]): row[0] for row in tx.execute(query.order_by(*keys))}


def open_labels(tx: Transaction, job_id: int, *conditions: Condition) -> list[str]:
    return [label for (label,) in count_by(tx, job_id, ["label"], IS_OPEN, *conditions)]


def update(tx: Transaction, job_id: int, *conditions: Condition, **values: Any) -> int:
    return tx.execute(items.update().where(items.c.job_id == job_id, *conditions).values(values)).rowcount


def record_debt(tx: Transaction, stamp: Stamp, reason: Reason) -> int:
    """Turn what is planned and unfinished into debt of the run that planned it."""
    debt = {"incurred_by": items.c.run_id, "incurred_at": stamp.now, "incurred_tick": stamp.tick}
    return update(tx, stamp.job_id, IS_OPEN, IS_UNACCOUNTED, reason=reason, **debt)


def on_dates_from(tx: Transaction, job_id: int, wanted: Collection[str], first: str) -> list[Row]:
    """These items' rows for this date and all later ones."""
    return matching(tx, job_id, on_any_date(job_id, first), among(tx, wanted))

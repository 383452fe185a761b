"""Windows on a job's history. Each query reads about as many rows as it returns, however large the ledger is."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

import sqlalchemy as sa

from runbook_core.decide.progress import Pending, Reason, State
from runbook_core.ledger import history, items, periods, runs
from runbook_core.ledger.database import Transaction
from runbook_core.ledger.items import Condition
from runbook_core.ledger.periods import PeriodRecord
from runbook_core.ledger.runs import RunRecord
from runbook_core.ledger.tables import IS_OPEN, IS_OPEN_AND_TROUBLED
from runbook_core.ledger.tables import items as item_table
from runbook_core.ledger.tables import periods as period_table
from runbook_core.ledger.tables import runs as run_table

_LAST_CHARACTER = "\U0010ffff"


class Rank(IntEnum):
    """How much attention a row needs, most first."""

    HELD = 0
    FAILED = 1
    OPEN = 2
    CLOSED = 3


_AT_RANK: dict[Rank, tuple[Condition, ...]] = {
    Rank.HELD: (IS_OPEN_AND_TROUBLED, item_table.c.pending == int(Pending.HELD)),
    Rank.FAILED: (IS_OPEN_AND_TROUBLED, item_table.c.pending == int(Pending.DUE)),
    Rank.OPEN: (IS_OPEN,),
    Rank.CLOSED: (),
}
"""Each has an index. It may also match rows of the ranks before it."""


class Cell(NamedTuple):
    label: str
    item: str
    state: State
    pending: int
    troubled: bool
    reason: Reason | None
    run_id: str
    done_at: float | None
    detail: str

    @property
    def rank(self) -> Rank:
        if self.pending and self.troubled:
            return Rank.HELD if self.pending == Pending.HELD else Rank.FAILED
        return Rank.OPEN if self.pending else Rank.CLOSED


@dataclass(frozen=True)
class Line:
    """One item, with a cell for each date that lists it."""

    token: str
    cells: dict[str, Cell]

    @cached_property
    def worst(self) -> Cell:
        """The newest of those that need most attention."""
        return min(reversed(self.cells.values()), key=lambda cell: cell.rank)


def starting_with(token: str) -> Condition:
    return item_table.c.item.between(token, token + _LAST_CHARACTER)


def containing(token: str) -> Condition:
    """In any letter case. No index serves this: it reads the dates' rows until it has found enough."""
    # Both databases fold the case of ASCII alone.
    spellings = {token, token.lower(), token.upper(), token.title(), token.capitalize()}
    return sa.or_(*(item_table.c.item.icontains(spelling, autoescape=True) for spelling in sorted(spellings)))


def lines(
    tx: Transaction,
    job_id: int,
    labels: Sequence[str],
    *conditions: Condition,
    after: tuple[Rank, str] | None = None,
    limit: int,
) -> list[Line]:
    """The items of these dates, by their worst row and then by token."""
    found: list[Line] = []
    first_rank, last_token = after or (Rank.HELD, None)
    for rank in list(Rank)[first_rank:] if labels else []:
        while len(found) < limit:
            beyond = [] if last_token is None else [items.after_token(last_token)]
            tokens = _first_tokens(tx, job_id, labels, limit, *_AT_RANK[rank], *conditions, *beyond)
            found += [line for line in _lines_of(tx, job_id, labels, tokens) if line.worst.rank == rank]
            if len(tokens) < limit:
                break
            last_token = tokens[-1]
        last_token = None
    return found[:limit]


def _first_tokens(tx: Transaction, job_id: int, labels: Sequence[str], limit: int, *conditions: Condition) -> list[str]:
    """Asks each date for its first few, since the indexes are in order only within a date."""
    token = item_table.c.item
    date = sa.literal_column("dates.key", sa.Text)
    of_date = sa.select(token).where(item_table.c.job_id == job_id, item_table.c.label == date, *conditions)
    first = of_date.order_by(token).limit(limit).subquery()
    joined = sa.select(sa.func.aggregate_strings(first.c.item, "|")).scalar_subquery()
    dates = sa.text(f"{items.pairs_of('labels', tx.ledger.is_sqlite)} AS dates")
    found = tx.execute(sa.select(joined).select_from(dates), {"labels": json.dumps(dict.fromkeys(labels, 0))})
    return sorted({token for tokens in found.scalars() if tokens is not None for token in tokens.split("|")})[:limit]


def _lines_of(tx: Transaction, job_id: int, labels: Sequence[str], tokens: list[str]) -> list[Line]:
    column = item_table.c
    by_token: dict[str, dict[str, Cell]] = {token: {} for token in tokens}
    wanted = _cells(job_id, column.label.in_(labels), column.item.in_(tokens)).order_by(column.label)
    for cell in map(Cell._make, tx.execute(wanted)) if tokens else ():
        by_token[cell.item][cell.label] = cell
    return [Line(token, cells) for token, cells in by_token.items()]


def worst_cell(tx: Transaction, job_id: int, token: str) -> Cell | None:
    """Of all the item's dates. None if no date lists it."""
    column = item_table.c
    own = _cells(job_id, *history.of_item(job_id, token))
    row = tx.execute(own.order_by(column.pending.desc(), column.label.desc()).limit(1)).first()
    return Cell._make(row) if row else None


def cells_through(tx: Transaction, job_id: int, token: str, last: str | None, count: int) -> list[Cell]:
    """One item's newest dates up to `last`, newest first."""
    column = item_table.c
    own = _cells(job_id, *history.of_item(job_id, token), column.label <= (last or _LAST_CHARACTER))
    return list(map(Cell._make, tx.execute(own.order_by(column.label.desc()).limit(count))))


def _cells(job_id: int, *conditions: Condition) -> sa.Select[Any]:
    return sa.select(*(item_table.c[name] for name in Cell._fields)).where(item_table.c.job_id == job_id, *conditions)


def dates_through(tx: Transaction, job_id: int, last: str | None, count: int) -> list[PeriodRecord]:
    """The newest dates up to `last`, oldest first."""
    label = period_table.c.label
    bounds = [label <= last] if last else []
    newest = sa.select(label).where(period_table.c.job_id == job_id, *bounds).order_by(label.desc()).limit(count)
    return periods.matching(tx, job_id, label.in_(newest.correlate(None)))


def labels_after(tx: Transaction, job_id: int, after: str, count: int) -> list[str]:
    label = period_table.c.label
    query = sa.select(label).where(period_table.c.job_id == job_id, label > after).order_by(label).limit(count)
    return list(tx.execute(query).scalars())


def open_among(tx: Transaction, job_id: int, labels: Sequence[str]) -> set[str]:
    """Those of these dates that still lack something."""
    label = period_table.c.label
    lacking = sa.exists().where(item_table.c.job_id == job_id, item_table.c.label == label, IS_OPEN)
    return set(
        tx.execute(sa.select(label).where(period_table.c.job_id == job_id, label.in_(labels), lacking)).scalars()
    )


def last_open(tx: Transaction, job_id: int, before: str = _LAST_CHARACTER) -> str | None:
    """The newest date that still lacks something."""
    label = item_table.c.label
    query = sa.select(label).where(item_table.c.job_id == job_id, IS_OPEN, label < before)
    return tx.execute(query.order_by(label.desc()).limit(1)).scalar()


def runs_through(tx: Transaction, job_id: int, last: RunRecord | None, count: int) -> list[RunRecord]:
    """Newest first."""
    bounds = [run_table.c.id <= last.id] if last else []
    return runs.matching(tx, run_table.c.job_id == job_id, *bounds, limit=count)

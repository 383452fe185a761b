"""Which items a run takes on, and in what order."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice, repeat
from operator import attrgetter
from random import Random
from typing import Any, NamedTuple, TypeVar

from runbook_core.contract.items import Item
from runbook_core.contract.keys import UNDATED, escape_id, unescape_id
from runbook_core.contract.periods import Period
from runbook_core.decide.progress import Results, State, Troubles

_DIGITS = re.compile(r"([0-9]+)")

T = TypeVar("T")


class Due(NamedTuple):
    """What the tasks of one date and history have in common. A million of them share one."""

    label: str
    period: Period
    wait: float
    """When their wait began."""
    state: State | None
    """As the ledger has it, or None for items that are new there."""

    @classmethod
    def of(cls, label: str, period: Period, state: State | None = None, failed_period: float | None = None) -> "Due":
        """The wait began at the business date or, if later, the last failure. In a queue, debt precedes the untried."""
        if label == UNDATED:
            return cls(label, period, math.inf if state in (None, State.QUEUED) else failed_period or 0, state)
        return cls(label, period, max(period.end.timestamp(), failed_period or 0), state)


BARE = Item("?")
"""Stands for an item that is nothing but its id, until a step needs it. A million of those would take 64 MB or more."""


class Task:
    """One item for one date, while a pass has it in hand."""

    __slots__ = ("doing", "due", "listed", "results", "token", "troubles")

    def __init__(self, token: str, listed: Item, due: Due) -> None:
        self.token = token
        self.listed = listed
        self.due = due
        self.results: Results | None = None
        self.troubles: Troubles | None = None
        self.doing: Any = None
        """What the pass knows of it while it works on it."""

    @property
    def item(self) -> Item:
        if self.listed is BARE:
            self.listed = Item(unescape_id(self.token))
        return self.listed

    @property
    def is_debt(self) -> bool:
        return self.due.state not in (None, State.QUEUED)


def in_natural_order(entries: list[T], tokens: Iterable[str]) -> list[T]:
    """Sort in place by the ids' tokens, one for each entry, as people count: `2` before `10`."""
    entries.sort(key=partial(next, _natural_keys(iter(list(tokens)))))
    return entries


def _natural_keys(tokens: Iterator[str]) -> Iterator[bytes]:
    """Each number gets its magnitude in front. Thousands of ids are split at once, which keeps the loop in C."""
    while batch := list(islice(tokens, 5000)):
        parts = _DIGITS.split("|".join(batch))
        written = parts[1::2]
        digits = list(map(str.lstrip, written, repeat("0")))
        # The written length tells `07` from `7`.
        parts[1::2] = map("0%c%s%c".__mod__, zip(_marks(digits), digits, _marks(written), strict=True))
        yield from "".join(parts).encode().split(b"|")  # Bytes sort alike, and are smaller.


def _marks(numbers: list[str]) -> Iterator[int]:
    """Their lengths, kept below the `|` that joins the ids."""
    return map(min, map(len, numbers), repeat(100))


def naturally(ids: Iterable[str]) -> list[str]:
    ordered = list(ids)
    return in_natural_order(ordered, map(escape_id, ordered))


def in_order(tasks: list[Task]) -> list[Task]:
    """Longest wait first, then priority, id and date. Stable sorts on plain keys are the fastest way there."""
    tasks.sort(key=attrgetter("due.label"))
    in_natural_order(tasks, map(attrgetter("token"), tasks))
    tasks.sort(key=attrgetter("listed.priority"))
    tasks.sort(key=attrgetter("due.wait"))
    return tasks


def within_budget(tasks: list[Task], budget: int | None, fruitless_runs: int) -> tuple[list[Task], list[Task]]:
    """Split ordered tasks into the plan and what is over the budget. An item that is done but owes a piece is free.

    `fruitless_runs` counts the latest runs that were over their budget and in which no output worked.
    """
    if budget is None:
        return tasks, []
    paying = [task for task in tasks if task.due.state != State.DONE]
    taken, over = paying[:budget], paying[budget:]
    if over and (fruitless_runs > 1 or all(_keeps_failing(task) for task in taken)):
        # Such a plan proves nothing and strikes nothing, so it would come back for ever.
        fresh = sorted((task for task in over if not _keeps_failing(task)), key=attrgetter("is_debt"))
        others = fresh[: max(1, budget // 2)]
        chosen = set(others)
        over = taken[budget - len(others) :] + [task for task in over if task not in chosen]
    left_out = set(over)
    return [task for task in tasks if task not in left_out], over


def _keeps_failing(task: Task) -> bool:
    return any(trouble.failed_runs > 1 for trouble in (task.troubles or {}).values())


def killers_last(tasks: list[Task]) -> tuple[list[Task], list[Task]]:
    """Set apart every date of the items on which a process died or was stopped, those that did it least first."""
    killers = {task.token for task in tasks if task.troubles and any(t.runs_last for t in task.troubles.values())}
    if not killers:
        return tasks, []
    last = [task for task in tasks if task.token in killers]
    last.sort(key=lambda task: sum(trouble.deaths + trouble.runs_last for trouble in (task.troubles or {}).values()))
    return [task for task in tasks if task.token not in killers], last


def deal(tasks: list[Task], shards: int) -> list[list[Task]]:
    """Deal items out evenly. An item's dates stay together, so that one shard sees all the evidence about it."""
    if shards <= 1:
        return [tasks]
    hands: list[list[Task]] = [[] for _ in range(shards)]
    hand_of: defaultdict[str, int] = defaultdict(partial(next, _turns(shards)))
    for task in tasks:
        hands[hand_of[task.token]].append(task)
    return hands


def _turns(shards: int) -> Iterator[int]:
    """Shuffled each round. If every fourth item is broken, a shard that got just those would see an outage."""
    order, shuffle = list(range(shards)), Random(0).shuffle
    while True:
        yield from order
        shuffle(order)


def catch_up(unplanned: Sequence[Period], limit: int) -> tuple[Sequence[Period], Sequence[Period]]:
    """Split periods that no run planned, oldest first, into those to name for a person and those to plan now."""
    too_old = max(0, len(unplanned) - limit)
    return unplanned[:too_old], unplanned[too_old:]

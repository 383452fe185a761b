"""Entries that are alike, gathered so that any number of them takes a few lines."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import lru_cache
from typing import Generic, TypeVar

from runbook_core.contract.keys import UNDATED
from runbook_core.report.model import Blocker, Debt, Failure, Held, Repair, Violation
from runbook_core.report.wording import counted, ids_by_date

Entry = TypeVar("Entry", Blocker, Debt, Failure, Held, Repair, Violation)

MAX_EXAMPLES = 4
_READ_CHARS = 1000
_WORD = re.compile(r"[\w-]+")
_TELLING = re.compile(r"\D+|40[0-9]|42[29]|50[0-4]")
"""A word with no digit, or an HTTP status."""


class Group(Generic[Entry]):
    """It keeps every id, but the entries of a few items only."""

    def __init__(self) -> None:
        self.count = 0
        self.examples: list[Entry] = []
        self.ids: defaultdict[str, set[str]] = defaultdict(set)
        self.runs: dict[str, int] = {}
        """The age of the debts that each run incurred."""

    def add(self, entry: Entry) -> None:
        self.count += 1
        is_new = entry.item is None or all(entry.item != known.item for known in self.examples)
        if is_new and len(self.examples) < MAX_EXAMPLES:
            self.examples.append(entry)
        if entry.item is not None:
            self.ids[entry.business_date or UNDATED].add(entry.item)
        if isinstance(entry, Debt):
            self.runs[entry.incurred_by] = max(entry.age, self.runs.get(entry.incurred_by, 0))

    @property
    def first(self) -> Entry:
        return self.examples[0]

    @property
    def items(self) -> set[str]:
        return set[str]().union(*self.ids.values())

    @property
    def size(self) -> int:
        """An item counts once for each date."""
        return sum(map(len, self.ids.values()))

    def extent(self, *, is_cut: bool = False) -> str:
        items, dates = len(self.items), len(self.ids)
        words = f"{'at least ' * is_cut}{counted(items, 'item')}"
        if dates > 1:
            words += f" on {dates:,} dates" + f" ({self.size:,} in all)" * (items not in (1, self.size))
        return words

    def named(self) -> list[str]:
        return ids_by_date(self.ids)


def grouped(entries: Iterable[Entry], likeness: Callable[[Entry], Hashable]) -> list[Group[Entry]]:
    groups: defaultdict[Hashable, Group[Entry]] = defaultdict(Group)
    for entry in entries:
        groups[likeness(entry)].add(entry)
    return list(groups.values())


def gist(text: str, item: str | None = None) -> str:
    """The same for texts that differ only in the item's id, numbers, dates and request ids."""
    text = text[:_READ_CHARS]
    if item and item in text:
        # A short id may stand inside any word by chance.
        text = text.replace(item, "0") if len(item) > 3 else _WORD.sub(lambda w: "0" if w[0] == item else w[0], text)
    return _without_particulars(text)


@lru_cache(maxsize=256)
def _without_particulars(text: str) -> str:
    return _WORD.sub(lambda word: word[0] if _TELLING.fullmatch(word[0]) else "0", text)

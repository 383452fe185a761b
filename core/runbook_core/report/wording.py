"""Counts, ids, dates and times, in the words that every rendering shares."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import groupby
from zoneinfo import ZoneInfo

from runbook_core.contract.keys import UNDATED
from runbook_core.contract.text import cut, plain
from runbook_core.decide.selection import naturally

MAX_SPELLED = 120
"""Up to this many ids are each spelled out. More are given as ranges, and cut to `MAX_RANGES`."""
MAX_RANGES = 30
MAX_DATE_LINES = 8
MAX_ID_CHARS = 100

_WHOLE_NUMBER = re.compile(r"0|[1-9][0-9]{0,17}")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def first(lines: Sequence[str], limit: int, noun: str = "") -> list[str]:
    """At most `limit` lines, and one that says how many are left."""
    if len(lines) <= limit:
        return list(lines)
    return [
        *lines[:limit],
        f"and {counted(len(lines) - limit, f'more {noun}') if noun else f'{len(lines) - limit:,} more'}",
    ]


def moment(at: datetime, zone: str) -> str:
    return f"{at.astimezone(ZoneInfo(zone)):%Y-%m-%d %H:%M}"


def shown_id(item: str) -> str:
    """In quotes if it could pass for two ids, or for our own words."""
    text = cut(item, MAX_ID_CHARS)
    return plain(json.dumps(text, ensure_ascii=False) if re.search(r'[\s,"]', text) else text)


def date_span(dates: Collection[str]) -> str:
    if len(dates) <= 3:
        return ", ".join(sorted(dates))
    return f"{len(dates):,} dates from {min(dates)} to {max(dates)}"


def id_list(ids: Collection[str]) -> str:
    ordered = naturally(ids)
    if len(ordered) <= MAX_SPELLED:
        return ", ".join(map(shown_id, ordered))
    shown, left = list[str](), len(ordered)
    for run in _consecutive(ordered):
        shown += [f"{run[0]} to {run[-1]}"] if len(run) > 2 else map(shown_id, run)
        left -= len(run)
        if left and len(shown) >= MAX_RANGES:
            return f"{', '.join(shown)}, and {left:,} more"
    return ", ".join(shown)


def ids_by_date(ids: Mapping[str, Collection[str]]) -> list[str]:
    """A line for each run of dates that name the same ids."""
    runs = [list(dates) for _, dates in groupby(sorted(ids), key=ids.__getitem__)]
    lines = [
        id_list(ids[dates[0]]) if dates == [UNDATED] else f"{date_span(dates)}: {id_list(ids[dates[0]])}"
        for dates in runs[:MAX_DATE_LINES]
    ]
    left = sum(map(len, runs[MAX_DATE_LINES:]))
    return [*lines, f"and {counted(left, 'later date')}"] if left else lines


def _consecutive(ordered: Sequence[str]) -> Iterator[list[str]]:
    def run_of(placed: tuple[int, str]) -> int | str:
        place, item = placed
        return int(item) - place if _WHOLE_NUMBER.fullmatch(item) else item

    return ([item for _, item in run] for _, run in groupby(enumerate(ordered), run_of))

"""Times, counts and lists of ids, as alerts and status spell them."""

from collections.abc import Iterable
from datetime import datetime
from zoneinfo import ZoneInfo

from runbook_core.contract.text import cut, plain
from runbook_core.decide.selection import natural

MAX_IDS = 20
MAX_ID_CHARS = 80


def moment(timestamp: float, zone: str = "UTC") -> str:
    return f"{datetime.fromtimestamp(timestamp, ZoneInfo(zone)):%Y-%m-%d %H:%M %Z}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def some_of(ids: Iterable[str], total: int | None = None) -> str:
    ordered = sorted(set(ids), key=natural)
    named = [cut(plain(item), MAX_ID_CHARS) for item in ordered[:MAX_IDS]]
    more = (total or len(ordered)) - len(named)
    return ", ".join(named) + f" and {more:,} more" * (more > 0)

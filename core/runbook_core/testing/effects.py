"""What a round left in the world, in a form that can be compared with another round's."""

import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from pprint import pformat
from typing import Any, NamedTuple

from runbook_core.contract.text import cut, plain

Effects = Counter[str]

MAX_SHOWN = 3
MAX_SHOWN_CHARS = 200


class Difference(NamedTuple):
    doubled: Effects
    lost: Effects
    stray: Effects
    """What no round without a crash has."""

    @classmethod
    def between(cls, seen: Effects, *, least: Effects, most: Effects) -> "Difference":
        excess = seen - most
        doubled = Counter({effect: count for effect, count in excess.items() if effect in most})
        return cls(doubled, least - seen, excess - doubled)

    def __bool__(self) -> bool:
        return any(self)

    def lines(self) -> list[str]:
        labels = ("more than once", "missing", "not expected")
        return [f"{label}: {_shown(effects)}" for label, effects in zip(labels, self, strict=True) if effects]


def effects_in(outcome: Any, prefix: str = "") -> Effects:
    """Each member of a collection is one effect, in any order. A mapping names its values, which may be collections."""
    if isinstance(outcome, Mapping):
        effects: Effects = Counter()
        for name, value in outcome.items():
            effects += effects_in(value, f"{prefix}{name}: ")
        return effects
    single = isinstance(outcome, str | bytes) or not isinstance(outcome, Iterable)
    return Counter(prefix + pformat(member, width=sys.maxsize) for member in ([outcome] if single else outcome))


def _shown(effects: Effects) -> str:
    more = f", and {len(effects) - MAX_SHOWN} more" if len(effects) > MAX_SHOWN else ""
    return ", ".join(cut(plain(effect), MAX_SHOWN_CHARS) for effect in sorted(effects)[:MAX_SHOWN]) + more

"""Errors that are injected into a job's calls."""

import threading
from collections import Counter
from dataclasses import dataclass, field

from runbook_core.testing.visits import ASK, STEP_ROLES, WRITE, Visit

_ASKING_OR_WRITING = ("`exists` of", "`existing` of", ASK, WRITE)


@dataclass(frozen=True)
class Fault:
    """None means any."""

    error: BaseException
    name: str | None = None
    item: str | None = None
    date: str | None = None
    times: int | None = None

    def matches(self, visit: Visit) -> bool:
        """A step's name means its own function, not the checks and the target that go by that name too."""
        wanted = (self.name, visit.name), (self.item, visit.item), (self.date, visit.date)
        return visit.role not in _ASKING_OR_WRITING and all(want in (None, got) for want, got in wanted)


@dataclass
class Faults:
    single: list[Fault] = field(default_factory=list)
    outage: Fault | None = None
    """From the first work on its item, it fails every call."""
    raised: Counter[int] = field(default_factory=Counter)
    """By each fault's id."""
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def raise_for(self, visit: Visit) -> None:
        with self._lock:
            if fault := self._due(visit):
                self.raised[id(fault)] += 1
                raise fault.error.with_traceback(None)

    def clear(self) -> None:
        self.single, self.outage = [], None
        self.raised.clear()

    def _due(self, visit: Visit) -> Fault | None:
        if outage := self.outage:
            reached = outage.item == visit.item and visit.role in ("gate", *STEP_ROLES)
            if reached or outage.item is None or self.raised[id(outage)]:
                return outage
        unspent = (fault for fault in self.single if fault.times is None or self.raised[id(fault)] < fault.times)
        return next((fault for fault in unspent if fault.matches(visit)), None)

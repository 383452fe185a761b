"""Killing a forked run at a chosen point."""

import sys
import threading
from collections.abc import Callable
from traceback import walk_stack
from types import FrameType
from typing import Any, NamedTuple

from runbook_core.testing.child import Child
from runbook_core.testing.memory import Memory
from runbook_core.testing.points import Point


class Crash(NamedTuple):
    at: Callable[[Point], bool]
    committed: bool = False
    """The ledger's buffered successes are committed just before."""


class Life(NamedTuple):
    """What a forked run came to."""

    killed: bool
    passed: dict[Point, bool]
    """Each point that it reached, and whether successes were buffered there."""


class Fate:
    """It lives in the forked process."""

    def __init__(self, child: Child, crash: Crash | None, memory: Memory, records: Callable[[], Any]) -> None:
        self._child, self._crash, self._memory, self._records = child, crash, memory, records
        self._passed: dict[Point, bool] = {}
        self._in_fake: tuple[FrameType, bytes] | None = None
        """The outermost call of a fake's method, and the fakes as they were when it began."""
        self._dying = threading.Lock()

    def reached(self, point: Point) -> None:
        with self._dying:  # Other workers get no further than their next point.
            holder = self._child.holder
            self._passed[point] = bool(holder and holder.changes)
            if self._crash and self._crash.at(point):
                self._child.die(self._last_breath)

    def entered(self, frame: FrameType) -> None:
        if self._crash and self._memory.holds(frame.f_locals.get("self")) and self._before_fake_call() is None:
            self._in_fake = frame, self._memory.changes()

    def last_words(self, *, killed: bool) -> Any:
        return Life(killed, self._passed), self._before_fake_call() or self._memory.changes(), self._records()

    def _last_breath(self) -> Any:
        if self._crash and self._crash.committed and self._child.holder:
            self._child.holder.flush()
        return self.last_words(killed=True)

    def _before_fake_call(self) -> bytes | None:
        """Our death would not stop a real service halfway through a request, so it doesn't stop a fake there."""
        if self._in_fake and any(frame is self._in_fake[0] for frame, _ in walk_stack(sys._getframe())):
            return self._in_fake[1]
        return None

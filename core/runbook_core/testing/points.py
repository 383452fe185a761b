"""The moments at which a run can be made to die."""

import os
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import takewhile
from traceback import walk_stack
from types import FrameType
from typing import Any, Literal, NamedTuple

from runbook_core.testing import visits
from runbook_core.testing.own_code import OwnCode
from runbook_core.testing.visits import Visit

TURNS = 2
"""How many turns of a loop have points. The second is the first to have a finished turn behind it."""


class Point(NamedTuple):
    visit: Visit
    when: Literal["before", "after", "line", "opened"]
    file: str = ""
    line: int = 0
    came_from: int = 0
    turn: int = 1

    @property
    def place(self) -> "Point":
        """The same for all items."""
        return self._replace(visit=self.visit._replace(item=None))

    def __str__(self) -> str:
        again = " (the second time)" * (self.turn > 1)
        if self.when in ("before", "after"):
            return f"just {self.when} {self.visit}{again}"
        where = f"{os.path.basename(self.file)}:{self.line}"
        moment = f"before {where}" if self.when == "line" else f"when {where} had just opened a file for writing"
        return f"inside {self.visit}, {moment}{again}"


class Tracer:
    """Tells `reached` of each point that the run passes, and `entered` of each call of the user's code in a write."""

    def __init__(self, own: OwnCode, reached: Callable[[Point], None], entered: Callable[[FrameType], None]) -> None:
        self._own, self._reached, self._entered = own, reached, entered
        self._writing: Visit | None = None
        self._by_line = False
        self._turns: Counter[Point] = Counter()

    def follow_lines(self) -> None:
        """For a run with one worker, in a process of its own: an audit hook can't be removed."""
        sys.addaudithook(self._on_audit)
        threading.settrace(self._on_call)
        self._by_line = True

    @contextmanager
    def around(self, visit: Visit) -> Iterator[None]:
        self._pass(Point(visit, "before"))
        self._writing = visit if visit.may_write else None
        if self._by_line:
            sys.settrace(self._on_call if visit.may_write else None)
        try:
            yield
        finally:
            self._writing = None
        self._pass(Point(visit, "after"))

    def _pass(self, point: Point) -> None:
        self._turns[point] += 1
        if self._turns[point] <= TURNS:
            self._reached(point._replace(turn=self._turns[point]))

    def _is_own(self, frame: FrameType) -> bool:
        return self._own[frame.f_globals.get("__name__") or ""]

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        if self._writing is None or not self._is_own(frame):
            return None
        self._entered(frame)
        previous = frame.f_lineno

        def on_line(frame: FrameType, event: str, argument: Any) -> Any:
            nonlocal previous
            if event == "line" and self._writing:
                self._pass(Point(self._writing, "line", frame.f_code.co_filename, frame.f_lineno, previous))
                previous = frame.f_lineno
            return on_line

        return on_line

    def _on_audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        """One line such as `path.write_text(...)` has two effects, and the first is an empty file."""
        if event != "open" or self._writing is None or not arguments[2] & (os.O_WRONLY | os.O_RDWR):
            return
        callers = [frame for frame, _ in walk_stack(sys._getframe(1))]
        within = takewhile(lambda frame: frame.f_globals is not vars(visits), callers)
        caller = next(filter(self._is_own, within), callers[0])
        point = Point(self._writing, "opened", caller.f_code.co_filename, caller.f_lineno)

        def once_it_is_open(frame: FrameType, event: str, argument: Any) -> None:
            sys.setprofile(None)
            self._pass(point)

        sys.setprofile(once_it_is_open)

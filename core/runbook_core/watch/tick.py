"""What a watch reads from its source, and what one tick of it comes to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from runbook_core.contract.text import plain

TickState = Literal["quiet", "update", "done", "blocked", "retryable"]


@dataclass(frozen=True)
class Event:
    """One piece of news. It is sent once for each `key`."""

    key: str
    title: str
    text: str = ""
    lasting: bool = False
    """An incident: it has reminders for as long as the source reports it, and then a notice that it has ended."""
    remind: bool = True
    changed: bool = False
    """There is more to a lasting event than at the cursor, so it is sent again now."""


@dataclass(frozen=True)
class Reading:
    """What the source shows now."""

    result: str
    events: Sequence[Event] = ()
    cursor: Any = None
    """JSON data, which the next check gets once these events are safe."""
    done: bool = False
    """The stop condition. After it, the source is not asked again."""
    summary: str | None = None
    """Printed in place of the cursor."""
    request: Any = None
    """What the watch's one action should be called with, once for each `request.key`."""
    next: str | None = None


Check = Callable[[Any], Reading]


@dataclass(frozen=True)
class Tick:
    subject: str
    state: TickState
    alerts: list[str] = field(default_factory=list)
    """The texts that were sent or, with no route, raised."""
    before: str = "none"
    after: str = "none"
    check: str = ""
    result: str = ""
    action: str = "none"

    def __str__(self) -> str:
        lines = [
            f"WATCH LOOP | subject={self.subject} | state={self.state}",
            f"CURSOR | before={self.before} | after={self.after}",
            f"PROOF | check={self.check} | result={self.result}",
            f"NEXT | action={self.action}",
        ]
        return "\n".join(map(plain, lines[:1] if self.state == "quiet" else lines))

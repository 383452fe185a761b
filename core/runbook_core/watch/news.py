"""Which messages a reading calls for, given what one route has been told. No I/O."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from runbook_core.contract.text import cut, plain
from runbook_core.watch.tick import Event, Reading
from runbook_core.watch.wording import when

REMEMBERED_KEYS = 1000
"""How many keys are kept, beyond those that the source still reports."""
MAX_TITLE_CHARS = 200
MAX_TEXT_CHARS = 10_000
_CANT_READ = "(blocked)"


class Message(NamedTuple):
    key: str
    kind: Literal["alert", "reminder", "recovery"]
    title: str
    text: str

    @classmethod
    def of(cls, key: str, kind: Literal["alert", "reminder", "recovery"], title: str, text: str) -> "Message":
        """A title may become a mail header, so it is one line."""
        return cls(key, kind, cut(plain(title), MAX_TITLE_CHARS), cut(plain(text, keep_newlines=True), MAX_TEXT_CHARS))

    def __str__(self) -> str:
        return f"{self.title}\n\n{self.text}".rstrip()


class Incident(NamedTuple):
    title: str
    since: float
    told_at: float


@dataclass(frozen=True)
class Memory:
    """A route's part of the cursor."""

    position: Any = None
    summary: str = "none"
    done: bool = False
    told: list[str] = field(default_factory=list)
    incidents: dict[str, Incident] = field(default_factory=dict)
    unsent: list[Message] = field(default_factory=list)
    """Stored with the new position, so that news outlives a dead route, a killed tick and its own cause."""
    read_failures: int = 0

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Memory":
        incidents = {key: Incident(*values) for key, values in data.get("incidents", {}).items()}
        return replace(cls(**data), incidents=incidents, unsent=[Message(*values) for values in data.get("unsent", [])])

    def after(self, reading: Reading, now: float, remind_every: float) -> "Memory":
        events = {event.key: event for event in reading.events}
        known = {*self.told, *self.incidents}
        ended = [
            Message.of(key, "recovery", f"Resolved: {past.title}", _ending(past, reading))
            for key, past in self.incidents.items()
            if not (key in events and events[key].lasting)
        ]
        once = [_alert(event) for event in events.values() if not event.lasting and event.key not in known]
        incidents, again = self._follow((event for event in events.values() if event.lasting), now, remind_every)
        older = [key for key in self.told if key not in events][-REMEMBERED_KEYS:]
        return Memory(
            position=reading.cursor,
            summary=reading.summary or ("none" if reading.cursor is None else cut(str(reading.cursor), 80)),
            done=reading.done,
            told=[*older, *events],
            incidents=incidents,
            unsent=[*self.unsent, *ended, *once, *again],
        )

    def after_failure(self, blocked: Event | None, now: float, remind_every: float) -> "Memory":
        """A source that can't be read has ended no incident."""
        events = [replace(blocked, key=_CANT_READ, lasting=True)] if blocked else []
        incidents, messages = self._follow(events, now, remind_every)
        return replace(
            self,
            incidents=self.incidents | incidents,
            unsent=self.unsent + messages,
            read_failures=self.read_failures + 1,
        )

    def _follow(
        self, events: Iterable[Event], now: float, remind_every: float
    ) -> tuple[dict[str, Incident], list[Message]]:
        incidents, messages = {}, []
        waiting = {message.key for message in self.unsent}
        for event in events:
            known = self.incidents.get(event.key)
            incident = Incident(event.title, *(known[1:] if known else (now, now)))
            if known is None or event.changed:
                messages.append(_alert(event))
                incident = incident._replace(told_at=now)
            elif event.remind and now - known.told_at >= remind_every:
                if event.key not in waiting:
                    messages.append(Message.of(event.key, "reminder", f"Reminder: {event.title}", event.text))
                incident = incident._replace(told_at=now)
            incidents[event.key] = incident
        return incidents, messages


def _alert(event: Event) -> Message:
    return Message.of(event.key, "alert", event.title, event.text)


def _ending(incident: Incident, reading: Reading) -> str:
    return f"The alert of {when(incident.since)} has ended.\nNow: {reading.result}"

"""One repeatable tick, for any subject."""

import json
import urllib.error
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import partial
from typing import Any

from runbook_core.contract.errors import DefinitionError, LedgerUnavailable
from runbook_core.contract.text import plain
from runbook_core.ledger import cursors
from runbook_core.ledger.cursors import Cursor
from runbook_core.ledger.database import Ledger, LedgerLocation, ledger_at
from runbook_core.watch.background import in_background
from runbook_core.watch.news import Memory
from runbook_core.watch.routes import Alerts, Route, Undelivered, error_line, routes_to
from runbook_core.watch.tick import Check, Event, Reading, Tick, TickState

HOLD_SECONDS = 120
"""How long after a tick is killed another takes over its news."""
NO_ROUTE = "none"
ACTION = "action"
TRANSIENT = (ConnectionError, TimeoutError, urllib.error.URLError, LedgerUnavailable)
_ROUNDS = 3
_WORST_FIRST: tuple[TickState, ...] = ("blocked", "retryable", "done", "update", "quiet")


@dataclass(frozen=True)
class _Outcome:
    """What a tick came to for one route."""

    state: TickState
    before: str = "none"
    after: str = "none"
    result: str = ""
    trouble: str = ""
    next: str | None = None
    sent: list[str] = field(default_factory=list)


class Watch:
    """Asks `check(cursor)` for a `Reading`, and tells each route in `alerts` what is new to it.

    It changes nothing but its cursor, unless it is given an `action`. An error that is `transient`, and a send that
    fails, make a tick `retryable`; `retries` such ticks in a row are `blocked`.
    """

    _kind = "watch"
    _creates_ledger = True
    _counts_as_watched = True
    _send_seconds = 30.0

    def __init__(
        self,
        subject: str,
        check: Check,
        *,
        ledger: LedgerLocation = None,
        alerts: Alerts = (),
        action: Callable[[Any], object] | None = None,
        retries: int = 3,
        transient: tuple[type[Exception], ...] = TRANSIENT,
        remind_every: timedelta | float = timedelta(days=1),
    ) -> None:
        if not isinstance(subject, str) or not subject.strip() or plain(subject) != subject:
            raise DefinitionError(f"A watch's subject is one line of text, unlike {subject!r}.")
        self._remind_every = remind_every.total_seconds() if isinstance(remind_every, timedelta) else remind_every
        if retries < 1 or self._remind_every <= 0:
            raise DefinitionError("A watch needs retries of 1 or more, and a remind_every above zero.")
        self.subject, self._check, self._ledger, self._action = subject, check, ledger, action
        self._retries, self._transient = retries, transient
        self._key = f"{self._kind}:{subject}"
        self._routes = routes_to(alerts, self._key)

    def tick(self) -> Tick:
        routes = self._routes or [Route(NO_ROUTE, lambda text: None)]
        outcomes: list[_Outcome] = []
        try:
            with ledger_at(self._ledger) as ledger:
                ledger.open(create=self._creates_ledger)
                for _ in range(_ROUNDS):
                    # A route whose cursor another watcher moved meanwhile is looked at again.
                    if not (routes := self._round(ledger, routes, outcomes)):
                        break
        except LedgerUnavailable as error:
            outcomes.append(_Outcome("retryable", trouble=str(error)))
        return self._sum_up(outcomes or [_Outcome("quiet")])

    def _round(self, ledger: Ledger, routes: list[Route], outcomes: list[_Outcome]) -> list[Route]:
        # Cursors first: a reading that is older than its cursor would undo another watcher's news.
        with ledger.read() as tx:
            stored, now = cursors.of_subject(tx, self._key), tx.now()
        readings: dict[str, Reading | Exception] = {}
        serving = []
        for route in routes:
            cursor = stored.get(route.name) or Cursor(self._key, route.name)
            if cursor.held_until <= now:
                memory = Memory.from_json(cursor.memory)
                place = json.dumps([memory.position, memory.done])
                if place not in readings:
                    readings[place] = self._read(memory)
                serve = partial(self._serve, ledger, route, cursor, memory, readings[place], now)
                serving.append((route, in_background(serve)))
        served = [(route, future.result()) for route, future in serving]
        outcomes += [outcome for _, outcome in served if outcome]
        request = next((r.request for r in readings.values() if isinstance(r, Reading) and r.request), None)
        if self._action and request:
            outcomes += filter(None, [self._act(ledger, self._action, request)])
        return [route for route, outcome in served if outcome is None]

    def _read(self, memory: Memory) -> Reading | Exception:
        if memory.done:
            return Reading("it had ended before", cursor=memory.position, summary=memory.summary, done=True)
        try:
            reading = self._check(memory.position)
            if not isinstance(reading, Reading):
                raise TypeError(f"a check returns a Reading, not a {type(reading).__name__}")
            json.dumps(reading.cursor)
        except Exception as error:
            return error
        return reading

    def _serve(
        self, ledger: Ledger, route: Route, cursor: Cursor, before: Memory, reading: Reading | Exception, now: float
    ) -> _Outcome | None:
        memory, outcome = self._understand(route, before, reading, now)
        cursor = replace(cursor, watched_at=now if self._counts_as_watched else cursor.watched_at)
        sent: list[str] = []
        try:
            if not cursor.version or cursor.failures:
                route.check()
            while memory.unsent:
                # It counts as failed until it is confirmed, since a tick that is killed says nothing more.
                unconfirmed = cursor.problem or f"the alert route {route.name} never confirmed its last send"
                sending = cursor.failed(unconfirmed, now, self._retries + 1)
                if (held := _store(ledger, sending, memory, hold=True)) is None:
                    return replace(outcome, sent=sent) if sent else None
                cursor = replace(cursor, version=held.version)
                route.send(memory.unsent[0], self._send_seconds)
                sent.append(str(memory.unsent[0]))
                cursor, memory = cursor.mended(), replace(memory, unsent=memory.unsent[1:])
            cursor = cursor.mended()
        except Undelivered as error:
            cap = self._retries if error.transient else 1
            place = f" (number {self._routes.index(route) + 1} as given)" if len(self._routes) > 1 else ""
            cursor = cursor.failed(f"the alert route {route.name}{place} failed: {error}", now, cap)
            state: TickState = "blocked" if cursor.blocked or outcome.state == "blocked" else "retryable"
            outcome = replace(outcome, state=state, after=outcome.before, trouble=cursor.problem or "")
        if _store(ledger, cursor, memory) is None and not sent:
            return None
        return replace(outcome, sent=sent, state="update" if sent and outcome.state == "quiet" else outcome.state)

    def _understand(
        self, route: Route, before: Memory, reading: Reading | Exception, now: float
    ) -> tuple[Memory, _Outcome]:
        if isinstance(reading, Reading):
            memory = before.after(self._meant_for(route, reading), now, self._remind_every)
            state: TickState = "done" if reading.done else "quiet"
            return memory, _Outcome(state, before.summary, memory.summary, reading.result, next=reading.next)
        reason = f"the check raised {self._line(reading)}"
        blocked = not isinstance(reading, self._transient) or before.read_failures + 1 >= self._retries
        memory = before.after_failure(self._blockage(reason) if blocked else None, now, self._remind_every)
        return memory, _Outcome("blocked" if blocked else "retryable", before.summary, before.summary, trouble=reason)

    def _act(self, ledger: Ledger, action: Callable[[Any], object], request: Any) -> _Outcome | None:
        with ledger.read() as tx:
            cursor, now = cursors.of_subject(tx, self._key).get(ACTION) or Cursor(self._key, ACTION), tx.now()
        memory = Memory.from_json(cursor.memory)
        if memory.position != request.key:
            cursor, memory = cursor.mended(), Memory(request.key)
        if memory.done or cursor.held_until > now:
            return None
        if cursor.blocked:
            return _Outcome("blocked", trouble=cursor.problem or "")
        if (held := _store(ledger, cursor, memory, hold=True)) is None:
            return None
        try:
            action(request)
        except Exception as error:
            failed = held.failed(f"the action raised {self._line(error)}", now, self._retries)
            _store(ledger, failed, memory)
            return _Outcome("blocked" if failed.blocked else "retryable", trouble=failed.problem or "")
        _store(ledger, held.mended(), replace(memory, done=True))
        return _Outcome("update", next=f"started {request}")

    def _meant_for(self, route: Route, reading: Reading) -> Reading:
        return reading

    def _blockage(self, reason: str) -> Event:
        return Event("", f"{self.subject}: the watch is blocked", f"Nothing is being watched: {reason}")

    def _line(self, error: Exception) -> str:
        return error_line(error, [route.destination for route in self._routes if isinstance(route.destination, str)])

    def _sum_up(self, outcomes: list[_Outcome]) -> Tick:
        state = min((outcome.state for outcome in outcomes), key=_WORST_FIRST.index)
        first = next((outcome for outcome in outcomes if outcome.result and outcome.state == state), outcomes[0])
        steps = {"retryable": "tick again", "blocked": "mend the cause, then tick again", "done": "stop watching"}
        wanted = next((outcome.next for outcome in reversed(outcomes) if outcome.next), "none")
        return Tick(
            subject=self.subject,
            state=state,
            alerts=list(dict.fromkeys(text for outcome in outcomes for text in outcome.sent)),
            before=first.before,
            after=first.after,
            check=getattr(self._check, "__name__", "check").strip("_<>").replace("_", " "),
            result="; ".join(dict.fromkeys(filter(None, [first.result, *(outcome.trouble for outcome in outcomes)]))),
            action=steps.get(state, wanted),
        )


def _store(ledger: Ledger, cursor: Cursor, memory: Memory, *, hold: bool = False) -> Cursor | None:
    with ledger.write() as tx:
        held_until = tx.now() + HOLD_SECONDS if hold else 0
        return cursors.swap(tx, replace(cursor, memory=vars(memory), held_until=held_until))

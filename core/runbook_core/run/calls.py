"""Calling users' functions: arguments by name, resources, and time-outs."""

import inspect
import threading
from collections.abc import AsyncIterator, Callable, Mapping
from concurrent.futures import Future, wait
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from typing import Any, NamedTuple

from runbook_core.contract.job import Job
from runbook_core.contract.steps import Call, Function
from runbook_core.run.threads import EventLoop, ItemTimeout, Lane

NO_ARGUMENTS: Mapping[str, Any] = {}


class Bound(NamedTuple):
    """A call with its parameters resolved, once for the pass."""

    name: str
    function: Function
    wants: tuple[tuple[str, str], ...]


def is_refusal(answer: object) -> bool:
    """`False`, also as NumPy spells it. Other empty values aren't: a query may well return 0."""
    return type(answer).__name__ in ("bool", "bool_") and not answer


class Scope(dict[str, Any]):
    """What one worker's calls can ask for. Any other name is a resource."""

    def __init__(self, caller: "Caller", run_id: str, period: object) -> None:
        super().__init__(run_id=run_id, period=period)
        self._caller = caller
        self._timeout = caller.timeout
        self._lane: Lane | None = None

    def __missing__(self, name: str) -> Any:
        return self._caller.resource(name, self)

    def arguments(self, bound: Bound) -> dict[str, Any]:
        arguments = {}
        for parameter, name in bound.wants:  # A comprehension would cost a further call for each item.
            arguments[parameter] = self[name]
        return arguments

    def call(self, bound: Bound, *, timed: bool = True) -> Any:
        return self.invoke(bound.function, self.arguments(bound), timed)

    def invoke(self, function: Function, arguments: Mapping[str, Any] = NO_ARGUMENTS, timed: bool = True) -> Any:
        if self._timeout is None:
            result = function(**arguments)
        else:
            result = self._in_lane(partial(function, **arguments), timed)
        if result is None or type(result) is bool or not hasattr(type(result), "__await__"):
            return result
        return self._caller.loop.wait_for(result, self._timeout if timed else None)

    def close(self) -> None:
        if self._lane:
            self._lane.close()
        self._lane = None

    def _in_lane(self, call: Callable[[], Any], timed: bool) -> Any:
        """Only another thread can be walked away from. All calls take the same one, as many clients require."""
        lane = self._lane = self._lane or Lane()
        try:
            value, error = lane.call(call, self._timeout if timed else None)
        except BaseException:
            # They close on their own thread, once the call lets go of them. That may be their commit.
            lane.close(self._caller.abandon_resources())
            self._lane = None
            raise
        if error is not None:
            raise error
        return value


class Caller:
    """The resources and the event loop of one pass."""

    def __init__(self, job: Job, given: Mapping[str, Any]) -> None:
        self.timeout = None if job.constants.item_timeout is None else job.constants.item_timeout.total_seconds()
        self._job, self._given = job, given
        self._names = {*job.resources, *given}
        self._open: dict[str, Any] = {}
        self._closers: list[tuple[str, Function, bool]] = []
        self._abandoned: list[tuple[str, Future[Any]]] = []
        self._opening = threading.RLock()
        self.loop = EventLoop()

    def bind(self, call: Call) -> Bound:
        wants = call.arguments(self._names)
        positional = [p.name for p in call.parameters if p.kind is p.POSITIONAL_ONLY and p.name in wants]

        def by_position(**arguments: Any) -> Any:
            return call.function(*[arguments.pop(name) for name in positional], **arguments)

        return Bound(call.name, by_position if positional else call.function, tuple(wants.items()))

    def resource(self, name: str, scope: Scope) -> Any:
        if name not in self._open:
            with self._opening:
                if name not in self._open:
                    self._open[name] = self._given[name] if name in self._given else self._enter(name, scope)
        return self._open[name]

    def abandon_resources(self) -> list[tuple[Function, Future[Any]]]:
        """A lone worker's clients needn't be thread-safe, and the abandoned call still uses them. Open new ones.

        Returns what closes the old ones.
        """
        if self._job.constants.workers > 1:
            return []
        closings = [(name, close, Future[Any]()) for name, close, is_async in reversed(self._closers) if not is_async]
        self._abandoned += [(name, closed) for name, _, closed in closings]
        self._open, self._closers = {}, [entry for entry in self._closers if entry[2]]
        return [(close, closed) for _, close, closed in closings]

    def close(self, scope: Scope) -> list[tuple[str, Exception]]:
        """Returns the error of each resource that failed to close."""
        failed = []
        while self._closers:
            name, closer, _ = self._closers.pop()
            try:
                scope.invoke(closer)
            except Exception as error:
                failed.append((name, error))
        for name, closing in self._abandoned:
            if not wait([closing], self.timeout).done:
                failed.append(
                    (name, ItemTimeout("An abandoned call still holds it, with whatever it has not committed."))
                )
            elif isinstance(problem := closing.result(), Exception):
                failed.append((name, problem))
        self._abandoned.clear()
        self._open.clear()
        scope.close()
        self.loop.stop()
        return failed

    def _enter(self, name: str, scope: Scope) -> Any:
        bound = self.bind(self._job.resources[name])
        inner = inspect.unwrap(bound.function)
        is_async = inspect.isasyncgenfunction(inner)
        if not is_async and not inspect.isgeneratorfunction(inner):
            return scope.call(bound, timed=False)
        # It may already be decorated as a context manager.
        made = bound.function(**scope.arguments(bound))
        if inspect.isasyncgen(made) or inspect.isgenerator(made):
            wrap: Any = asynccontextmanager if is_async else contextmanager
            made = wrap(partial(_itself, made))()
        enter, leave = (made.__aenter__, made.__aexit__) if is_async else (made.__enter__, made.__exit__)
        value = scope.invoke(enter, timed=False)
        self._closers.append((name, partial(leave, None, None, None), is_async))
        return value


def _itself(value: Any) -> Any:
    return value


async def gathered(source: AsyncIterator[Any], limit: int | None = None) -> list[Any]:
    values = []
    async for value in source:
        values.append(value)
        if len(values) == limit:
            break
    return values

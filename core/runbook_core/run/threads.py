"""Where users' calls run while their workers wait: on a thread that can be abandoned, or on the pass's event loop."""

import contextvars
import threading
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    import asyncio

HANDOVER_SECONDS = 0.005
"""The longest that the loop waits for a worker to wake."""


class ItemTimeout(Exception):
    """A call outlived `item_timeout`, and was abandoned."""

    @classmethod
    def after(cls, seconds: float) -> Self:
        return cls(f"The call took more than {seconds:g} s, and was abandoned.")


def start_thread(target: Callable[[], object], name: str) -> threading.Thread:
    """A daemon, so that a call that hangs can't keep the process alive."""
    thread = threading.Thread(target=contextvars.copy_context().run, args=[target], name=name, daemon=True)
    thread.start()
    return thread


Outcome = tuple[Any, BaseException | None]


class Lane:
    """A thread that makes one worker's calls, one at a time. With a future for each, they take three times as long."""

    def __init__(self) -> None:
        self._calls: SimpleQueue[Callable[[], Any] | None] = SimpleQueue()
        self._outcomes: SimpleQueue[Outcome] = SimpleQueue()
        self._last_calls: Sequence[tuple[Callable[[], Any], Future[Any]]] | None = None
        start_thread(self._serve, "runbook-call")

    def call(self, call: Callable[[], Any], timeout: float | None) -> Outcome:
        """If this raises, the call may still be under way, and the lane must be closed."""
        self._calls.put(call)
        with suppress(Empty):
            return self._outcomes.get(timeout=timeout)
        raise ItemTimeout.after(timeout or 0)

    def close(self, last_calls: Sequence[tuple[Callable[[], Any], Future[Any]]] = ()) -> None:
        """A call that has not begun never will. `last_calls` follow one that has, and give their error, if any."""
        self._last_calls = last_calls
        self._calls.put(None)

    def _serve(self) -> None:
        for call in iter(self._calls.get, None):
            if self._last_calls is None:
                self._outcomes.put(_outcome_of(call))
        for call, future in self._last_calls or ():
            future.set_result(_outcome_of(call)[1])


def _outcome_of(call: Callable[[], Any]) -> Outcome:
    try:
        return call(), None
    except BaseException as error:
        return None, error


class _Errand:
    """One awaitable and its outcome. With `run_coroutine_threadsafe`, 64 workers lose a tenth of their rate."""

    task: "asyncio.Task[None] | None" = None
    done = False
    value: Any = None
    error: BaseException | None = None

    def __init__(self, awaitable: Awaitable[Any]) -> None:
        self.awaitable, self.context = awaitable, contextvars.copy_context()
        self.pending, self.awaited = threading.Lock(), threading.Lock()
        self.pending.acquire()
        self.awaited.acquire()


class _Exchange:
    """A running loop, with the errands on their way to it and back."""

    def __init__(self) -> None:
        import asyncio

        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._loop = self._runner.get_loop()
        self._stopped = self._loop.create_future()
        self._handed_in: deque[_Errand] = deque()
        self._finished: deque[_Errand] = deque()
        self._turn_is_due = False
        start_thread(self._run_until_stopped, "runbook-loop")

    def hand_in(self, errand: _Errand) -> None:
        self._handed_in.append(errand)
        self._ask_for_turn(self._loop.call_soon_threadsafe)

    def cancel(self, errand: _Errand) -> None:
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._cancel, errand)

    def stop(self) -> None:
        self._loop.call_soon_threadsafe(self._stopped.set_result, None)

    def _ask_for_turn(self, schedule: Callable[[Callable[[], None]], object]) -> None:
        """Waking the loop costs a system call on each side, so all who come before its turn share one."""
        if not self._turn_is_due:
            self._turn_is_due = True
            schedule(self._turn)

    def _turn(self) -> None:
        """Wake one worker, and let it have the GIL. Woken together, they would queue for it round after round."""
        self._turn_is_due = False
        while self._handed_in:
            errand = self._handed_in.popleft()
            errand.task = self._loop.create_task(self._run(errand), context=errand.context)
        if self._finished:
            self._ask_for_turn(self._loop.call_soon)
            (errand := self._finished.popleft()).pending.release()
            errand.awaited.acquire(timeout=HANDOVER_SECONDS)

    async def _run(self, errand: _Errand) -> None:
        try:
            errand.value = await errand.awaitable
        except BaseException as error:  # Even an exit, which would else stop the loop instead of reaching the worker.
            errand.error = error
        errand.done = True
        self._finished.append(errand)
        self._ask_for_turn(self._loop.call_soon)

    def _cancel(self, errand: _Errand) -> None:
        self._turn()
        if errand.task:
            errand.task.cancel()

    def _run_until_stopped(self) -> None:
        with self._runner:
            while not self._stopped.done():
                # A step's own task may exit. Whoever awaits that task gets the exit too.
                with suppress(SystemExit, KeyboardInterrupt):
                    self._loop.run_until_complete(self._stopped)
        while self._finished:
            self._finished.popleft().pending.release()


class EventLoop:
    """It starts with the first awaitable, since most jobs have none and asyncio is slow to import."""

    def __init__(self) -> None:
        self._exchange: _Exchange | None = None
        self._starting = threading.Lock()

    def wait_for(self, awaitable: Awaitable[Any], timeout: float | None) -> Any:
        exchange, errand = self._exchange or self._start(), _Errand(awaitable)
        try:
            exchange.hand_in(errand)
            # One that is done in time may still be waiting for its turn.
            if not errand.pending.acquire(timeout=timeout or -1) and not errand.done:
                raise ItemTimeout.after(timeout or 0)
        finally:
            errand.awaited.release()
            if not errand.done:
                exchange.cancel(errand)
        if errand.error is None:
            return errand.value
        import asyncio

        # A coroutine that something else cancelled has failed. Only the engine or a signal cancels the run.
        raise CancelledError(*errand.error.args) if isinstance(errand.error, asyncio.CancelledError) else errand.error

    def stop(self) -> None:
        if self._exchange:
            self._exchange.stop()
        self._exchange = None

    def _start(self) -> _Exchange:
        with self._starting:
            self._exchange = self._exchange or _Exchange()
            return self._exchange

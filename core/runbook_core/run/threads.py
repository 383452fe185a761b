"""Threads, and the one event loop on which a pass's coroutines run while their workers wait."""

import contextvars
import threading
from collections import deque
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError
from functools import partial
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    import asyncio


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


class _Errand:
    """One awaitable and its outcome. With `run_coroutine_threadsafe`, 64 workers lose a tenth of their rate."""

    task: "asyncio.Task[None]"
    value: Any = None
    error: BaseException | None = None

    def __init__(self, awaitable: Awaitable[Any]) -> None:
        self.awaitable, self.context, self.pending = awaitable, contextvars.copy_context(), threading.Lock()
        self.pending.acquire()

    async def run(self) -> None:
        try:
            self.value = await self.awaitable
        except BaseException as error:  # Even an exit, which would else stop the loop instead of reaching the worker.
            self.error = error
        self.pending.release()

    def cancel(self) -> None:
        self.task.cancel()


class EventLoop:
    """It starts with the first awaitable, since most jobs have none and asyncio is slow to import."""

    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._starting = threading.Lock()
        self._inbox: deque[_Errand] = deque()
        self._waking = False

    def wait_for(self, awaitable: Awaitable[Any], timeout: float | None) -> Any:
        loop, finished = self._loop or self._start(), False
        self._inbox.append(errand := _Errand(awaitable))
        # Waking the loop costs a system call on each side, so those that come before it has woken share one.
        if not self._waking:
            self._waking = True
            loop.call_soon_threadsafe(self._begin_errands, loop)
        try:
            if not (finished := errand.pending.acquire(timeout=timeout or -1)):
                raise ItemTimeout.after(timeout or 0)
        finally:
            if not finished and not loop.is_closed():
                loop.call_soon_threadsafe(errand.cancel)
        if errand.error is None:
            return errand.value
        import asyncio

        # A coroutine that something else cancelled has failed. Only the engine or a signal cancels the run.
        raise CancelledError(*errand.error.args) if isinstance(errand.error, asyncio.CancelledError) else errand.error

    def stop(self) -> None:
        if self._loop:
            self._loop.call_soon_threadsafe(self._loop.stop)
        self._loop, self._waking = None, False

    def _start(self) -> "asyncio.AbstractEventLoop":
        import asyncio

        with self._starting:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                start_thread(partial(_run_until_stopped, self._loop), "runbook-loop")
            return self._loop

    def _begin_errands(self, loop: "asyncio.AbstractEventLoop") -> None:
        self._waking = False
        while self._inbox:
            errand = self._inbox.popleft()
            errand.task = loop.create_task(errand.run(), context=errand.context)


def _run_until_stopped(loop: "asyncio.AbstractEventLoop") -> None:
    import asyncio

    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        runner.get_loop().run_forever()

"""Running in a forked process that ends by SIGKILL, so that nothing tidies up after it."""

import multiprocessing
import os
import signal
import sys
import traceback
import warnings
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, NoReturn

import sqlalchemy as sa

from runbook_core.contract.errors import RunbookError
from runbook_core.run import context
from runbook_core.run.holder import Holder

HANG_SECONDS = 120


class Child:
    """The forked process, as it sees itself."""

    def __init__(self, pipe: Connection) -> None:
        self._pipe = pipe
        self.holder: Holder | None = None
        """The latest pass's. It commits its buffered successes only when told to, never because time has passed."""

    def die(self, last_words: Callable[[], Any]) -> NoReturn:
        """Nothing may be raised from here: it would run the `except` and `finally` of the step that is dying."""
        try:
            self._pipe.send((last_words(), None))
        except BaseException as error:
            self._pipe.send((None, str(error) if isinstance(error, RunbookError) else traceback.format_exc()))
        finally:
            os.kill(os.getpid(), signal.SIGKILL)
        raise AssertionError("SIGKILL can't be survived")

    def live(self, life: Callable[["Child"], Any]) -> NoReturn:
        child = self

        class UnhurriedHolder(Holder):
            def __init__(self, *arguments: Any, **options: Any) -> None:
                super().__init__(*arguments, **options)
                child.holder = self

            def _keep(self) -> None:
                pass

        vars(context)["Holder"] = UnhurriedHolder
        sys.dont_write_bytecode = True
        _leave_pooled_connections_to_parent()
        try:
            result = life(self)
        except BaseException as error:
            self.die(partial(_raise, error))
        self.die(lambda: result)


def in_child(life: Callable[[Child], Any]) -> Any:
    """Returns, once the child is dead, its last words or else what `life` returned."""
    if not hasattr(os, "fork"):
        raise RunbookError(
            "A crash is a forked process that is killed, and this system can't fork. On Windows, use WSL."
        )
    forking = multiprocessing.get_context("fork")
    ours, theirs = forking.Pipe(duplex=False)
    process = forking.Process(target=Child(theirs).live, args=[life])
    with ours:
        with theirs, warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # Of forking with threads.
            process.start()
        try:
            return _last_words(ours)
        finally:
            process.kill()
            process.join()
            process.close()


def _last_words(pipe: Connection) -> Any:
    suspicion = "Is one of its clients unsafe to fork?"
    if not pipe.poll(HANG_SECONDS):
        raise RunbookError(f"The job's forked process was still running after {HANG_SECONDS} s. {suspicion}")
    try:
        words, error = pipe.recv()
    except EOFError:
        raise RunbookError(f"The job's forked process ended by itself. {suspicion}") from None
    if error:
        raise RunbookError(error)
    return words


def _leave_pooled_connections_to_parent() -> None:
    """A server rolls a dead client's transaction back only if no other process has that connection open."""
    inherited = []

    def mark(connection: Any, record: Any) -> None:
        record.info["runbook_pid"] = os.getpid()

    def refuse_inherited(connection: Any, record: Any, proxy: Any) -> None:
        if record.info.get("runbook_pid") != os.getpid():
            inherited.append(connection)  # Were it collected, it might tell the server goodbye.
            record.dbapi_connection = proxy.dbapi_connection = None
            raise sa.exc.DisconnectionError

    sa.event.listen(sa.Pool, "connect", mark)
    sa.event.listen(sa.Pool, "checkout", refuse_inherited)


def _raise(error: BaseException) -> NoReturn:
    raise error

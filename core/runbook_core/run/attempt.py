"""What an engine hands to a pass, and what it gets back."""

import datetime as dt
import logging
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from runbook_core.contract.clock import Clock

Mode = Literal["work", "reconcile", "recover", "maintenance"]
"""`reconcile` is a reconcile-only run on request; `recover` is one only if it is needed, and else stores nothing."""


class Cancellation:
    """Stops a pass from a signal handler or another thread. It starts no further call, records the debt and raises."""

    def __init__(self) -> None:
        self.error: BaseException | None = None

    def cancel(self, error: BaseException) -> None:
        """`error` must not be an `Exception`, which would pass for an item's failure."""
        if isinstance(error, Exception):
            raise TypeError(f"A cancellation must derive from BaseException alone, unlike {type(error).__name__}.")
        self.error = self.error or error


@dataclass(frozen=True, kw_only=True)
class Attempt:
    """One try of one run, in the engine's terms."""

    key: str
    """The engine's name for the run: the same for all of its tries."""
    number: int = 1
    last: bool = True
    """No try will follow, so this one must end in a report."""
    at: dt.datetime | None = None
    """The scheduled time. Now by default."""
    date: dt.date | dt.datetime | str | None = None
    """The business date of a backfill."""
    mode: Mode = "work"
    if_due: bool = False
    """Do nothing if the latest scheduled time has had a good run."""
    resources: Mapping[str, Any] = field(default_factory=dict, repr=False)
    items: Iterable[Any] | None = field(default=None, repr=False)
    """A list from upstream. It serves this run's period only."""
    attempts: int | None = None
    """The engine's own number of tries, where the user has set it."""
    engine_delay: float = 0
    """The longest that the engine may wait before the next try, where it doesn't follow `Retry.delay`."""
    secrets: Iterable[str] = field(default=(), repr=False)
    redact: Callable[[str], str] | None = None
    """The engine's own masking, for the secrets that it comes to know during the pass."""
    log: logging.Logger = field(default_factory=lambda: logging.getLogger("runbook"))
    clock: Clock = field(default_factory=Clock)
    cancellation: Cancellation = field(default_factory=Cancellation)
    progress: Callable[[int, int], None] | None = None
    """Called a few times a second, from another thread, with the items taken up and the size of the plan."""

    def is_irreplaceable(self, *, queue: bool) -> bool:
        """No other run would do this one's work: it is a backfill, or holds a queue's list from upstream."""
        return self.mode == "work" and (self.date is not None or (queue and self.items is not None))

    def pinned(self) -> "Attempt":
        """With its time fixed and its list made repeatable, so that every pass works on the same."""
        items = self.items if self.items is None or isinstance(self.items, Collection) else list(self.items)
        return replace(self, at=self.at or self.clock.now(), items=items, secrets=tuple(self.secrets))


@dataclass(frozen=True)
class Retry:
    """The pass wants another."""

    run_id: str
    delay: float
    reason: str

    def __str__(self) -> str:
        return f"run {self.run_id} wants another pass in {self.delay:.0f} s: {self.reason}"


@dataclass(frozen=True)
class Sharded:
    """The plan is stored, and waits for this many engine tasks."""

    run_id: str
    shards: int

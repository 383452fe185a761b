"""A ledger, a clock and a pretend outside world, for running jobs night after night without waiting."""

from collections import Counter
from datetime import UTC, datetime, timedelta

from runbook_core import Attempt, Ledger, Runbook
from runbook_core.contract.clock import ManualClock
from runbook_core.run.holder import Holder

FIRST_NIGHT = datetime(2026, 3, 2, 2, 0, tzinfo=UTC)
"""Its business date is 2026-03-01."""


class Killed(BaseException):
    """Raised by a step to end the pass as SIGKILL would."""


class World:
    def __init__(self, url):
        self.url = url
        self.clock = ManualClock(FIRST_NIGHT)
        self.ledger = Ledger(url, self.clock)
        self.ids = [str(n) for n in range(1, 11)]
        self.store = {}
        self.writes = Counter()
        self.calls = []
        self.fault = lambda step, item, date: None
        """Returns the error that a call should raise, if any."""
        self._nights = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.ledger.close()

    def call(self, step, item, period):
        self.calls.append((step, item.id, period.label))
        error = self.fault(step, item.id, period.label)
        if isinstance(error, Killed):
            _freeze_ledger_writes()
        if error:
            raise error

    def step(self, name):
        def step(item, period, key):
            self.call(name, item, period)
            self.store[key] = f"{name}/{item.id}"
            self.writes[key] += 1

        step.__name__ = name
        return step

    def job(self, name="usage", *, follow_up=False, queue=False, output=None, **constants):
        """One checked output, `export`, for each of `ids`."""
        book = Runbook(name, **{"schedule": "0 2 * * *", "owner": "data-platform", **constants})
        (book.queue if queue else book.items)(lambda: list(self.ids))
        book.output(**({"exists": lambda key: key in self.store} if output is None else output))(self.step("export"))
        if follow_up:
            book.follow_up(idempotent=True)(self.step("write_back"))
        return book

    def break_items(self, *ids, step="export", error=None):
        broken = set(map(str, ids))
        self.fault = lambda s, item, date: (
            (error or PermissionError("denied")) if s == step and item in broken else None
        )

    def heal(self):
        self.fault = lambda step, item, date: None

    def count_items(self, count):
        self.ids = [str(n) for n in range(1, count + 1)]

    def run(self, book, **arguments):
        """A run at the present time. `calls` then holds its calls alone. None if it was killed."""
        self.calls.clear()
        try:
            return book.run(ledger=self.ledger, clock=self.clock, **arguments)
        except Killed:
            return None

    def one_pass(self, book, key="engine-run", **attempt):
        self.calls.clear()
        try:
            return book.run_pass(Attempt(key=key, clock=self.clock, **attempt), self.ledger)
        except Killed:
            return None

    def next_night(self):
        self.clock.advance(FIRST_NIGHT + timedelta(days=self._nights) - self.clock.now())
        self._nights += 1

    def night(self, book, **arguments):
        self.next_night()
        return self.run(book, **arguments)

    def nights(self, book, count):
        return [self.night(book) for _ in range(count)]

    def tried(self, step="export"):
        return [item for called, item, _ in self.calls if called == step]

    def doubled(self, step="export"):
        return [key for key, count in self.writes.items() if count > 1 and f"|{step}|" in key]


def _freeze_ledger_writes():
    """A killed process commits nothing more, and tells nobody that it has stopped."""
    import sys

    frame = sys._getframe()
    while not isinstance(holder := getattr(frame.f_locals.get("self"), "_holder", None), Holder):
        frame = frame.f_back
    holder.confirm_stopped = lambda: None
    holder.close()

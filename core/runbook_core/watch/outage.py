"""A ledger that can't be used stops every job and every watch, and can't hold the cursor for the alert about that.

So this one cursor is kept in a file in the user's data folder, from the first outage on.
"""

from dataclasses import replace

from platformdirs import user_data_path

from runbook_core.contract.errors import LedgerError, LedgerUnavailable
from runbook_core.ledger.database import Ledger
from runbook_core.watch.loop import Watch
from runbook_core.watch.routes import Alerts, digest, routes_to
from runbook_core.watch.tick import Event, Reading, Tick, TickState


class OutageWatch(Watch):
    _kind = "outage"

    def __init__(self, ledger: Ledger, alerts: Alerts, error: LedgerError | None, retries: int) -> None:
        self.file = user_data_path("runbook-pack", appauthor=False) / "outages" / f"{digest('', str(ledger))}.db"
        self._error = error
        super().__init__("ledger", self._whether_it_answers, ledger=self.file, alerts=alerts, retries=retries)

    def _whether_it_answers(self, cursor: None) -> Reading:
        if self._error:
            raise self._error
        return Reading("the ledger answers")

    def _blockage(self, reason: str) -> Event:
        fix = "bring it back. The next run then catches up, and `runbook status` shows what was missed"
        text = f"No job that uses it can run or be watched.\n  | {self._error}\n  Fix: {fix}"
        return Event("", "The runbook ledger can't be used", text)


def ledger_is_down(ledger: Ledger, alerts: Alerts, error: LedgerError, *, retries: int = 3) -> Tick:
    """Alerts when this is called `retries` times in a row, or at once if waiting can't cure it."""
    if not routes_to(alerts, ""):
        state: TickState = "retryable" if isinstance(error, LedgerUnavailable) else "blocked"
        return Tick("ledger", state, check="whether it answers", result=str(error), action="bring the ledger back")
    watch = OutageWatch(ledger, alerts, error, retries)
    try:
        watch.file.parent.mkdir(parents=True, exist_ok=True)
        return replace(watch.tick(), action="bring the ledger back")
    except (OSError, LedgerError) as problem:
        result = f"{error} No alert was sent, since its cursor can't be kept: {problem}"
        return Tick("ledger", "blocked", check="whether it answers", result=result, action="bring the ledger back")


def ledger_is_up(ledger: Ledger, alerts: Alerts) -> list[str]:
    """Returns the notices that it sent."""
    watch = OutageWatch(ledger, alerts, None, 1)
    return watch.tick().alerts if routes_to(alerts, "") and watch.file.exists() else []

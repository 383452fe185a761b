"""The value of a runbook's asset."""

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

from pydantic import PrivateAttr

from runbook_core import Report, RunbookError, Summary
from runbook_core.engines import secret_values

if TYPE_CHECKING:
    from runbook_core.ledger.database import LedgerLocation


@dataclass(frozen=True)
class _Whereabouts:
    """How another process finds the ledger. A URL that holds a secret is never pickled."""

    url: str | None = field(default=None, repr=False)
    variable: str | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (None if any(secret_values({"url": self.url})) else self.url, self.variable)


class RunSummary(Summary):
    """A run's counts for one business date. `done_ids()`, `owed_ids()` and `report()` find the ledger themselves."""

    _ledger: _Whereabouts = PrivateAttr(default=_Whereabouts())

    @classmethod
    def kept_at(cls, url: str, summary: Summary) -> Self:
        found = cls(**dict(summary))
        found._ledger = _Whereabouts(url, next((name for name, value in os.environ.items() if value == url), None))
        return found

    def report(self, ledger: "LedgerLocation" = None) -> Report:
        ledger = ledger or os.environ.get(self._ledger.variable or "") or self._ledger.url
        if not ledger:
            raise RunbookError(
                "The ledger's URL holds a password, so this summary was stored without it. "
                "Pass it, as in summary.done_ids(runbook.ledger)."
            )
        return super().report(ledger)

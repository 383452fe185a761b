"""The few facts of a run that an engine passes downstream."""

from typing import TYPE_CHECKING, Self

from runbook_core.decide.verdict import Status
from runbook_core.report.model import Counts, Part, Report

if TYPE_CHECKING:
    from runbook_core.ledger.database import LedgerLocation


class Summary(Part):
    """Small whatever the size of the run: the ids are read from the ledger."""

    job: str
    run_id: str
    status: Status
    business_date: str
    counts: Counts
    delivered: int

    @classmethod
    def of(cls, report: Report) -> Self:
        return cls.model_validate({name: getattr(report, name) for name in Summary.model_fields})

    def report(self, ledger: "LedgerLocation" = None) -> Report:
        from runbook_core.report.loading import load_report_for_date

        return load_report_for_date(self.job, self.run_id, self.business_date, ledger)

    def done_ids(self, ledger: "LedgerLocation" = None) -> list[str]:
        return self.report(ledger).done_ids()

    def owed_ids(self, ledger: "LedgerLocation" = None) -> list[str]:
        return self.report(ledger).owed_ids()

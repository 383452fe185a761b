"""The task's XCom."""

from contextlib import suppress
from typing import TYPE_CHECKING

from airflow.sdk import get_current_context

from airflow_runbook.ledgers import LedgerChoice
from runbook_core import Report, Summary

if TYPE_CHECKING:
    from runbook_core.ledger.database import LedgerLocation


class RunbookSummary(Summary):
    """In a task, `done_ids()`, `owed_ids()` and `report()` find the ledger by themselves. It holds no URL."""

    dag_id: str = ""
    task_id: str = ""
    ledger_conn_id: str | None = None

    def report(self, ledger: "LedgerLocation" = None) -> Report:
        if ledger is not None:
            return super().report(ledger)
        with self._ledger_choice().find() as found:
            return super().report(found)

    def _ledger_choice(self) -> LedgerChoice:
        """Only the Dag's code knows a ledger that was passed as an argument."""
        with suppress(RuntimeError):  # There is no current context outside a task.
            dag = get_current_context()["dag"]
            choice = getattr(dag.task_dict.get(self.task_id), "ledger_choice", None)
            if dag.dag_id == self.dag_id and isinstance(choice, LedgerChoice):
                return choice
        return LedgerChoice(conn_id=self.ledger_conn_id)

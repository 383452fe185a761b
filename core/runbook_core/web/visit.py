"""One request's view of the ledger. Every page gets its jobs here, so none can show a hidden one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from runbook_core.contract.text import cut, plain
from runbook_core.ledger import jobs, runs
from runbook_core.ledger.database import Transaction
from runbook_core.ledger.jobs import JobRecord
from runbook_core.ledger.runs import RunRecord
from runbook_core.web.rendering import render

Sight = Callable[[str], bool]
"""Whether the viewer may see the job of this name."""


class Refused(Exception):
    """The request names something that isn't there, or can't be read."""

    def __init__(self, message: str, status: int = 404) -> None:
        super().__init__(cut(message, 500))
        self.status = status


@dataclass(frozen=True)
class Visit:
    tx: Transaction
    query: Mapping[str, str]
    sees: Sight

    def jobs(self) -> list[JobRecord]:
        return [job for job in jobs.every(self.tx) if self.sees(job.name)]

    def job(self) -> JobRecord:
        """A hidden job is refused in the same words as one that doesn't exist."""
        name = self.query.get("job", "")
        job = jobs.find(self.tx, plain(name))
        if job is None or not self.sees(job.name):
            raise Refused(f"There is no job named {name!r}.")
        return job

    def run(self, job: JobRecord, parameter: str) -> RunRecord:
        run_id = self.query.get(parameter, "")
        run = runs.find(self.tx, plain(run_id).strip().lower())
        if run is None or run.job_id != job.id:
            raise Refused(f"The job {job.name!r} has no run {run_id!r}.")
        return run

    def page(self, template: str, **values: Any) -> str:
        return render(template, served=True, ledger=self.tx.ledger, now=self.tx.now(), query=self.query, **values)

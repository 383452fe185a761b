"""A scenario's view of its job."""

from runbook_core import job_status, load_report, reports_of_engine_run
from tests.airflow.deployment import until


class Job:
    """One Dag of `dags/scenarios.py`."""

    def __init__(self, airflow, dag_id, count=400, ledger=None):
        self.airflow, self.dag_id, self.name = airflow, dag_id, f"{dag_id}.export"
        self.stage, self.ledger = airflow.stage(dag_id), ledger or airflow.ledger
        self.stage.set(count=count)

    def start(self, **body):
        return self.airflow.trigger(self.dag_id, **body)

    def start_and_hang_at(self, account):
        """The Dag run, and the process of its task."""
        self.stage.hang_at(account)
        run = self.start()
        return run, until(lambda: self.stage.entries("hung"), f"{self.name} to reach account {account}")[0].pid

    def report(self):
        return load_report(self.name, ledger=self.ledger)

    def reports(self, run):
        """Oldest first."""
        key = f"airflow/{self.dag_id}/export/{run.run_id}"
        return reports_of_engine_run(self.name, key, self.ledger)[::-1]

    def status(self):
        return job_status(self.name, self.ledger)

    def assert_each_file_was_uploaded_once(self, count=400):
        assert list(self.stage.uploads().values()) == [1] * count

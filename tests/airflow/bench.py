"""One Dag, parsed or run by `dag.test()`, with a stage and a ledger of its own."""

import itertools
import multiprocessing
import subprocess
import textwrap
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from runbook_core import load_report
from tests.airflow import inside
from tests.airflow.settings import AIRFLOW, environment
from tests.airflow.stage import Stage

HEADER = """\
from datetime import timedelta

import pendulum
from airflow.sdk import DAG, Asset, Connection, TaskGroup, Variable, task, task_group
from airflow_runbook import *
from runbook_core import AbortRun, Runbook
from tests.airflow.stage import Stage

stage = Stage({dag_id!r})
accounts, uploaded = stage.accounts, stage.uploaded

with DAG({dag_id!r}, {arguments}) as dag:
"""


def night(day):
    """The arguments for the run at 02:00 on this day of March 2026. Its business date is the day before."""
    at = datetime(2026, 3, 1, 2, tzinfo=UTC) + timedelta(days=day - 1)
    return {"logical_date": at, "run_after": at}


class Airflow:
    """An Airflow on SQLite with no scheduler."""

    def __init__(self, home):
        self.home, self.dags = home, home / "dags"
        self.dags.mkdir()
        self.environment = environment(home)
        self.names = (f"dag_{number}" for number in itertools.count(1))
        self.process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), inside.start, (self.environment,))


class Bench:
    def __init__(self, airflow, ledger):
        self._airflow, self.home, self.ledger = airflow, airflow.home, ledger
        self.dag_id = next(airflow.names)
        self.stage = Stage(self.dag_id, airflow.home / "stage")
        self.environment = {"RUNBOOK_LEDGER": ledger}
        self.file = airflow.dags / f"{self.dag_id}.py"

    def define(self, body, dag="schedule='0 2 * * *'"):
        header = HEADER.format(dag_id=self.dag_id, arguments=dag)
        self.use(header + textwrap.indent(textwrap.dedent(body), "    "))
        return self

    def use(self, source, **modules):
        """`dag.test()` reads the whole folder, so it holds one Dag file at a time, and the modules that it imports."""
        for file in self._airflow.dags.glob("*.py"):
            file.unlink()
        self.file.write_text(source)
        for name, code in modules.items():
            self.file.with_stem(name).write_text(code)

    def parse(self, expression="None"):
        return self._call(inside.parse, str(self.file), expression)

    def run(self, dag_id=None, **arguments):
        output = self.home / "output.log"
        start = output.stat().st_size if output.exists() else 0
        try:
            ran = self._call(inside.run, str(self.file), dag_id or self.dag_id, **(arguments or night(2)))
        finally:
            log = output.read_bytes()[start:].decode(errors="replace")
            print(log)
        ran.log = log
        return ran

    def report(self, task="export"):
        return load_report(f"{self.dag_id}.{task}", ledger=self.ledger)

    @contextmanager
    def stored_connection(self, conn_id, uri):
        self._call(inside.store_connection, conn_id, uri)
        try:
            yield
        finally:
            self._call(inside.store_connection, conn_id, None)

    def command(self, *words, program=AIRFLOW):
        variables = {**self._airflow.environment, **self.environment}
        return subprocess.run([program, *words], env=variables, capture_output=True, text=True)

    def _call(self, *arguments, **keywords):
        return self._airflow.process.submit(inside.with_environment, self.environment, *arguments, **keywords).result()

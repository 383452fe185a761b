"""The one command that starts the example Dags."""

import re
import subprocess
from contextlib import suppress

import psutil
import pytest

from runbook_core import RunbookError, load_report
from tests.airflow.deployment import kill_tree, until
from tests.airflow.settings import PROJECT, environment
from tests.support.postgres import free_port

pytestmark = [pytest.mark.scheduler, pytest.mark.timeout(1200)]

EXPECTED = {"usage_export.export": "partial", "invoices.invoice": "partial", "statements": "success"}


def test_the_examples_run_by_themselves_and_stop_with_the_script(tmp_path):
    variables = {**environment(tmp_path), "PORT": str(free_port()), "TMPDIR": str(tmp_path)}
    command = [PROJECT / "examples/airflow_dags/start.sh"]
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as script:
        try:
            ledger = re.search(r"Airflow in (\S+),", script.stdout.readline())[1] + "/ledger.db"
            assert "log in as admin" in script.stdout.readline()

            def statuses():
                assert script.poll() is None
                with suppress(RunbookError):
                    return {job: load_report(job, ledger=ledger).status for job in EXPECTED}

            assert until(statuses, "a report of each example") == EXPECTED
            parts = psutil.Process(script.pid).children()
            script.terminate()
            script.wait(120)
            assert (len(parts), [part for part in parts if part.is_running()]) == (3, [])
        finally:
            if script.poll() is None:
                kill_tree(script.pid)

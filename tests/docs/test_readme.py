"""The README's job runs from the command and in Dagster. The Airflow tests run its Dag."""

import subprocess
import sys
from pathlib import Path

import dagster as dg
import pytest

from tests.support.manual import python_blocks


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RUNBOOK_LEDGER", str(tmp_path / "runbook.db"))


def test_from_the_command(tmp_path):
    (tmp_path / "job.py").write_text(python_blocks("README.md")[0])
    subprocess.run([Path(sys.executable).with_name("runbook"), "run", "job.py"], check=True)
    assert len(list(tmp_path.glob("exports/*/*.csv"))) == 400


def test_in_dagster(tmp_path):
    exec("".join(python_blocks("README.md")[:2]), names := {})
    dg.Definitions.validate_loadable(names["defs"])
    assert dg.materialize([names["usage_export"]], resources=names["defs"].resources).success
    assert len(list(tmp_path.glob("exports/*/*.csv"))) == 400

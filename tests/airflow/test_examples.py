"""The example Dags run, and the manual quotes them."""

import csv
import re
import textwrap
from collections import Counter
from datetime import UTC, datetime

import pytest

from runbook_core import load_report
from tests.airflow.settings import PROJECT
from tests.support.manual import python_blocks

EXAMPLES = PROJECT / "examples/airflow_dags"
BLOCKS = re.findall(r"^```(\w*)\n(.*?)^```", (PROJECT / "docs/airflow.md").read_text(), re.DOTALL | re.MULTILINE)
[FIRST_EDIT] = [code.splitlines() for language, code in BLOCKS if language == "diff"]


def side_of_first_edit(sign):
    return "\n".join(line[1:] for line in FIRST_EDIT if line[:1] in (sign, " ", ""))


@pytest.mark.parametrize("code", [code for language, code in BLOCKS if language != "diff"])
def test_the_manual_quotes_the_examples(code):
    sources = [file.read_text() for file in EXAMPLES.glob("*.py")]
    assert any(textwrap.indent(code, margin) in source for source in sources for margin in ("", "    "))


def test_the_first_edit_gets_past_the_broken_account(bench):
    after = (EXAMPLES / "usage_export.py").read_text().replace('"retry_delay": 5', '"retry_delay": 0')
    assert side_of_first_edit("+") in after

    bench.use(after.replace(side_of_first_edit("+"), side_of_first_edit("-")))
    assert bench.run("usage_export").state == "failed"
    assert len(list(bench.home.glob("exports/*.csv"))) == 136

    bench.use(after)
    assert bench.run("usage_export").state == "success"
    assert load_report("usage_export.export", ledger=bench.ledger).owed_ids() == ["137"]
    assert len(list(bench.home.glob("exports/*|*.csv"))) == 399


def test_the_invoices_example_names_the_customer_with_no_address(bench):
    bench.use((EXAMPLES / "invoices.py").read_text())
    ran = bench.run("invoices")

    assert (ran.state, ran.asset_events) == ("success", 1)
    assert "Ready: ['acme', 'initech']. Still owed: ['globex']." in ran.log
    assert "For on-call: run " in ran.log
    assert "2026-03-01, in EUR" in (bench.home / "invoices/2026-03-01/acme.txt").read_text()


def test_the_sharded_example_delivers_and_the_watchdog_then_misses_it(bench):
    bench.use((EXAMPLES / "statements.py").read_text())
    ran = bench.run("statements")
    assert (ran.state, len(ran.tasks), len(list(bench.home.glob("statements/*/*.txt")))) == ("success", 6, 200)

    bench.use((EXAMPLES / "runbook_watchdog.py").read_text())
    assert "statements: silent" in bench.run("runbook_watchdog").log


def test_januarys_flights_are_delivered_once_or_named_though_most_nights_are_left_out(bench, tmp_path):
    folder = PROJECT / "examples/flights"
    bench.use((folder / "airflow_dag.py").read_text(), job=(folder / "job.py").read_text())
    bench.environment["FLIGHTS_DIR"] = str(tmp_path)

    def night(month, day):
        at = datetime(2013, month, day, 7, tzinfo=UTC)
        assert bench.run("flights", logical_date=at, run_after=at).tasks == {
            "reconcile": "success",
            "export": "success",
        }
        return load_report("flights", ledger=bench.ledger)

    def files():
        return {file: (file.stat().st_ino, file.stat().st_mtime_ns) for file in tmp_path.glob("exports/*/*")}

    reports = [night(1, 2), night(1, 15), night(2, 1)]
    written = files()
    assert len(written) == sum(report.delivered for report in reports) == 2496
    rows = Counter(tuple(row) for file in written for row in list(csv.reader(file.read_text().splitlines()))[1:])
    assert (len(rows), rows.total()) == (26_324, 26_324)
    assert Counter(blocker.item for blocker in reports[-1].blockers) == dict.fromkeys(("BQN", "PSE", "SJU", "STT"), 31)

    assert night(2, 1).delivered == 0
    assert files() == written


def test_the_readmes_dag_delivers(bench):
    job, _, dag = python_blocks("README.md")
    bench.use(job.replace('"exports/"', repr(f"{bench.home}/readme")) + dag)
    assert (bench.run("usage_export").state, len(list(bench.home.glob("readme/*/*.csv")))) == ("success", 400)

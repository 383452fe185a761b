"""The code on the page about alerts."""

from types import SimpleNamespace

from runbook_core import Runbook
from tests.support.manual import python_blocks


def test_the_job_and_the_watch_of_the_manual_run(sqlite_url, monkeypatch, capsys):
    job, watch = python_blocks("docs/alerts.md")
    monkeypatch.setenv("SLACK_URL", "json://127.0.0.1/alerts")
    monkeypatch.setenv("HEALTHCHECKS_URL", "http://127.0.0.1/ping")
    exec(f"import os\n{job}", names := {"Runbook": Runbook})
    assert names["usage"].constants.alerts == ("json://127.0.0.1/alerts",)

    sent, disputes = [], [SimpleNamespace(id="dp_42", reason="charged twice")]
    billing = SimpleNamespace(disputes=lambda after: [] if after else disputes)
    for _ in range(2):
        exec(watch, {"billing": billing, "LEDGER": sqlite_url, "SLACK_URL": sent.append})
    assert (len(sent), "charged twice" in sent[0]) == (1, True)
    assert capsys.readouterr().out.endswith("WATCH LOOP | subject=disputes | state=quiet\n")

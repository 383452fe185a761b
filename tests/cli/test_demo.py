import re
import shlex
import sqlite3
from contextlib import closing

from runbook_core import load_report
from tests.support.desk import runbook


def test_the_demo_plays_the_story_number_for_number_and_its_ledger_can_be_looked_at(tmp_path, monkeypatch):
    monkeypatch.setenv("RUNBOOK_LEDGER", str(own := tmp_path / "mine.db"))
    folder = tmp_path / "the demo"
    text = runbook("demo", "--folder", folder).stdout
    assert not own.exists()
    ledger = folder / "ledger.db"
    reports = [load_report("usage-export", run, ledger) for run in re.findall(r"^run (\S+) \|", text, re.MULTILINE)]
    assert [r.status for r in reports] == ["partial", "partial", "aborted", "reconcile_only", "partial", "success"]

    aborted, reconciled = reports[2:4]
    assert str(aborted.counts) == "286 done, 0 skipped, 1 quarantined, 113 owed, 0 queued"
    assert {(f.item, f.output, f.failure_class) for f in aborted.failures} == {
        ("137", "export", "B"),
        ("210", "write_back", "C"),
        ("288", "export", "A"),
    }
    owed = {debt.item for debt in aborted.debts if debt.reason == "aborted"}
    assert owed == {str(account) for account in range(288, 401)}
    assert "corrects 4 rows, exports the other 109," in " ".join(text.split())
    assert reconciled.repairs[-1].item == "120"
    assert {debt.reason for debt in reconciled.debts if not debt.held} == {"unresolved prior run"}

    assert "2,400 files. 400 of 400 accounts have exactly one for each of the 6 dates. Exported twice: 0." in text
    assert len(list(folder.glob("exports/*/*"))) == 2400
    with closing(sqlite3.connect(folder / "warehouse.db")) as warehouse:
        assert warehouse.execute("select count(*) from exported").fetchone() == (2400,)

    export, *commands = map(shlex.split, text.partition("To look further:\n")[2].splitlines())
    monkeypatch.setenv(*export[1].split("=", 1))
    shown = [runbook(*command[1:]).stdout for command in commands]
    assert "released by on-call" in shown[0]
    assert aborted.run_id in shown[1]


def test_the_demo_touches_no_folder_that_is_in_use(tmp_path):
    (tmp_path / "usage.py").write_text("mine")
    assert "is not empty" in runbook("demo", "--folder", tmp_path, code=2).stderr
    assert (tmp_path / "usage.py").read_text() == "mine"

import json
import os
import pty
import signal
import sqlite3
import subprocess
from contextlib import closing, suppress
from pathlib import Path

import pytest

from runbook_core import Ledger
from runbook_core.ledger import jobs, leases
from tests.support.desk import RUNBOOK, commands_in, paste, runbook

SMALL_JOB = """
from runbook_core import Runbook

def job(name, **keywords):
    book = Runbook(name, **{"schedule": "0 2 * * *", "attempts": 1, **keywords})
    book.items(lambda: [1, 2, 3])
    book.output(lambda item: 1 / (int(item.id) - 1), name="export", idempotent=True)
    return book
"""


def dump(desk):
    with closing(sqlite3.connect(desk.ledger)) as connection:
        return list(connection.iterdump())


def test_a_run_prints_its_report_and_keeps_the_log_and_the_steps_chatter_on_stderr(any_desk):
    result = any_desk("run", any_desk.file, "--json")
    report = json.loads(result.stdout)
    assert (report["status"], report["counts"]["done"], len(any_desk.writes())) == ("success", 6, 6)
    assert report["run_id"] in result.stderr.splitlines()[0]
    assert "chatter from a step" in result.stderr


@pytest.mark.parametrize(
    ("state", "status", "code"),
    [
        ({"faults": {"1": "denied"}}, "partial", 0),
        ({"faults": dict.fromkeys("1234", "denied")}, "failed", 1),
        ({"down": True}, "aborted", 1),
    ],
)
def test_the_exit_code_is_the_colour_that_an_engine_would_show(desk, state, status, code):
    desk.set(**state)
    assert desk.json("run", desk.file, code=code)["status"] == status


def test_a_ledger_that_is_down_is_a_failure_with_no_traceback_and_no_password(desk, tmp_path):
    url = f"postgresql://jobs:hunter2-xyz@/ledger?host={tmp_path}"
    result = runbook("run", desk.file, "--ledger", url, code=1)
    assert "is unavailable" in result.stderr
    assert "hunter2" not in result.output


@pytest.mark.parametrize("typed", ["2026-03-01", "1 March 2026", "mar 1, 2026", "20260301", "2026/3/1"])
def test_a_backfill_takes_its_date_as_people_type_it(desk, typed):
    report = desk.json("run", desk.file, "--date", typed)
    assert (report["business_date"], report["backfill"]) == ("2026-03-01", True)


@pytest.mark.parametrize(
    ("typed", "date"),
    [("2026-03-02", "2026-03-01"), ("2026-03-02 01:59", "2026-02-28"), ("2026-03-01T17:00Z", "2026-03-01")],
)
def test_the_scheduled_time_is_read_in_the_jobs_zone_and_a_bare_date_means_that_days_run(desk, typed, date):
    desk.define(schedule="0 2 * * *", timezone="Asia/Tokyo")
    assert desk.json("run", desk.file, "--at", typed)["business_date"] == date


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--date", "03/04/2026"], "ambiguous. Write 2026-03-04 or 2026-04-03"),
        (["--date", "2999-01-01"], "would stay incomplete"),
        (["--at", "2999-01-01"], "hasn't come yet"),
        (["--at", "soon"], "Can't read 'soon'"),
        (["--at", "yesterday", "--date", "yesterday"], "Give --date"),
    ],
)
def test_a_bad_time_is_refused_before_anything_is_created(desk, arguments, message):
    assert message in desk("run", desk.file, *arguments, code=2).stderr
    assert not Path(desk.ledger).exists()


def test_a_bare_date_is_ambiguous_for_a_job_that_runs_hourly(desk):
    desk.define(schedule="@hourly")
    assert "more than once on 2026-03-02" in desk("run", desk.file, "--at", "2026-03-02", code=2).stderr


def test_if_due_does_nothing_once_the_time_has_had_its_run(desk):
    desk.set(faults={"1": "denied"})
    assert [desk.json("run", desk.file, "--if-due")["status"] for _ in range(2)] == ["partial", "not_due"]


def test_reconcile_corrects_the_ledger_and_writes_nothing(desk):
    desk.set(faults={"1": "denied", "2": "denied"})
    desk.night(0)
    with open(desk.folder / "writes", "a") as writes:
        print(json.dumps(f"1|{desk.day(1)}|export|v1"), file=writes)
    desk.set(faults={})
    report = desk.json("reconcile", desk.file)
    assert (report["status"], [repair["item"] for repair in report["repairs"]]) == ("reconcile_only", ["1"])
    assert (len(desk.writes()), desk.owed()) == (5, ["2"])


def test_a_dry_run_of_a_new_job_creates_no_ledger(desk):
    desk.define(budget=4)
    (date,) = desk.json("run", desk.file, "--dry-run")["dates"]
    assert (date["new"], date["queued"]) == (["1", "2", "3", "4"], ["5", "6"])
    assert not Path(desk.ledger).exists()
    assert desk.writes() == []


def test_a_dry_run_changes_nothing_and_foretells_what_the_run_then_does(desk):
    desk.set(faults={"3": "denied"})
    desk.night(2)
    desk.set(faults={})
    before, written = dump(desk), len(desk.writes())
    assert "would repay 1 debt and take on 12 new items" in desk("run", desk.file, "--dry-run").stdout
    dates = desk.json("run", desk.file, "--dry-run")["dates"]
    assert (dump(desk), len(desk.writes())) == (before, written)
    desk("run", desk.file)
    foretold = [f"{item}|{date['business_date']}|export|v1" for date in dates for item in date["debt"] + date["new"]]
    assert desk.writes()[written:] == foretold
    assert desk.json("run", desk.file, "--dry-run")["outcome"] == "not_due"


def test_a_dry_run_says_why_there_would_be_no_work(desk):
    def outcome(code=0):
        found = desk.json("run", desk.file, "--dry-run", code=code)
        return f"{found['outcome']}: {found['cause']}"

    desk.night(1)
    desk.set(down=True)
    assert outcome(1).startswith("aborted: The dependency warehouse failed")
    desk.set(down=False)
    (desk.folder / "writes").write_text("\n".join(map(json.dumps, desk.writes()[1:])))
    assert outcome().startswith("reconcile_only: the ledger says that item 1")
    with Ledger(desk.ledger) as ledger:
        with ledger.write() as tx:
            job = jobs.named(tx, "usage")
            leases.take(tx, leases.lock(tx, "job:usage", 600), job.id, "another-run", 600)
        assert outcome() == "overlap: run another-run holds the lease"
        with ledger.write() as tx:
            job.state.suspended = "It kept crashing."
            jobs.save(tx, job)
    assert outcome(1) == "suspended: It kept crashing."


def test_a_dry_run_refuses_a_pruned_date_as_a_run_would(desk):
    desk.night(9), desk.night(0)
    desk("prune", "--older-than", "3d")
    assert "was pruned" in desk("run", desk.file, "--date", desk.day(8), "--dry-run", code=2).stderr


def test_a_file_with_several_jobs_needs_a_name_and_its_fixes_give_one(tmp_path, monkeypatch):
    (tmp_path / "jobs.py").write_text(SMALL_JOB + 'first = job("a: one")\nothers = [job("two"), job("three")]')
    monkeypatch.chdir(tmp_path)
    assert "defines 3 jobs: a: one, two, three" in runbook("run", "jobs.py", code=2).stderr
    assert "Did you mean 'three'?" in runbook("run", "jobs.py:thre", code=2).stderr
    assert "| two v1 |" in runbook("run", "jobs.py:TWO").stdout
    (fix,) = commands_in(runbook("run", "jobs.py:first").stdout)
    monkeypatch.chdir("/")
    assert "| a: one v1 |" in paste(fix).stdout


@pytest.mark.parametrize("source", ["pipeline.nightly", "pipeline/nightly.py", "pipeline.nightly:book"])
def test_a_module_of_a_package_runs_and_its_fix_works_from_any_folder(tmp_path, monkeypatch, source):
    (package := tmp_path / "pipeline").mkdir()
    (package / "__init__.py").write_text(SMALL_JOB)
    (package / "nightly.py").write_text('from . import job\nbook = job("nightly")')
    monkeypatch.chdir(tmp_path)
    assert commands_in(runbook("run", source).stdout) == [f"runbook run {package}/nightly.py:nightly"]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("x = 1", "defines no job"),
        ("\nimport no_such_package", "(line 2 of {file}): ModuleNotFoundError: No module named 'no_such_package'"),
        ('password = "s3cr3t-value" +', "(line 1 of {file}): SyntaxError"),
        ('raise OSError("postgresql://me:s3cr3t-value@db/x is down")', "OSError: postgresql://me:***@db/x is down"),
        ('import os; raise KeyError(os.environ["API_TOKEN"])', "KeyError"),
        ("raise SystemExit(0)", "SystemExit"),
        (SMALL_JOB + 'job("a", budgte=3)', "Unknown constant 'budgte'. Did you mean 'budget'?"),
        (SMALL_JOB + 'book = job("a"); book.run()', "It runs the job when it is imported"),
        (SMALL_JOB + 'book = Runbook("bare")', "has no items"),
    ],
)
def test_a_file_that_is_no_job_is_explained_without_its_secrets(tmp_path, monkeypatch, code, message):
    monkeypatch.setenv("API_TOKEN", "s3cr3t-value")
    (file := tmp_path / "broken.py").write_text(code)
    result = runbook("run", file, code=2)
    assert message.format(file=file) in result.stderr
    assert "s3cr3t" not in result.output
    assert not (tmp_path / "user-data").exists()


@pytest.mark.parametrize("typed", ["jbo.py", "jobb"])
def test_a_mistyped_file_suggests_the_nearest(desk, monkeypatch, typed):
    monkeypatch.chdir(desk.folder)
    assert "Did you mean 'job.py'?" in runbook("run", typed, code=2).stderr


def test_a_mistyped_command_suggests_the_nearest():
    assert "Did you mean 'write-off'?" in runbook("writeoff", code=2).stderr


def test_a_terminal_shows_progress_and_sigterm_leaves_a_report(tmp_path, sqlite_url):
    (file := tmp_path / "slow.py").write_text(
        SMALL_JOB.replace("1 / (int(item.id) - 1)", "item.id == '3' and __import__('time').sleep(60)")
        + "b = job('slow')"
    )
    screen, terminal = pty.openpty()
    command = [*RUNBOOK, "run", file, "--ledger", sqlite_url]
    with subprocess.Popen(command, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(terminal)
        shown = b""
        while b"3/3" not in shown and b"2/3" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGTERM)
        with suppress(OSError):
            while os.read(screen, 4096):
                pass
    os.close(screen)
    assert process.returncode == 128 + signal.SIGTERM
    assert "cancelled" in runbook("report", "--ledger", sqlite_url).stdout


def test_a_step_that_exits_with_zero_does_not_make_the_run_green(tmp_path):
    (file := tmp_path / "job.py").write_text(
        SMALL_JOB + 'import sys; a = job("a"); a.gate(lambda: sys.exit(0), name="g")'
    )
    assert "called sys.exit()" in runbook("run", file, "--ledger", tmp_path / "ledger.db", code=1).stderr

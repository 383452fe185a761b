import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import pytest

from runbook_core.cli.group import COMMANDS
from runbook_core.ledger import actions
from tests.support.desk import AWKWARD_IDS, commands_in, paste, runbook
from tests.support.history import write_history
from tests.support.world import Killed


@pytest.mark.parametrize("arguments", [["report"], ["debt"], ["item", "1"], ["release", "1", "--why", "x"]])
def test_no_ledger_is_created_by_looking_or_acting(tmp_path, arguments):
    assert "There is no ledger" in runbook(*arguments, code=2).stderr
    assert "There is no ledger" in runbook(*arguments, "--ledger", tmp_path / "typo.db", code=2).stderr
    assert list(tmp_path.iterdir()) == []


def test_a_report_is_found_by_its_run_its_date_or_as_the_latest(desk):
    first, second = (desk.json("run", desk.file, "--at", desk.day(days_ago)) for days_ago in (1, 0))
    assert desk.json("report") == desk.json("report", "USAGE") == second
    assert desk.json("report", first["run_id"]) == desk.json("report", "usage", first["run_id"]) == first
    assert desk.json("report", "--date", desk.day(2)) == first
    assert f"Did you mean {first['run_id']!r}?" in desk("report", first["run_id"][:-1], code=2).stderr
    assert "Did you mean 'usage'?" in desk("report", "usag", code=2).stderr


def test_each_form_of_a_report_has_the_fix_for_the_ledger_that_was_given(desk):
    desk.quarantine({"3": "denied"})
    for form, start in (("--markdown", "## usage"), ("--html", "<!doctype html>"), ("--json", "{")):
        text = desk("report", form).stdout
        assert text.lower().startswith(start)
        assert "runbook release usage 3" in text
        assert desk.ledger in text
    assert "Choose one" in desk("report", "--json", "--html", code=2).stderr


def test_with_two_jobs_one_must_be_named_except_for_debt_and_a_runs_id(world):
    report, _ = world.night(world.job("usage")), world.run(world.job("billing"))
    assert "2 jobs. Name one: billing, usage" in runbook("item", "1", "--ledger", world.url, code=2).stderr
    assert runbook("debt", "--ledger", world.url).stdout == "billing | no debt\n\nusage | no debt\n"
    assert "| usage v1 |" in runbook("report", report.run_id, "--ledger", world.url).stdout


def test_the_latest_report_says_when_it_is_an_old_story(world):
    book = world.job(quarantine_after=1)
    world.break_items(3)
    world.night(book)
    actions.release(world.ledger, "usage", "3", who="on-call", why="mended")
    (debt,) = commands_in(runbook("report", "--ledger", world.url).stderr)
    assert "Quarantined" not in paste(debt).stdout
    world.break_items(5, error=Killed())
    world.night(book)
    assert "has no report yet" in runbook("report", "--ledger", world.url).stderr
    assert "planned by a run that has not ended" in paste(debt).stdout


def test_huge_debt_is_a_short_text_with_true_totals_and_streams_in_whole(sqlite_url):
    write_history(sqlite_url, nights=3, size=8000, half_owed=True).ledger.close()
    text = runbook("debt", "--ledger", sqlite_url).stdout
    assert text.startswith("usage | 12,000 debts on 3 dates, the oldest 2026-03-01")
    assert "3,999 items on 3 dates (11,997 in all)" in text
    assert len(text.splitlines()) < 40
    assert len(json.loads(runbook("debt", "--json", "--date", "2 march 2026", "--ledger", sqlite_url).stdout)) == 4000
    report = runbook("report", "--ledger", sqlite_url).stdout
    assert "lists only 1,000 of 12,000 debts" in report
    assert len(paste(commands_in(report)[-1]).stdout.splitlines()) == 1 + 12_000


def test_each_debt_is_one_row_of_text_in_a_spreadsheet(desk):
    desk.define(tolerate=1, trial_after=100)
    desk.set(ids=["fine", *AWKWARD_IDS], faults=dict.fromkeys(AWKWARD_IDS, "=cmd()\tand\nmore"))
    desk.night(0)
    head, *rows = csv.reader(io.StringIO(desk("debt", "--all").stdout), delimiter="\t")
    assert [len(row) for row in rows] == [len(head)] * len(AWKWARD_IDS)
    assert not [cell for row in rows for cell in row if cell.strip()[0] in "=+-@"]
    assert sorted(desk.owed()) == sorted(AWKWARD_IDS)


def test_an_items_story_has_its_failures_its_quarantine_the_person_and_the_repair(any_world):
    world, book = any_world, any_world.job()
    world.break_items(3)
    world.nights(book, 3)
    held = runbook("item", "3", "--ledger", world.url).stdout
    assert held.startswith("item 3 | usage | 3 quarantined")
    assert commands_in(held)[0].startswith("runbook release usage 3 ")
    world.clock.sleep(60)
    actions.release(world.ledger, "usage", "3", who="support", why="The key is renewed.")
    world.heal()
    world.store["3|2026-03-01|export|v1"] = "by hand"
    world.night(book)
    story = json.loads(runbook("item", "usage", "3", "--json", "--ledger", world.url).stdout)
    assert (story["counts"], story["problems"]) == ({"done": 4}, [])
    assert [(h["what"], h["count"], h["evidence"]) for h in story["history"]] == [
        ("export failed", 18, "PermissionError: denied"),
        ("export quarantined", 1, None),
        ("held with its other dates", 2, None),
        ("released by support", 3, "The key is renewed."),
        ("corrected: owed -> done", 1, None),
    ]


def test_an_items_story_fits_a_screen_after_a_year(sqlite_url):
    history = write_history(sqlite_url, nights=365, size=4, half_owed=True)
    history.ledger.close()
    for item, state in ((history.first_item, "done"), (history.last_item, "quarantined")):
        text = runbook("item", item, "--ledger", sqlite_url).stdout
        assert f"| 365 {state}" in text
        assert f"364 dates from 2026-03-01 to 2027-02-27: {state}" in text
        assert len(text.splitlines()) < 25
    assert runbook("item", history.first_item, "--all", "--ledger", sqlite_url).stdout.count(": done at ") == 365


def test_looking_imports_nothing_heavy(desk):
    desk.quarantine({"3": "denied"})
    script = """if True:
        import sys
        from runbook_core.cli import main
        for command in (["report"], ["debt"], ["item", "3"]):
            main([*command, "--ledger", sys.argv[1]], standalone_mode=False)
        print(*sys.modules, file=sys.stderr)
    """
    loaded = subprocess.run([sys.executable, "-c", script, desk.ledger], capture_output=True, text=True, check=True)
    heavy = {"rich", "alembic", "apprise", "obstore", "jinja2", "runbook_core.run", "runbook_core.watch"}
    assert "runbook_core.report.story" in loaded.stderr.split()
    assert not heavy & set(loaded.stderr.split())


@pytest.mark.parametrize("name", [name for names in COMMANDS.values() for name in names])
def test_every_command_takes_a_ledger_and_is_in_the_manual(name):
    assert "--ledger" in runbook(name, "--help").stdout
    assert f"\n  {name} " in runbook("--help").stdout
    assert f"`runbook {name}" in (Path(__file__).parents[2] / "docs/commands.md").read_text()

"""Above all: every command that is printed can be pasted, and does what it says."""

import getpass
import json
import shlex

import pytest

from runbook_core import Ledger
from runbook_core.ledger import actions, jobs, leases
from tests.support.desk import AWKWARD_IDS, commands_in, paste, runbook, words_by_shell


def only(text, verb):
    (command,) = {command for command in commands_in(text) if command.startswith(f"runbook {verb} ")}
    return command


def record(desk):
    with Ledger(desk.ledger) as ledger, ledger.read() as tx:
        return [(a.kind, a.who, a.why) for a in actions.history(tx, jobs.named(tx, "usage").id)]


def test_the_printed_release_and_the_run_that_it_then_prints_deliver_the_item(any_desk):
    release = only(any_desk.quarantine({"3": "denied"}), "release")
    any_desk.set(faults={})
    assert "| success |" in paste(only(paste(release).stdout, "run")).stdout
    assert record(any_desk) == [("release", getpass.getuser(), "it is mended")]
    assert len(any_desk.writes()) == 6


@pytest.mark.parametrize("why", ["...", "…", " ", "'...'"])
def test_the_placeholder_is_no_reason(desk, why):
    desk.quarantine({"3": "denied"})
    assert "put your reason" in desk("release", "3", "--why", why, code=2).stderr
    assert record(desk) == []


def test_each_awkward_id_has_a_command_that_releases_it_and_no_other(any_desk):
    any_desk.define(tolerate=1, trial_after=100)
    any_desk.set(ids=["fine", *AWKWARD_IDS])
    any_desk.quarantine(dict.fromkeys(AWKWARD_IDS, "denied"))
    held = {entry["item"]: entry["fix"] for entry in any_desk.json("report")["held"]}
    assert held.keys() == set(AWKWARD_IDS)
    for item, fix in held.items():
        assert fix.isprintable()
        assert words_by_shell(fix) == shlex.split(fix)[1:]
        job, spelled = shlex.split(fix)[2:4]
        assert shlex.split(only(any_desk("item", job, spelled).stdout, "release")) == shlex.split(fix)
        assert json.loads(paste(f"{fix} --json").stdout)["subject"]["item"] == item
    assert not any(debt["held"] for debt in any_desk.json("debt"))


def test_same_error_releases_those_alike_and_leaves_the_rest(desk):
    report = desk.quarantine({"1": "key 17 expired", "2": "key 18 expired", "3": "no bucket"})
    (alike,) = [command for command in commands_in(report) if "--same-error" in command]
    assert "Released 2 debts" in paste(alike).stdout
    assert [debt["item"] for debt in desk.json("debt") if debt["held"]] == ["3"]
    assert desk.json("release", "--all", "--why", "mended", "--by", "support")["count"] == 1
    assert record(desk)[-1] == ("release", "support", "mended")


@pytest.mark.parametrize(
    "arguments",
    [
        ["release"],
        ["release", "usage"],
        ["release", "usage", "3", "--all"],
        ["release", "--all", "--same-error"],
        ["write-off", "usage"],
        ["write-off", "usage", "--date", "yesterday"],
        ["write-off", "usage", "--output", "export"],
        ["resolve", "usage", "--delivered"],
        ["resolve", "usage", "3"],
        ["resolve", "usage", "3", "--delivered", "--not-delivered"],
        ["resume"],
    ],
    ids=" ".join,
)
def test_an_action_that_is_unclear_or_would_sweep_without_its_flag_does_nothing(desk, arguments):
    desk.quarantine({"3": "denied"})
    desk(*arguments, "--why", "testing", code=2)
    assert (record(desk), desk.json("debt")[0]["held"]) == ([], True)


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [(["usgae", "acme"], "'usage'"), (["acem"], "'acme'"), (["acme", "--output", "exprot"], "'export'")],
)
def test_a_mistyped_name_suggests_the_nearest(desk, arguments, hint):
    desk.set(ids=["acme", "bolt", "crux"])
    desk.quarantine({"acme": "denied"})
    assert f"Did you mean {hint}?" in desk("write-off", *arguments, "--why", "closed", code=2).stderr


def test_an_unknown_outcome_is_resolved_either_way(desk):
    desk.set(unchecked=True, faults={"2": "timed out", "3": "timed out"})
    report = desk.night(0)
    assert "likewise for the other 1" in report
    assert not [command for command in commands_in(report) if command.startswith("runbook run")]
    paste(only(report, "resolve") + " --location crm/2")
    desk.set(faults={})
    paste(only(desk("debt").stdout, "resolve").replace("--delivered", "--not-delivered"))
    assert "| success |" in desk.night(0)
    assert sorted(key[0] for key in desk.writes()) == list("13456")
    assert desk.json("item", "2")["dates"][0]["locations"] == {"export": "crm/2"}


def test_outputs_that_something_collects_are_resolved_together(desk):
    desk.night(1)
    (desk.folder / "writes").write_text("")
    assert "Resolved 6 debts as delivered" in paste(only(desk.night(0), "resolve")).stdout
    assert desk.owed() == []


def test_an_item_that_is_no_longer_listed_is_written_off(desk):
    desk.set(faults={"6": "denied"})
    desk.night(1)
    desk.set(ids=list("12345"))
    paste(only(desk.night(0), "write-off"))
    assert desk.owed() == []
    assert desk.json("item", "6")["counts"] == {"written off": 1}


def test_escalated_debt_is_written_off_for_its_date_alone(desk):
    desk.define(escalate_after=0)
    desk.set(faults={"6": "needs human"})
    desk.night(1)
    paste(only(desk.night(0), "write-off"))
    assert [debt["business_date"] for debt in desk.json("debt")] == [desk.day(1)]


def test_missed_dates_are_backfilled_or_written_off(desk):
    desk.define(catch_up=0)
    desk.night(3)
    report = desk.night(0)
    assert f"| {desk.day(3)} | success |" in paste(only(report, "run")).stdout
    assert "Wrote off 1 date." in paste(only(report, "write-off")).stdout
    assert desk("debt").stdout == "usage | no debt\n"


def test_a_date_that_cannot_be_listed_is_written_off_and_other_debt_stays(desk):
    desk.set(unlistable=[desk.day(2)], faults={"1": "denied"})
    desk.night(2)
    assert "Wrote off 1 date." in paste(only(desk.night(0), "write-off")).stdout
    assert "can't be listed" not in desk("debt").stdout
    assert desk.owed() == ["1", "1"]


def test_giving_up_a_dates_unreadable_entries_leaves_its_items_owed(desk):
    desk.set(ids=[*"12345", None], faults={"1": "denied"})
    assert "Entry 6 of the listing" in desk("run", desk.file, "--dry-run").stdout
    assert "Wrote off 1 date." in paste(only(desk.night(0), "write-off")).stdout
    assert desk.owed() == ["1"]
    desk.set(ids=list("12345"), faults={})
    assert "| success | 5 done" in desk.night(0)


@pytest.mark.parametrize("fault", ["denied", "needs human", "excuse"])
@pytest.mark.parametrize("queue", [False, True])
def test_the_printed_run_repays_once_the_cause_is_mended(desk, fault, queue):
    desk.set(faults={"2": fault}, queue=queue)
    fix = only(desk.night(0), "run")
    desk.set(faults={})
    paste(fix)
    assert (desk.owed(), len(desk.writes())) == ([], 6)


def test_a_backfills_report_gives_each_debt_the_run_that_repays_it(desk):
    desk.set(faults={"1": "needs human"})
    desk.night(0)
    desk.set(faults={"2": "denied"})
    own, other = commands_in(desk("run", desk.file, "--date", desk.day(9)).stdout)
    desk.set(faults={})
    paste(own)
    assert desk.owed() == ["1"]
    paste(other)
    assert desk.owed() == []


def test_a_suspended_job_is_resumed(desk):
    desk.quarantine({"3": "denied"})
    desk.set(faults={})
    with Ledger(desk.ledger) as ledger, ledger.write() as tx:
        job = jobs.named(tx, "usage")
        job.state.suspended = "It kept crashing."
        jobs.save(tx, job)
    resume = only(desk.night(0, code=1), "resume")
    assert only(desk("release", "3", "--why", "mended").stdout, "resume") == resume
    paste(resume)
    assert "| success |" in desk.night(0)


def test_an_unlogged_change_prints_the_check_that_passes_once_it_is_logged(desk):
    desk.night(1)
    desk.define(budget=50)
    check = only(desk.night(0), "check")
    assert "constant budget: unset -> 50" in paste(check, code=1).stdout
    desk.define(version=2, changelog={2: "2026-04-01: A budget."})
    paste(check)


def test_an_item_held_for_future_dates_can_be_released_after_its_debt_is_written_off(desk):
    desk.define(quarantine_after=2)
    desk.set(faults={"3": "denied"})
    desk.night(2), desk.night(1)
    desk("write-off", "3", "--why", "not needed")
    desk.set(faults={})
    paste(only(desk("debt").stdout, "release"))
    assert "6 done" in desk.night(0).splitlines()[0]


def test_an_action_during_a_live_pass_says_that_it_waits(desk):
    desk.quarantine({"3": "denied"})
    with Ledger(desk.ledger) as ledger, ledger.write() as tx:
        leases.take(tx, leases.lock(tx, "job:usage", 600), jobs.named(tx, "usage").id, "live-run", 600)
    assert "takes effect when that pass ends" in desk("release", "3", "--why", "mended").stdout
    assert "takes effect when the live pass ends" in desk("item", "3").stdout


def test_commands_name_no_ledger_when_none_was_given(desk, monkeypatch):
    desk.quarantine({"3": "denied"})
    monkeypatch.setenv("RUNBOOK_LEDGER", desk.ledger)
    assert commands_in(runbook("report").stdout) == ["runbook release usage 3 --why '...'"]


@pytest.mark.parametrize("variable", ["RUNBOOK_LEDGER", "PGPASSWORD"])
def test_a_printed_command_hides_the_password_and_finds_it_in_the_environment(
    desk, postgres_url, monkeypatch, variable
):
    with Ledger(postgres_url) as plain:
        url = plain.url.set(password=plain.url.password or "hunter2-xyz")
    desk.ledger = url.render_as_string(hide_password=False)
    report = desk.quarantine({"3": "denied"})
    assert f":{url.password}@" not in report + desk("report", "--json").output
    monkeypatch.setenv(variable, desk.ledger if variable == "RUNBOOK_LEDGER" else url.password)
    assert ":***@" in only(report, "release")
    assert "Released item 3" in paste(only(report, "release")).stdout

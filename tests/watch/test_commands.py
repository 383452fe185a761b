"""`runbook status`, `watch` and `ack`. They use the real clock, to which the world's nights are long past."""

import json
import re
import shlex
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner

from runbook_core import job_status, watch_job
from runbook_core.cli import main


@pytest.fixture
def runbook(world):
    def invoke(*words, **environment):
        return CliRunner().invoke(main, words, env={"RUNBOOK_LEDGER": world.url, **environment}, catch_exceptions=False)

    return invoke


@pytest.fixture
def tonight(world):
    world.clock.advance(datetime.now(UTC) - world.clock.now())
    return world


def test_status_shows_problems_first_then_the_five_facts_apart(tonight, runbook):
    tonight.break_items(2, step="write_back")
    tonight.run(tonight.job(follow_up=True, expect=20))
    output = runbook("status").output
    assert re.findall(r"^(LOW COUNT|  Fix|[a-z]+(?=  ))", output, re.MULTILINE) == [
        *("LOW COUNT", "  Fix"),
        *("registered", "checked", "executed", "produced", "published"),
    ]
    assert "outputs verified for 10 items" in output
    assert "follow-ups done for 9 items" in output
    [data] = json.loads(runbook("status", "USAGE", "--json").output)
    assert (data["counts"]["done"], data["debt"], data["problems"][0]["kind"]) == (10, 1, "low count")


def test_each_fact_has_its_own_time(any_world):
    world, first = any_world, any_world.clock.now()
    book = world.job(follow_up=True, attempts=1, minor_minimum=99)
    world.night(book)
    world.break_items(*world.ids, step="write_back")
    world.night(book)
    world.fault = lambda step, item, date: PermissionError(step)
    world.night(book)
    book.dependency(lambda: False, name="warehouse")
    world.night(book)
    status = job_status("usage", world.ledger)
    facts = status.registered, status.published, status.produced, status.executed, status.checked
    assert [(fact.at - first).days for fact in facts] == [0, 0, 1, 2, 3]


def test_a_due_job_with_no_finished_run_says_so_and_lists_possible_causes(world, runbook):
    world.job().register(world.ledger)
    output = " ".join(runbook("status").output.split())
    assert "it is due, and no run has finished" in output
    assert "Warning: not checked Nothing has asked what is due" in output
    assert "Possible causes: the scheduler is stopped, the schedule is paused" in output
    assert "0 done" not in output


def test_status_warns_while_only_the_jobs_own_runs_watch_it(world):
    def warnings():
        return [warning.kind for warning in job_status("usage", world.ledger).warnings]

    world.nights(world.job(alerts=print), 3)
    assert warnings() == ["not watched"]
    watch_job("usage", world.ledger)
    assert warnings() == []


@pytest.mark.parametrize("verb", ["status", "watch", "ack"])
def test_a_mistyped_job_suggests_the_nearest_and_no_ledger_is_created(world, runbook, tmp_path, verb):
    missing = runbook(verb)
    assert (missing.exit_code, "There is no ledger" in missing.output, list(tmp_path.iterdir())) == (2, True, [])
    world.night(world.job())
    assert "Did you mean 'usage'?" in runbook(verb, "usgae").output


def test_watch_covers_every_job_on_routes_from_the_option_and_the_environment(world, runbook, hook, mailbox):
    for name in ("billing", "usage"):
        world.run(world.job(name))
    result = runbook("watch", "--alert", hook.url, RUNBOOK_ALERTS=f"{mailbox.url}\n{hook.url}")
    assert result.exit_code == 0
    assert hook.titles() == mailbox.titles() == ["billing: silent", "usage: silent"]
    assert runbook("watch", "--alert", hook.url).output.splitlines() == [
        "WATCH LOOP | subject=billing | state=quiet",
        "WATCH LOOP | subject=usage | state=quiet",
    ]
    assert "usage: silent" in runbook("watch", "usage").output, "with no route, it is printed"


def test_a_blocked_route_fails_the_command_and_its_printed_fix_works(world, runbook, hook):
    world.night(world.job())
    hook.status = 403
    assert runbook("watch", "--alert", hook.url).exit_code == 1
    fix = re.search(r"Or: runbook (ack .*)", runbook("status").output)[1]
    assert runbook(*shlex.split(fix, comments=True)).exit_code == 0
    assert "ROUTE" not in runbook("status").output


def test_the_test_alerts_own_command_acknowledges_it(world, runbook):
    told = []
    world.night(world.job(alerts=told.append, maintenance_every=2))
    assert "TEST ALERT" in runbook("status").output
    fix = re.search(r"Fix: runbook (.*)", told[0])[1]
    assert "by on-call" in runbook(*shlex.split(fix), "--by", "on-call", RUNBOOK_LEDGER="").output
    assert "TEST ALERT" not in runbook("status").output
    assert runbook("ack").exit_code == 2


def test_a_ledger_that_stays_down_is_told_once(runbook, hook, closed_port):
    down = f"postgresql://watch:Zq7password@127.0.0.1:{closed_port}/ledger"
    results = [runbook("watch", "--alert", hook.url, "--ledger", down) for _ in range(4)]
    assert [re.search(r"state=(\w+)", result.output)[1] for result in results] == ["retryable"] * 2 + ["blocked"] * 2
    [(title, text)] = hook.take()
    assert title == "The runbook ledger can't be used"
    assert "Zq7password" not in text + results[2].output


def test_a_watch_that_is_killed_while_sending_loses_nothing(world, hook):
    world.night(world.job())
    arrived, killed = threading.Event(), threading.Event()
    hook.before_answer = lambda: (arrived.set(), killed.wait(30))
    command = [sys.executable, "-m", "runbook_core.cli", "watch", "--alert", hook.url, "--ledger", world.url]
    with subprocess.Popen(command) as process:
        assert arrived.wait(60)
        process.kill()
    killed.set()
    hook.take()
    world.clock.advance(datetime.now(UTC) - world.clock.now())
    assert watch_job("usage", world.ledger, alerts=hook.url).state == "quiet", "it might still be sending"
    world.clock.advance(timedelta(minutes=2))
    watch_job("usage", world.ledger, alerts=hook.url)
    assert hook.titles() == ["usage: silent"]

"""A ledger stored by any released format opens whole, and its job goes on from where it was."""

import sqlite3
from contextlib import closing

import psycopg
import pytest

from runbook_core import job_status, load_report
from runbook_core.ledger import actions, jobs
from runbook_core.ledger.tables import FORMAT
from tests.support.formats import STORED, stored_jobs


@pytest.mark.parametrize("released", range(1, FORMAT + 1))
def test_a_stored_ledger_opens_and_its_debt_is_repaid(any_world, released):
    world, url = any_world, any_world.ledger.url
    with closing(sqlite3.connect(url.database)) if world.ledger.is_sqlite else psycopg.connect(world.url) as database:
        script = (STORED / f"{released}.{url.get_backend_name()}.sql").read_text()
        (database.executescript if world.ledger.is_sqlite else database.execute)(script)

    last = load_report("usage", ledger=world.ledger)
    assert (last.status, last.done_ids(), last.owed_ids()) == ("aborted", ["1"], ["2", "3", "4", "a|\0名"])
    assert (len(last.held), last.held[0].error, len(last.debts)) == (4, "PermissionError: denied", 9)
    assert job_status("mail", world.ledger).job == "mail"
    with world.ledger.read() as tx:
        assert [action.why for action in actions.history(tx, jobs.named(tx, "usage").id)] == ["no data for that day"]

    usage, mail = stored_jobs(world)
    for date in ("01", "02", "03", "04"):
        world.next_night()
        world.store |= {
            f"{token}|2026-03-{date}|export|v1": 1 for token in ["1", "4", "a%7C%00名"][: 1 if date == "04" else 3]
        }
    actions.release(world.ledger, "usage", who="on-call", why="mended")
    report = world.night(usage)
    assert (report.status, report.violations, len(world.tried())) == ("success", [], 9 + 5)
    assert world.run(mail).status == "reconcile_only"
    assert {blocker.item for blocker in world.run(mail).blockers} == {"2", "4"}
    assert sorted(world.tried()) == ["3", "a|\0名"]

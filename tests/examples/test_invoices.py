import runpy
import sqlite3
from contextlib import closing

import pytest

from examples.invoices.job import invoices
from examples.invoices.office import create_database, mail_server
from runbook_core.testing import Rehearsal, Stage, fire_drill


@pytest.fixture
def mailbox():
    with mail_server() as mailbox:
        yield mailbox


def resources_in(folder, mailbox):
    create_database(folder / "invoices.db")
    return {"settings": {"database": folder / "invoices.db", "smtp": mailbox.address}}


def test_the_command_shows_an_unknown_outcome_and_resolves_it_with_no_second_mail(capfd):
    runpy.run_module("examples.invoices", run_name="__main__")

    printed = capfd.readouterr().out
    assert "the outcome of mail is unknown" in printed
    assert "Resolved item INV-3 as delivered" in printed
    assert "| success |" in printed
    assert printed.endswith("received: Invoice INV-1, Invoice INV-2, Invoice INV-3, Invoice INV-4\n")


def test_a_mail_that_the_server_refused_is_sent_later_without_asking_anyone(tmp_path, mailbox):
    mailbox.refuse.add("Invoice INV-2")
    with Rehearsal(invoices, resources=resources_in(tmp_path, mailbox)) as rehearsal:
        report = rehearsal.night()
        assert (report.owed_ids(), report.blockers) == (["INV-2"], [])
        mailbox.refuse.clear()
        assert not rehearsal.night().debts
    assert sorted(mailbox.subjects) == [f"Invoice INV-{number}" for number in (1, 2, 3, 4)]


def test_it_passes_a_fire_drill(mailbox):
    def stage(folder):
        mailbox.subjects.clear()
        resources = resources_in(folder, mailbox)
        with closing(sqlite3.connect(folder / "invoices.db")) as database:
            marked = "select number from invoices where mailed"
            yield Stage(
                resources=resources, outcome=lambda: {"mail": mailbox.subjects, "row": database.execute(marked)}
            )

    drill = fire_drill(invoices, stage, items=2)

    assert drill
    (note,) = drill.notes
    assert "the outcome of 'mail' was named as unknown" in note

"""Pruning drops history, and nothing that a later run or a person still needs."""

import json
from datetime import timedelta

import pytest
from click.testing import CliRunner

from runbook_core import NotDelivered, RunbookError, load_report
from runbook_core.cli.prune import prune as prune_command
from runbook_core.ledger import actions
from runbook_core.ledger.pruning import prune


def prune_all(world):
    return prune(world.ledger, "usage", timedelta(0), who="on-call", why="tidy")


def test_debt_holds_and_counts_survive(any_world):
    world, book = any_world, any_world.job(output={"idempotent": True})
    first = world.nights(book, 2)[0]
    world.break_items(4)
    before = world.nights(book, 4)[-1]
    world.next_night()
    pruned = prune_all(world)
    assert (pruned.dates, pruned.items, pruned.runs) == (5, 47, 2)
    with pytest.raises(RunbookError, match="has no run"):
        load_report("usage", first.run_id, world.ledger)

    after = world.run(book)
    assert (after.status, len(after.held)) == ("partial", 5)
    assert [(d.incurred_by, d.evidence) for d in after.debts[:4]] == [(d.incurred_by, d.evidence) for d in before.debts]
    world.heal()
    actions.release(world.ledger, "usage", who="on-call", why="mended")
    repaid = world.run(book)
    assert (repaid.status, {line.counts.done for line in repaid.other_dates}, world.doubled()) == ("success", {10}, [])


def test_a_pruned_date_is_never_delivered_again(world):
    book = world.job(output={})
    world.nights(book, 3)
    prune_all(world)
    with pytest.raises(RunbookError, match="was pruned"):
        world.run(book, date="2026-03-01")
    assert (world.run(book).status, world.doubled()) == ("not_due", [])


def test_a_queue_keeps_what_shows_that_an_item_was_sent(world):
    book = world.job(queue=True, output={})
    world.nights(book, 3)
    world.next_night()
    assert (prune_all(world).runs, world.run(book).status, world.doubled()) == (2, "not_due", [])


def test_a_live_job_is_not_pruned(world):
    world.break_items(4)
    world.one_pass(world.job(), last=False)
    with pytest.raises(RunbookError, match="is live"):
        prune_all(world)


def test_the_command_wants_a_unit_and_keeps_what_is_younger(world):
    world.nights(world.job(), 3)

    def command(age):
        return CliRunner().invoke(
            prune_command, ["--older-than", age, "--ledger", world.url, "--json", "--by", "on-call"]
        )

    assert "give a unit" in command("90").output
    assert [json.loads(command(age).output)["items"] for age in ("10000 weeks", "1D")] == [0, 20]


def test_an_unreadable_entry_does_not_reopen_a_pruned_date(world):
    book = world.job(output={})
    world.break_items(4, error=NotDelivered("bounced"))
    world.nights(book, 2)
    prune_all(world)
    world.heal()
    world.ids.append(ValueError("no id"))
    world.nights(book, 2)
    assert (len(world.store), world.doubled()) == (40, [])

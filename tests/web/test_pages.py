import random
from datetime import timedelta

import pytest

from runbook_core import NeedsHuman
from runbook_core.ledger import actions, pruning
from runbook_core.web.grid import COLUMNS, ROWS
from runbook_core.web.plots import Bar, Plot
from tests.support.history import write_history
from tests.support.world import Killed
from tests.web.reading import bars, client_of, gauges, grid_of, heading, links, words


def test_the_overview_says_everything_is_delivered_only_when_it_is(world):
    client, book = client_of(world.ledger), world.job()
    world.ledger.open(create=True)
    assert heading(client.get("/")) == "No jobs to show"
    world.clock.advance(-timedelta(hours=1))
    book.register(world.ledger)
    assert heading(client.get("/")) == "Nothing is owed, but 1 job has not run yet"
    world.night(book)
    assert heading(client.get("/")) == "Everything is delivered"
    world.next_night()
    assert heading(client.get("/")) == "1 job is due now"
    world.break_items(3)
    world.run(book)
    assert heading(client.get("/")) == "1 job still has work to deliver"
    world.heal()
    world.night(book)
    assert heading(client.get("/")) == "Everything is delivered"
    world.clock.advance(timedelta(hours=26))
    assert heading(client.get("/")) == "1 job needs attention"


def test_the_overview_reloads_itself_until_it_is_paused(world):
    world.night(world.job())
    client = client_of(world.ledger)
    live = client.get("/?page=2")
    paused = client.get("/" + links(live)["Pause"])
    assert ['http-equiv="refresh"' in response.text for response in (live, paused)] == [True, False]


def test_work_that_was_written_off_is_not_called_delivered(world):
    world.break_items(3)
    world.night(world.job())
    actions.write_off(world.ledger, "usage", "3", who="on-call", why="closed")
    client = client_of(world.ledger)
    assert heading(client.get("/")) == "Everything is delivered or written off"
    assert grid_of(client.get("/job?job=usage"))["3"] == ["written off"]


def test_work_over_the_budget_is_not_called_delivered(world):
    world.night(world.job(budget=4))
    client = client_of(world.ledger)
    assert heading(client.get("/")) == "1 job still has work to deliver"
    assert grid_of(client.get("/job?job=usage"))["5"] == ["queued"]


def test_the_overview_lists_the_worst_job_first_with_its_five_facts(world):
    world.next_night()
    world.run(world.job("healthy"))
    world.store.clear()
    world.break_items(3)
    world.run(world.job("sick"))
    text = words(client_of(world.ledger).get("/").text)
    assert text.index("sick") < text.index("healthy")
    assert [text.count(fact) for fact in ("Registered", "Checked", "Executed", "Produced", "Published")] == [2] * 5


def test_the_grid_tells_each_standing_apart_with_problems_first(any_world):
    world = any_world
    world.count_items(20)
    book = world.job(follow_up=True)
    world.break_items(9)
    world.nights(book, 2)
    faults = {
        ("export", "9"): PermissionError("denied"),
        ("export", "7"): NeedsHuman("a bucket", owner="support", where="the CRM"),
        ("export", "6"): ValueError("bad row"),
        ("write_back", "5"): RuntimeError("locked"),
    }
    world.fault = lambda step, item, date: faults.get((step, item))
    world.ids.append("new")
    world.night(book)
    response = client_of(world.ledger).get("/job?job=usage")
    grid = grid_of(response)
    assert list(grid.items())[:5] == [
        ("9", ["quarantined"] * 3),
        ("5", ["done", "done", "done, a piece is owed"]),
        ("6", ["done", "done", "failed"]),
        ("7", ["done", "done", "waits for a person"]),
        ("1", ["done"] * 3),
    ]
    assert grid["new"] == ["not listed", "not listed", "done"]
    assert "runbook release usage 9 --why '...' --ledger " in words(response.text)
    assert bars(response)[2] == "2026-03-03: 18 of 21 delivered"
    assert [bar.rpartition(": ")[2] for bar in bars(response)[3:]] == ["1 owed", "2 owed", "6 owed"]


def test_a_queue_shows_an_unknown_outcome_and_the_command_that_resolves_it(any_world):
    world = any_world
    world.break_items(4, error=TimeoutError("no answer"))
    world.night(world.job(queue=True, output={}))
    client = client_of(world.ledger)
    response = client.get("/job?job=usage")
    assert next(iter(grid_of(response).items())) == ("4", ["outcome unknown"])
    assert bars(response)[0].endswith("9 of 10 delivered")
    assert "runbook resolve usage 4 " in words(client.get(links(response)["4"]).text)


def test_an_hourly_job_has_a_column_for_each_hour(world):
    book = world.job(schedule="0 * * * *")
    for _ in range(3):
        world.run(book)
        world.clock.advance(timedelta(hours=1))
    client = client_of(world.ledger)
    assert "2026-03-02 UTC Item 01 02 03" in words(client.get("/job?job=usage").text)
    assert grid_of(client.get("/job?job=usage&until=2026-03-02 02:00"))["1"] == ["done"] * 2


def test_paging_shows_every_item_once_in_order_of_need(any_world):
    world, chance = any_world, random.Random(1)
    world.count_items(3 * ROWS + 5)
    book = world.job(attempts=1, trial_after=100)
    held, failed = (set(chance.sample(world.ids, ROWS + 5)) for _ in range(2))
    world.break_items(*held)
    world.nights(book, 3)
    world.break_items(*failed)
    world.night(book)
    client, address, seen = client_of(world.ledger), "job?job=usage", []
    while address:
        response = client.get(address)
        seen += grid_of(response)
        address = links(response).get("Next items")
    assert seen == [*sorted(held), *sorted(failed - held), *sorted(set(world.ids) - held - failed)]


def test_a_search_takes_the_start_of_an_id_or_else_any_part_in_any_case(any_world):
    world = any_world
    world.ids = ["acme", "acme-eu", "The-ACME", "100%", "1000", "a_b", "axb", "Ольга", "x/y"]
    world.night(world.job())
    client = client_of(world.ledger)

    def found(text, **more):
        return list(grid_of(client.get("/job", params={"job": "usage", "q": text, **more})))

    assert found(" acme ") == ["acme", "acme-eu"]
    assert found("Acme") == found("acme", anywhere="yes") == ["The-ACME", "acme", "acme-eu"]
    assert (found("0%"), found("_"), found("ольга"), found("/y")) == (["100%"], ["a_b"], ["Ольга"], ["x/y"])
    assert found("' OR 1=1 --") == found("\0") == []


def test_older_dates_are_reached_by_link_or_by_typing_one(ledger_url):
    history = write_history(ledger_url, COLUMNS + 6, 4, half_owed=True)
    client = client_of(history.ledger)
    newest = client.get("/job?job=usage")
    assert len(grid_of(newest)[history.first_item]) == COLUMNS
    earlier = client.get(links(newest)["Go back to 2026-03-06"])
    assert grid_of(earlier)[history.first_item] == ["done"] * 6
    assert grid_of(client.get("/job?job=usage&until=6 March 2026")) == grid_of(earlier)
    assert grid_of(client.get(links(earlier)["Later dates"])) == grid_of(newest)
    assert "run00020" in set(links(client.get(links(newest)["Older runs"]))) - set(links(newest))
    story = client.get(links(newest)[history.first_item])
    assert "2026-03-01" not in words(story.text)
    assert "2026-03-01" in words(client.get(links(story)["Earlier dates"]).text)


def test_pages_that_show_a_sample_give_the_whole_count(sqlite_url):
    history = write_history(sqlite_url, 30, 100, half_owed=True)
    client = client_of(history.ledger)
    report = words(client.get(f"/run?job=usage&run={history.last_run}").text)
    assert "100 of 1,500 debts" in report
    story = words(client.get(f"/item?job=usage&item={history.last_item}&until=2026-03-04").text)
    assert "It lacks something on 30 dates. This is about 2026-03-04" in story
    assert f"runbook release usage {history.last_item}" in story


def test_a_pruned_date_is_still_delivered(world):
    world.nights(world.job(), 5)
    pruning.prune(world.ledger, "usage", timedelta(days=2), who="on-call", why="old")
    client = client_of(world.ledger)
    assert "2026-03-01: done" in client.get("/").text
    assert grid_of(client.get("/job?job=usage"))["1"][0] == "pruned"


def test_an_items_story_has_its_error_its_fix_and_what_people_did(world):
    book, client = world.job(), client_of(world.ledger)
    world.break_items(3)
    world.nights(book, 3)
    text = words(client.get("/item?job=usage&item=3").text)
    assert "PermissionError: denied" in text
    assert "runbook release usage 3" in text
    actions.release(world.ledger, "usage", "3", who="on-call", why="new key")
    world.heal()
    world.night(book)
    text = words(client.get("/item?job=usage&item=3").text)
    assert "Item 3 ✓ done" in text
    assert "released by on-call" in text
    assert "runbook release" not in text


def test_a_run_without_a_report_is_running_until_its_lease_lapses(world):
    world.fault = lambda step, item, date: Killed() if item == "5" else None
    world.night(world.job())
    client = client_of(world.ledger)
    assert heading(client.get("/")) == "1 job is running"
    job = client.get("/job?job=usage")
    assert grid_of(job)["9"] == ["planned"]
    run = next(address for address in links(job).values() if address.startswith("run?"))
    assert "still going" in words(client.get(run).text)
    world.clock.advance(timedelta(minutes=5))
    assert "ended without a report" in words(client.get(run).text)
    assert heading(client.get("/")) == "1 job needs attention"


BAD_ADDRESSES = [
    ("/job?job=usage&until=03/04/2026", 400, "ambiguous"),
    ("/job?job=usage&until=%00", 400, "can't be read"),
    ("/job?job=usage&after=9x", 400, "no page of the grid"),
    ("/job?job=usage&q=" + "x" * 1001, 400, "at most 1,000"),
    ("/job?job=%00", 404, "no job named"),
    ("/job", 404, "no job named"),
    ("/run?job=usage&run=%00", 404, "has no run"),
    ("/item?job=usage&item=%25FF%00", 404, "has no item"),
    ("/no/such/page", 404, "no such page"),
]


def test_a_bad_address_is_answered_with_its_cause(any_world):
    any_world.night(any_world.job())
    client = client_of(any_world.ledger)
    for address, status, said in BAD_ADDRESSES:
        response = client.get(address)
        assert (response.status_code, said in words(response.text)) == (status, True), address


def test_metrics_follow_the_ledger(world):
    book, client = world.job(expect=8), client_of(world.ledger)
    world.job("idle").register(world.ledger)
    world.break_items(3)
    *_, report = world.nights(book, 4)
    read = gauges(client.get("/metrics"))
    assert read["runbook_last_success_timestamp_seconds", "usage"] == pytest.approx(
        report.finished_at.timestamp(), abs=1
    )
    assert [read["runbook_items", "usage", state] for state in ("done", "quarantined", "owed")] == [9, 1, 0]
    names = ("debt", "debt_age_runs", "quarantined_items", "expected_items", "silent")
    assert [read[f"runbook_{name}", "usage"] for name in names] == [4, 3, 1, 8, 0]
    assert (read["runbook_last_success_timestamp_seconds", "idle"], read["runbook_silent", "idle"]) == (0, 1)
    actions.write_off(world.ledger, "usage", "3", who="on-call", why="closed")
    assert gauges(client.get("/metrics"))["runbook_debt", "usage"] == 0


@pytest.mark.parametrize(("highest", "top"), [(0, 2), (5, 6), (399, 400), (400, 400), (401, 420), (100_000, 100_000)])
def test_a_plots_axis_ends_on_a_round_number(highest, top):
    assert Plot([Bar("", "", highest)]).top == top

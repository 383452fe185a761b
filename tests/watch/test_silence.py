from datetime import UTC, datetime, timedelta

import pytest

from runbook_core import job_status, watch_job
from runbook_core.ledger import jobs, leases

SILENT, REMINDER, RESOLVED = "usage: silent", "Reminder: usage: silent", "Resolved: usage: silent"


def go_to(world, *when):
    world.clock.advance(datetime(*when, tzinfo=UTC) - world.clock.now())


def hang(world, book):
    """Leaves a run that holds its lease for days, and returns its id."""
    world.break_items(1)
    retry = world.one_pass(book, last=False)
    with world.ledger.write() as tx:
        leases.leave(tx, leases.live(tx, jobs.named(tx, "usage").id)[0], waiting_for=3 * 86400)
    world.heal()
    return retry.run_id


def test_a_stopped_scheduler_gets_one_alert_a_daily_reminder_and_a_notice(any_world, hook, mailbox):
    world = any_world
    book = world.job()
    world.night(book)

    def tick(**later):
        world.clock.advance(timedelta(**later))
        state = watch_job("usage", world.ledger, alerts=[hook.url, mailbox.url]).state
        titles = hook.titles()
        assert mailbox.titles() == titles
        return state, titles

    assert tick(hours=25) == ("quiet", [])
    assert tick(minutes=1) == ("update", [SILENT])
    assert tick(minutes=5) == tick(hours=23) == ("quiet", [])
    assert tick(hours=1) == ("update", [REMINDER])
    assert tick(hours=1) == ("quiet", [])
    world.run(book)
    assert tick() == ("update", [RESOLVED])
    assert tick() == ("quiet", [])


def test_the_alert_names_the_job_its_owner_the_time_the_causes_and_the_command(world, hook):
    world.night(book := world.job(display_timezone="Europe/Berlin"))
    world.clock.advance(timedelta(days=3))
    watch_job("usage", world.ledger, alerts=hook.url)
    [(_, text)] = hook.take()
    assert "Job usage, owned by data-platform." in text
    assert "scheduled at 2026-03-03 03:00 Europe/Berlin" in text
    assert "Possible causes: the scheduler is stopped" in text
    assert f"Fix: runbook run {book.source} --ledger {world.ledger.url.database}" in text


def test_a_registered_job_that_never_ran_is_silent_from_its_first_scheduled_time(world, tick):
    world.clock.advance(timedelta(hours=10))
    (book := world.job()).register(world.ledger)
    assert tick(hours=15) == []
    assert tick(minutes=1) == [SILENT]
    assert tick(hours=1) == []
    assert tick(hours=23) == [REMINDER]
    world.run(book)
    assert tick() == [RESOLVED]


def test_a_job_that_only_ever_overlaps_is_silent(world, tick):
    book = world.job(lease="warehouse", turn_wait=0)
    book.register(world.ledger)
    with world.ledger.write() as tx:
        leases.take(tx, leases.lock(tx, "shared:warehouse", 60), 99, "another-job", ttl=2.5 * 86400)
    world.clock.advance(timedelta(days=1))
    assert world.run(book).status == "overlap"
    assert tick(minutes=30) == []
    assert tick(minutes=31) == [SILENT]
    assert "ended as overlap" in job_status("usage", world.ledger).silence
    world.clock.advance(timedelta(hours=23))
    assert world.run(book).status == "overlap"
    assert tick() == []
    assert tick(hours=1) == [REMINDER]
    world.clock.advance(timedelta(days=1))
    assert world.run(book).status == "success"
    assert tick() == [RESOLVED]


def test_a_run_that_hangs_is_silence_and_the_alert_names_it(world, tick):
    book = world.job()
    run_id = hang(world, book)
    assert tick(minutes=59) == []
    assert tick(minutes=2) == [SILENT]
    assert f"Run {run_id} has been going since 2026-03-02 02:00" in job_status("usage", world.ledger).silence
    assert tick(days=1) == [REMINDER]
    world.one_pass(book, number=2)
    world.run(book)
    assert tick() == [RESOLVED]


def test_a_first_run_that_aborts_is_silence_too(world, tick):
    world.ids = []
    world.clock.advance(timedelta(seconds=5))
    assert world.run(world.job()).status == "aborted"
    assert tick(hours=2) == ["usage: a run aborted", SILENT]


@pytest.mark.parametrize("arguments", [{"date": "2026-02-20"}, {"mode": "reconcile"}, {"mode": "maintenance"}])
def test_only_a_scheduled_run_ends_a_silence(world, tick, arguments):
    world.night(book := world.job())
    assert tick(hours=26) == [SILENT]
    assert world.run(book, **arguments).ok
    assert RESOLVED not in tick()
    assert job_status("usage", world.ledger).silence


def test_running_an_old_time_again_neither_starts_nor_ends_a_silence(world, tick):
    first = world.clock.now()
    world.nights(book := world.job(), 3)
    world.run(book, at=first)
    assert tick(hours=2) == []
    assert tick(days=1) == [SILENT]
    world.run(book, at=first)
    assert tick() == []


@pytest.mark.parametrize(
    ("night_before", "engine_fires"),
    [
        pytest.param((2026, 3, 28, 1, 30), (2026, 3, 29, 1, 30), id="spring: 03:30 for a missing 02:30"),
        pytest.param((2026, 10, 24, 0, 30), (2026, 10, 25, 1, 30), id="autumn: the second 02:30"),
    ],
)
@pytest.mark.parametrize("runs_late", [True, False])
def test_a_clock_change_does_not_use_up_the_grace(world, tick, night_before, engine_fires, runs_late):
    book = world.job(schedule="30 2 * * *", timezone="Europe/Berlin")
    go_to(world, *night_before)
    world.run(book)
    go_to(world, *engine_fires)
    fired = world.clock.now()
    assert tick() == tick(minutes=59) == []
    if runs_late:
        world.run(book, at=fired)
    assert tick(hours=1) == ([] if runs_late else [SILENT])


@pytest.mark.parametrize("start", [(2026, 3, 28, 22), (2026, 10, 24, 22)])
def test_an_hourly_job_is_quiet_through_a_clock_change(world, tick, start):
    book = world.job(schedule="0 * * * *", timezone="Europe/Berlin", grace="10m")
    go_to(world, *start)
    for _ in range(6):
        world.run(book)
        assert tick(minutes=30) == tick(minutes=30) == []


@pytest.mark.parametrize("period", ["day", None])
def test_a_weekday_job_raises_no_alarm_at_the_weekend(world, tick, period):
    book = world.job(schedule="0 2 * * MON-FRI", period=period, expect=10)
    go_to(world, 2026, 3, 6, 2)
    world.run(book)
    assert [title for _ in range(12) for title in tick(hours=6)] == []
    assert tick(minutes=61) == [SILENT]


def test_a_run_that_its_engine_dates_by_the_periods_end_counts(world, tick):
    book = world.job(period="day")
    world.run(book, at=world.clock.now().replace(hour=0))
    assert tick(hours=23) == []


def test_a_new_schedule_owes_nothing_for_the_time_before_it(world, tick):
    world.night(world.job())
    world.clock.advance(timedelta(hours=10, minutes=30))
    world.job(schedule="0 * * * *").register(world.ledger)
    assert tick(minutes=80) == []
    assert tick(minutes=20) == [SILENT]


def test_a_triggered_job_is_never_silent(world, tick):
    world.run(world.job(schedule=None))
    assert tick(days=40) == []

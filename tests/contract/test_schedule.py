import random
from datetime import UTC, date, datetime, timedelta
from itertools import islice, pairwise
from zoneinfo import ZoneInfo

import pytest

from runbook_core.contract.errors import DefinitionError
from runbook_core.contract.schedule import Schedule, zone_named

MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)
TINY = timedelta(microseconds=1)


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    ("typed", "key"), [("europe/berlin", "Europe/Berlin"), ("utc", "UTC"), (" ASIA/TOKYO\r", "Asia/Tokyo")]
)
def test_a_zone_is_found_in_any_case(typed, key):
    assert zone_named(typed).key == Schedule(None, typed).timezone == key


@pytest.mark.parametrize(
    ("typed", "cron"),
    [
        (" 0  2\t* * mon-Fri\r\n", "0 2 * * MON-FRI"),
        ("@Daily ", "0 0 * * *"),
        ("@midnight", "0 0 * * *"),
        ("@HOURLY", "0 * * * *"),
        ("@weekly", "0 0 * * 0"),
        ("@monthly", "0 0 1 * *"),
        ("@yearly", "0 0 1 1 *"),
        ("@annually", "0 0 1 1 *"),
        (None, None),
    ],
)
def test_a_cron_is_normalised(typed, cron):
    assert Schedule(typed).cron == cron


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["0 0 2 * * *"], "five fields.*has 6"),
        ([""], "five fields"),
        (["daily"], "Did you mean '@daily'"),
        (["61 2 * * *"], "bad minute"),
        (["0 2 32 * *"], "bad day-of-month"),
        (["0 2 * 13 *"], "bad month"),
        (["0 2 30 2 *"], "never fires"),
        (["0 2 */20 2 1#2"], "never fires"),
        ([DAY], "cron expression"),
        (["@daily", "Europe/Berln"], "Did you mean 'Europe/Berlin'"),
        (["@daily", ""], "no time zone"),
        (["@daily", "UTC", "weekly"], "Did you mean 'week'"),
    ],
)
def test_a_bad_schedule_is_refused_when_built(arguments, message):
    with pytest.raises(DefinitionError, match=message):
        Schedule(*arguments)


@pytest.mark.parametrize(
    ("arguments", "at", "label", "start", "end"),
    [
        (["0 2 * * *"], "2027-01-03T02:00", "2027-01-02", "2027-01-02T02:00", "2027-01-03T02:00"),
        (["0 2 * * *"], "2027-01-03T01:59:59.999999", "2027-01-01", "2027-01-01T02:00", "2027-01-02T02:00"),
        (["0 2 * * 1-5"], "2027-01-04T02:00", "2027-01-01", "2027-01-01T02:00", "2027-01-04T02:00"),
        (["0 2 * * 1-5", "UTC", "day"], "2027-01-04T02:00", "2027-01-03", "2027-01-03", "2027-01-04"),
        ([None, "Asia/Tokyo"], "2027-01-03T16:00", "2027-01-03", "2027-01-02T15:00", "2027-01-03T15:00"),
        ([None, "UTC", "week"], "2027-01-06", "2026-12-28", "2026-12-28", "2027-01-04"),
        (["@hourly", "UTC", "month"], "2027-03-06", "2027-02-01", "2027-02-01", "2027-03-01"),
        (["0 0 29 2 *"], "2027-01-01", "2020-02-29", "2020-02-29", "2024-02-29"),
        (
            [None, "Asia/Kolkata", "hour"],
            "2027-01-02T05:00",
            "2027-01-02T03:30Z",
            "2027-01-02T03:30",
            "2027-01-02T04:30",
        ),
    ],
)
def test_the_period_is_the_one_that_ended_last(arguments, at, label, start, end):
    period = Schedule(*arguments).period_at(utc(at))
    assert (str(period), period.start, period.end) == (label, utc(start), utc(end))
    assert period.start.tzinfo is period.end.tzinfo is UTC


@pytest.mark.parametrize(
    ("cron", "period", "finer"),
    [
        ("0 2 * * *", None, False),
        ("0 2,14 1 1 *", None, True),
        ("0,30 2 * * *", None, True),
        ("@hourly", "day", False),
        ("@daily", "hour", True),
        (None, None, False),
    ],
)
def test_being_finer_than_a_day_follows_the_periods(cron, period, finer):
    assert Schedule(cron, period=period).finer_than_a_day is finer


@pytest.mark.parametrize(
    ("cron", "label", "instants"),
    [
        ("30 1 * * *", "2026-10-31", ["2026-11-01T01:30-04:00", "2026-11-01T01:10-05:00", "2026-11-01T01:30-05:00"]),
        ("30 2 * * *", "2027-03-13", ["2027-03-14T03:00-04:00", "2027-03-14T03:30-04:00"]),
    ],
)
def test_every_instant_that_an_engine_may_pick_gives_one_period(cron, label, instants):
    schedule = Schedule(cron, "America/New_York")
    (period,) = {schedule.period_at(datetime.fromisoformat(at).astimezone(ZoneInfo("US/Eastern"))) for at in instants}
    assert period.label == label


@pytest.mark.parametrize("cron", ["0 * * * *", "0 0-23 * * *"])
def test_an_hourly_schedule_covers_both_repeated_hours(cron):
    periods = list(Schedule(cron, "Europe/Berlin").periods_between(utc("2026-10-24T22:00"), utc("2026-10-25T23:00")))
    assert [(period.date, period.end - period.start) for period in periods] == [(date(2026, 10, 25), HOUR)] * 25


def test_a_date_that_a_zone_left_out_has_no_period():
    periods = Schedule(None, "Pacific/Apia").periods_between(utc("2011-12-30"), utc("2012-01-01"))
    assert [period.label for period in periods] == ["2011-12-29", "2011-12-31"]


CHANGES = [
    ("America/New_York", "2026-11-01", "2027-03-14"),
    ("Europe/Berlin", "2026-10-25", "2027-03-28"),
    ("Europe/Dublin", "2026-10-25", "2027-03-28"),
    ("America/Havana", "2024-11-03", "2024-03-10"),  # repeats and skips midnight
    ("America/Sao_Paulo", "2018-02-18", "2017-10-15"),  # goes back from midnight
    ("America/St_Johns", "2006-10-29", "2006-04-02"),  # goes back over midnight
    ("America/Nuuk", "2024-10-27", "2024-03-31"),  # skips the last hour of a day
    ("Australia/Lord_Howe", "2024-04-06", "2024-10-05"),  # by half an hour
    ("Pacific/Chatham", "2024-04-06", "2024-09-28"),  # at 02:45
    ("Antarctica/Troll", "2024-10-27", "2024-03-31"),  # by two hours
    ("Asia/Kathmandu", "1985-12-31"),  # by a quarter of an hour
]


def fires_by_watching_the_clock(clock, minutes, hours):
    """The rules for clock changes again, minute by minute, with no cron library."""
    if len(hours) == 24:
        return [instant for instant, wall in clock if wall.minute in minutes]
    fires, reached = [], clock[0][1] - MINUTE
    for instant, wall in clock:
        while reached < wall:
            reached += MINUTE
            if reached.minute in minutes and reached.hour in hours and instant not in fires[-1:]:
                fires.append(instant)
    return fires


@pytest.mark.parametrize(("zone", "day"), [(zone, day) for zone, *days in CHANGES for day in days])
def test_periods_tile_time_through_a_clock_change(zone, day):
    chance = random.Random(zone + day)
    instants = [utc(day) - 2 * DAY + step * MINUTE for step in range(5 * 24 * 60)]
    clock = [(instant, instant.astimezone(ZoneInfo(zone)).replace(tzinfo=None)) for instant in instants]
    (change,) = (instant for (_, before), (instant, wall) in pairwise(clock) if wall - before != MINUTE)
    night = [23, 0, 1, 2, 3]
    patterns = [([chance.choice([0, 15, 30, 45, 59])], [hour]) for hour in night]
    patterns += [([0], [0]), ([0], range(24)), (chance.sample(range(60), 2), range(24))]
    patterns += [(chance.sample(range(0, 60, 5), count), chance.sample(night, 3)) for count in (1, 2, 3)]

    for minutes, hours in patterns:
        schedule = Schedule(f"{','.join(map(str, minutes))} {','.join(map(str, hours))} * * *", zone)
        fires = fires_by_watching_the_clock(clock, minutes, hours)
        periods = list(schedule.periods_between(fires[0], fires[-1]))
        assert [(period.start, period.end) for period in periods] == list(pairwise(fires)), schedule
        assert all(one.label < following.label for one, following in pairwise(periods)), schedule
        if not schedule.finer_than_a_day:
            assert {following.date - one.date for one, following in pairwise(periods)} == {DAY}, schedule

        for period, following in pairwise(periods):
            if period.end < change + 3 * HOUR and following.end > change - 3 * HOUR:
                assert schedule.period_for(period.label) == schedule.period_for(period.start) == period
                assert schedule.period_for(following.label) == following
                between = period.end + (following.end - period.end) * chance.random()
                near = [change + step * 20 * MINUTE for step in range(-4, 5)]
                for at in [period.end, between, following.end - TINY, *near]:
                    if period.end <= at < following.end:
                        assert schedule.period_at(at) == period, (schedule, at)
                        assert schedule.last_fire(at) == period.end
                        assert next(schedule.fire_times(at)) == following.end


@pytest.mark.parametrize("cron", ["0 2 * * 1-5", "30 23 L * *", "0 0 1,15 * FRI", "15 9,17 * 2 MON#2", "@yearly"])
def test_sparse_periods_are_the_same_forwards_and_backwards(cron):
    schedule = Schedule(cron, "America/Nuuk")
    periods = list(islice(schedule.periods_between(utc("2023-12-01"), utc("2999-01-01")), 30))
    assert len(periods) == 30
    for period, following in pairwise(periods):
        assert period.end == following.start
        assert schedule.period_at(following.end - TINY) == schedule.period_for(period.label) == period


@pytest.mark.parametrize(
    "when", [date(2027, 1, 8), "8 jan 2027", "2027-01-08 02:00", "2027-01-08T00:00", utc("2027-01-08T01:00")]
)
def test_a_period_is_found_by_its_date_its_start_or_its_midnight(when):
    period = Schedule("0 2 * * 1-5", "Europe/Berlin").period_for(when)
    assert (period.label, period.end) == ("2027-01-08", utc("2027-01-11T01:00"))


@pytest.mark.parametrize(
    ("cron", "when", "message"),
    [
        ("0 2 * * 1-5", date(2027, 1, 9), "No period begins on 2027-01-09.*the period 2027-01-08"),
        ("0 2 * * 1-5", "2027-01-09 00:00", "the period 2027-01-08"),
        ("@monthly", "2027-01-15", "the period 2027-01-01"),
        ("@daily", "2027-01-15 03:00", "the period 2027-01-15"),
        ("@hourly", "2027-01-15", "such as 2027-01-14T23:00Z"),
        ("30 * * * *", "2027-01-15 00:00", "the period 2027-01-14T22:30Z"),
        ("@daily", datetime.fromisoformat("2027-01-15"), "naive"),
        ("@daily", date.max, "outside the years"),
        ("@daily", "0001-01-01", "outside the years"),
    ],
)
def test_what_names_no_period_is_refused_with_a_way_forward(cron, when, message):
    with pytest.raises(DefinitionError, match=message):
        Schedule(cron, "Europe/Berlin").period_for(when)


@pytest.mark.parametrize(("at", "message"), [(datetime.fromisoformat("2027-01-15"), "naive"), (date.max, "a datetime")])
def test_a_time_must_be_an_instant(at, message):
    with pytest.raises(DefinitionError, match=message):
        Schedule("@daily").period_at(at)


def test_fire_times_follow_the_cron_and_not_the_calendar_period():
    schedule = Schedule("0 2 * * 1-5", period="day")
    assert schedule.last_fire(utc("2027-01-03")) == utc("2027-01-01T02:00")
    assert next(schedule.fire_times(utc("2027-01-01T02:00"))) == utc("2027-01-04T02:00")


def test_without_a_cron_nothing_fires():
    assert list(Schedule(None).fire_times(utc("2027-01-03"))) == []
    assert Schedule(None).last_fire(utc("2027-01-03")) is None


@pytest.mark.parametrize(
    ("one", "other", "alike"),
    [
        (["@daily"], ["0 0 * * *", "utc", "month"], True),
        (["0 2 * * mon-fri"], ["00 02 * * 1-5", "Etc/UTC"], True),
        (["*/30 * * * *", "Europe/Berlin"], ["0,30 0-23 * * *"], True),
        (["@yearly"], ["0 0 1 JAN *"], True),
        ([None], [None, "Asia/Tokyo"], True),
        ([None], ["@daily"], False),
        (["0 2 * * *"], ["0 2 * * *", "Europe/London"], False),
        (["* * * * *"], ["0-58 * * * *"], False),
        (["* * * * *"], ["* * * 1-11 *"], False),
        (["0 0 L 2 *"], ["0 0 28 2 *"], False),
    ],
)
def test_schedules_are_compared_by_when_they_fire(one, other, alike):
    assert Schedule(*one).fires_like(Schedule(*other)) is alike

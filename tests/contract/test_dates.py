from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from runbook_core.contract.dates import parse_duration, parse_when
from runbook_core.contract.errors import DefinitionError

BERLIN = ZoneInfo("Europe/Berlin")


@pytest.mark.parametrize(
    "text",
    [
        *("2013-01-05", "20130105", "2013/1/5", "2013.01.05", " 2013-01-05\r\n", "2013-Jan-05"),
        *("5 Jan 2013", "Jan 5, 2013", "Jan. 5th,  2013", "5th January 2013", "5TH of january 2013", "5. Jan 2013"),
        *("05-JAN-2013", "05jan2013", "Saturday, 5 January 2013", "sat 2013-01-05"),
    ],
)
def test_a_date_is_read_however_it_is_spelled(text):
    assert parse_when(text) == date(2013, 1, 5)


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("13/01/2013", "2013-01-13"),
        ("01/13/2013", "2013-01-13"),
        ("2.2.2013", "2013-02-02"),
        ("1st August 2013", "2013-08-01"),
        ("Tues 3rd Sept 2013", "2013-09-03"),
        ("oct05 2013", "2013-10-05"),
        ("Today", "2013-01-06"),
        ("YESTERDAY\r", "2013-01-05"),
    ],
)
def test_a_date_with_one_reading_is_accepted(text, day):
    assert parse_when(text, zone=BERLIN, now=datetime(2013, 1, 5, 23, 30, tzinfo=UTC)) == date.fromisoformat(day)


@pytest.mark.parametrize(
    "text",
    [
        *("2013-01-05 03:00", "2013-01-05T03", "2013-01-05t02:00z", "2013-01-05T03:00:00.000+01:00"),
        *("2013-01-05-03:00", "2013-01-04-21:00-0500", "2013-01-04T21-05:00", "2013-01-05 07:30 +05:30"),
        *("20130105T020000Z", "Sat, 05 Jan 2013 02:00:00 GMT", "Jan 5, 2013, 3:00 AM", "4 Jan 2013 at 9pm -05"),
    ],
)
def test_a_time_is_in_the_zone_unless_it_has_an_offset(text):
    assert parse_when(text, zone=BERLIN) == datetime(2013, 1, 5, 2, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("01/02/2013", "ambiguous.*2013-01-02 or 2013-02-01"),
        ("01.02.2013 03:00", "ambiguous.*2013-01-02 or 2013-02-01"),
        *((text, "four-digit year") for text in ("13/01/13", "05-JAN-13", "Jan 5, 13")),
        *((text, "one year, one month and one day") for text in ("", "2013", "2013-01", "5 Jan", "monday", "130105")),
        ("03:00", "not expected"),
        ("5 Janury 2013", "'janury'"),
        ("2013-02-30", "day"),
        ("13/13/2013", "month"),
        ("Friday 2013-01-05", "2013-01-05 is a Saturday"),
        ("2013-01-05 25:00", "hour"),
        ("2013-01-05 13:00 am", "hour"),
        ("2013-01-05 03:00+25:00", "offset"),
        ("2013-01-05 03:00 EST", "not expected"),
        ("2026-10-25 02:30", r"ambiguous.*T02:30:00\+02:00 or .*T02:30:00\+01:00"),
        ("2027-03-28 02:30", "does not exist in Europe/Berlin"),
        ("0001-01-01T00:00", "out of range"),
        pytest.param("1" * 10_000, "longer than", id="huge"),
    ],
)
def test_a_doubtful_date_is_refused_with_the_reason(text, message):
    with pytest.raises(DefinitionError, match=message):
        parse_when(text, zone=BERLIN)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        *(("90", 90), ("0.5", 0.5), ("90s", 90), ("15M", 900), (" 1h\r", 3600), ("30d", 2_592_000)),
        *(("2 Weeks", 1_209_600), ("1.5 hours", 5400), ("1h 30min", 5400), ("250ms", 0.25)),
    ],
)
def test_a_duration_is_read_with_its_unit(text, seconds):
    assert parse_duration(text) == timedelta(seconds=seconds)


@pytest.mark.parametrize("text", ["", "h", "-5m", "1 month", "1h 30", "1,5h", "1.2.3", "nan", "9" * 30 + "d"])
def test_a_doubtful_duration_is_refused(text):
    with pytest.raises(DefinitionError, match="as a duration"):
        parse_duration(text)

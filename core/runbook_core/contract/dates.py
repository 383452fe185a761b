"""Dates, times and durations as people type them. What could mean two things is refused, never guessed."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo

from runbook_core.contract.errors import DefinitionError

# Spelled out because `calendar` follows the locale, and a command must mean the same on every machine.
_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAYS_AGO = {"today": 0, "yesterday": 1}
_SECONDS_IN = {
    **dict.fromkeys(("ms", "millisecond", "milliseconds"), 0.001),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400),
    **dict.fromkeys(("w", "wk", "wks", "week", "weeks"), 7 * 86400),
}
_LONGEST_TEXT = 100

_DAY_AND_TIME = re.compile(
    r"""(?P<day>.+?)
    (?: (?<=\d)t | (?:\ at\ |[ _-]) (?=\d\d?(?::|\ ?[ap]m)) )  # only after a T is a bare number an hour
    (?P<hour>\d\d|\d(?!\d)) (?: :?(?P<minute>\d\d) (?: :?(?P<second>\d\d) (?:[.,](?P<fraction>\d+))? )? )?
    (?: \ ?(?P<half>[ap]m) )?
    (?: \ ?(?: (?P<utc>z|utc|gmt) | (?P<sign>[+-])(?P<offset_hours>\d\d) (?::?(?P<offset_minutes>[0-5]\d))? ) )?""",
    re.VERBOSE,
)
_AMOUNT = re.compile(r"(\d+(?:\.\d+)?|\.\d+) ?([a-z]+) ?")


def parse_when(text: str, *, zone: tzinfo = UTC, now: datetime | None = None) -> date | datetime:
    """The date in `text` or, if it has a time, that instant in UTC. A time with no offset is read in `zone`."""
    today = (now or datetime.now(UTC)).astimezone(zone).date()
    try:
        tidy = _tidy(text)
        if timed := _DAY_AND_TIME.fullmatch(tidy):
            wall = datetime.combine(_read_date(timed["day"], today), _read_time(timed))
            return _only_instant(wall, _read_offset(timed) or zone)
        return _read_date(tidy, today)
    except (ValueError, OverflowError) as error:
        raise DefinitionError(f"Can't read {text[:_LONGEST_TEXT]!r} as a date: {error}.") from None


def parse_duration(text: str) -> timedelta:
    """A duration such as `90s`, `1h30m` or `2 weeks`. A bare number is seconds."""
    with suppress(KeyError, ValueError, OverflowError):
        tidy = _tidy(text)
        if re.fullmatch(r"[\d.]+", tidy):
            return timedelta(seconds=float(tidy))
        if tidy and not _AMOUNT.sub("", tidy):
            return timedelta(seconds=sum(float(count) * _SECONDS_IN[unit] for count, unit in _AMOUNT.findall(tidy)))
    raise DefinitionError(
        f"Can't read {text[:_LONGEST_TEXT]!r} as a duration. "
        "Give seconds, minutes, hours, days or weeks, as in 90s, 15m, 1.5h, 30d or 2w."
    )


def clock_shift(wall: datetime, zone: tzinfo) -> timedelta:
    """How far the clocks move at this naive time: positive if they skip it, negative if they repeat it, else zero."""
    before, after = (zone.utcoffset(wall.replace(tzinfo=zone, fold=fold)) or timedelta() for fold in (0, 1))
    return after - before


def _tidy(text: str) -> str:
    tidy = " ".join(text.lower().split())
    if len(tidy) > _LONGEST_TEXT:
        raise ValueError(f"it is longer than {_LONGEST_TEXT} characters")
    return tidy


def _read_date(text: str, today: date) -> date:
    if text in _DAYS_AGO:
        return today - timedelta(days=_DAYS_AGO[text])
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", text)
    text = re.sub(r"(?<=\d)(st|nd|rd|th)\b( of\b)?", "", text)
    numbers, months, weekdays = [], [], []
    for word in re.findall(r"\d+|[a-z]+|[^ ,./_-]", text):
        if word.isdecimal():
            numbers.append(word)
        elif month := _position(word, _MONTHS):
            months.append(month)
        elif weekday := _position(word, _WEEKDAYS):
            weekdays.append(weekday)
        else:
            raise ValueError(f"{word!r} is not expected there. Write it like 2027-01-31 or 2027-01-31T03:00Z")
    day = _only_date(numbers, months)
    if any(weekday != day.isoweekday() for weekday in weekdays):
        raise ValueError(f"{day} is a {_WEEKDAYS[day.weekday()].title()}")
    return day


def _position(word: str, names: tuple[str, ...]) -> int | None:
    return next((place for place, name in enumerate(names, 1) if len(word) >= 3 and name.startswith(word)), None)


def _only_date(numbers: list[str], months: list[int]) -> date:
    if len(numbers) + len(months) != 3 or len(months) > 1:
        raise ValueError("it needs one year, one month and one day, as in 2027-01-31")
    if len(numbers[0]) == 4:
        year, month, day = (int(numbers[0]), *months, *map(int, numbers[1:]))
        return date(year, month, day)
    if len(numbers[-1]) != 4:
        raise ValueError("it is ambiguous without a four-digit year first or last, as in 2027-01-31")
    year = int(numbers[-1])
    if months:
        return date(year, months[0], int(numbers[0]))
    low, high = sorted(map(int, numbers[:2]))
    if low != high and high <= len(_MONTHS):
        raise ValueError(f"it is ambiguous. Write {date(year, low, high)} or {date(year, high, low)}")
    return date(year, low, high)


def _read_time(timed: re.Match[str]) -> time:
    hour = int(timed["hour"])
    if timed["half"]:
        if not 1 <= hour <= 12:
            raise ValueError(f"an hour with {timed['half']} must be in 1..12")
        hour = hour % 12 + (12 if timed["half"] == "pm" else 0)
    microsecond = int((timed["fraction"] or "").ljust(6, "0")[:6])
    return time(hour, int(timed["minute"] or 0), int(timed["second"] or 0), microsecond)


def _read_offset(timed: re.Match[str]) -> tzinfo | None:
    if not timed["sign"]:
        return UTC if timed["utc"] else None
    offset = timedelta(hours=int(timed["offset_hours"]), minutes=int(timed["offset_minutes"] or 0))
    if offset.days:
        raise ValueError("an offset must be less than 24 hours")
    return timezone(-offset if timed["sign"] == "-" else offset)


def _only_instant(wall: datetime, zone: tzinfo) -> datetime:
    shift = clock_shift(wall, zone)
    if shift > timedelta():
        raise ValueError(f"that time does not exist in {zone}, since the clocks go forward over it")
    if shift:
        first, second = (wall.replace(tzinfo=zone, fold=fold).isoformat() for fold in (0, 1))
        raise ValueError(f"it is ambiguous, since the clocks go back in {zone}. Write {first} or {second}")
    return wall.replace(tzinfo=zone).astimezone(UTC)

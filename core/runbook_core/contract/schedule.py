"""When a job fires, and how that cuts time into periods."""

from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from itertools import chain, islice, pairwise, takewhile
from typing import Literal
from zoneinfo import ZoneInfo

from runbook_core.contract.cron import Cron, Tick, first_instant
from runbook_core.contract.dates import parse_when
from runbook_core.contract.errors import DefinitionError, did_you_mean
from runbook_core.contract.periods import Period

_CALENDAR_CRONS = {"hour": "0 * * * *", "day": "0 0 * * *", "week": "0 0 * * MON", "month": "0 0 1 * *"}
_YEARS = range(1900, 3000)


def zone_named(name: str) -> ZoneInfo:
    """The time zone of this name, in any letter case."""
    names = _zone_names()
    if key := names.get(str(name).strip().casefold()):
        return ZoneInfo(key)
    hint = did_you_mean(str(name), names.values()) or " Use a name such as 'Europe/Berlin' or 'UTC'."
    raise DefinitionError(f"There is no time zone named {name!r}.{hint}")


@cache
def _zone_names() -> dict[str, str]:
    from importlib.resources import files

    # zoneinfo.available_timezones() opens every zone's file, and offers names that only this machine has.
    return {name.casefold(): name for name in files("tzdata").joinpath("zones").read_text("utf-8").split()}


class Schedule:
    """Periods are the intervals between fire times or, with `period` or with no cron, those of the calendar."""

    def __init__(
        self, cron: str | None, timezone: str = "UTC", period: Literal["hour", "day", "week", "month"] | None = None
    ) -> None:
        if period is not None and period not in _CALENDAR_CRONS:
            raise DefinitionError(
                f"A period is 'hour', 'day', 'week' or 'month', not {period!r}."
                + did_you_mean(str(period), _CALENDAR_CRONS)
            )
        self._zone = zone_named(timezone)
        self._fires = None if cron is None else Cron(cron, self._zone)
        self._edges = self._fires if self._fires and not period else Cron(_CALENDAR_CRONS[period or "day"], self._zone)
        self.cron = self._fires.expression if self._fires else None
        self.timezone = self._zone.key
        self.period = period
        self.finer_than_a_day = self._edges.several_a_day

    def __repr__(self) -> str:
        return f"Schedule({self.cron!r}, {self.timezone!r}, {self.period!r})"

    def period_at(self, at: datetime) -> Period:
        """The period that ended last, at or before `at`."""
        end, start = islice(self._edges.back_from(_in_utc(at)), 2)
        return self._period(start, end)

    def period_for(self, when: date | datetime | str) -> Period:
        """The period with this business date, label or start."""
        if isinstance(when, str):
            when = parse_when(when, zone=self._zone)
        return self._starting_at(_in_utc(when)) if isinstance(when, datetime) else self._dated(when)

    def periods_between(self, after: datetime, until: datetime) -> Iterator[Period]:
        """The periods with `after < end <= until`, in order."""
        last_end = _in_utc(until)
        return takewhile(lambda period: period.end <= last_end, self._periods_from(_in_utc(after)))

    def fire_times(self, after: datetime) -> Iterator[datetime]:
        """The fire times strictly after `after`, in UTC."""
        ticks: Iterable[Tick] = self._fires.after(_in_utc(after)) if self._fires else ()
        return (tick.instant for tick in ticks)

    def last_fire(self, at: datetime) -> datetime | None:
        """The last fire time at or before `at`, in UTC."""
        return next(self._fires.back_from(_in_utc(at))).instant if self._fires else None

    def fires_like(self, other: "Schedule") -> bool:
        """Whether both fire at the same times from now on, however their crons and zones are spelled."""
        if self._fires and other._fires:
            return self._fires.agrees_with(other._fires, datetime.now(UTC))
        return self.cron == other.cron

    def _period(self, start: Tick, end: Tick) -> Period:
        if self.finer_than_a_day:
            day = start.instant.astimezone(self._zone).date()
            return Period(start.instant, end.instant, day, f"{start.instant:%Y-%m-%dT%H:%MZ}")
        # The date asked for, not the instant's: a skipped 23:30 comes at midnight, and must not take the next label.
        day = start.wall.date()
        return Period(start.instant, end.instant, day, day.isoformat())

    def _periods_from(self, instant: datetime) -> Iterator[Period]:
        """The period that holds `instant`, and all later ones."""
        edges = chain(islice(self._edges.back_from(instant), 1), self._edges.after(instant))
        return (self._period(start, end) for start, end in pairwise(edges))

    def _midnight(self, day: date) -> datetime:
        return first_instant(datetime.combine(day, time()), self._zone)

    def _dated(self, day: date) -> Period:
        _check_year(day)
        if self.finer_than_a_day:
            first = next(self._edges.after(self._midnight(day) - timedelta(seconds=1)))
            raise DefinitionError(
                f"This schedule's periods are finer than a day, so {day} does not name one. "
                f"Give the time at which it starts, such as {next(self._periods_from(first.instant))}."
            )
        *_, period = takewhile(lambda period: period.date <= day, self._periods_from(self._midnight(day)))
        if period.date != day:
            raise DefinitionError(f"No period begins on {day}. That date is in {self._describe(period)}.")
        return period

    def _starting_at(self, instant: datetime) -> Period:
        holder, following = islice(self._periods_from(instant), 2)
        if holder.start == instant:
            return holder
        if not self.finer_than_a_day and instant == self._midnight(following.date):
            return following
        raise DefinitionError(
            f"No period begins at {instant.astimezone(self._zone).isoformat()}. "
            f"That time is in {self._describe(holder)}."
        )

    def _describe(self, period: Period) -> str:
        start, end = (f"{edge.astimezone(self._zone):%Y-%m-%d %H:%M}" for edge in (period.start, period.end))
        return f"the period {period}, from {start} to {end} ({self.timezone})"


def _in_utc(moment: datetime) -> datetime:
    if not isinstance(moment, datetime):
        raise DefinitionError(f"Expected a datetime with a time zone, not {moment!r}.")
    if moment.utcoffset() is None:
        raise DefinitionError(f"The time {moment} is naive: it has no time zone. Give it one, such as tzinfo=UTC.")
    _check_year(moment)
    # Not astimezone(), which keeps a subclass: Airflow's pendulum times have arithmetic of their own.
    return datetime.fromtimestamp(moment.timestamp(), UTC)


def _check_year(day: date) -> None:
    if day.year not in _YEARS:
        raise DefinitionError(f"{day} is outside the years {_YEARS[0]} to {_YEARS[-1]}.")

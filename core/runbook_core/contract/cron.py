"""A cron expression in a time zone, as instants.

cronsim only ever sees naive times here. Given a zone, it can answer with a time on the wrong side of its start around
a clock change, and treats `*` and `0-23` differently. So the two rules for clock changes are ours:

- A cron that names every hour follows the clock as it runs: a repeated time fires twice, and a skipped one never.
- Any other fires once for each time that it names, as soon as the clock has reached it. No engine fires earlier, so
  whichever instant an engine picks, the period has ended.
"""

from collections.abc import Iterator
from datetime import UTC, datetime, time, timedelta
from heapq import merge
from itertools import dropwhile, groupby, tee
from typing import NamedTuple
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from runbook_core.contract.dates import clock_shift
from runbook_core.contract.errors import DefinitionError, did_you_mean

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_FIELDS = "minute, hour, day of month, month, day of week"
_ANY_WALL_TIME = datetime.combine(datetime(2000, 1, 1, tzinfo=UTC), time())
_CALENDAR_CYCLE = timedelta(days=28 * 366)
# The stride shares no factor with a day, so probes land on every minute and hour. Together they span over a year.
_PROBE_STRIDE = timedelta(hours=11, minutes=1)
_PROBES = 1000


class Tick(NamedTuple):
    instant: datetime
    wall: datetime  # the naive time that the cron named


def first_instant(wall: datetime, zone: ZoneInfo) -> datetime:
    """When the zone's clocks first show this naive time, or jump past it."""
    while _is_skipped(wall, zone):
        wall += timedelta(minutes=1)
    return wall.replace(tzinfo=zone, fold=0).astimezone(UTC)


def _is_skipped(wall: datetime, zone: ZoneInfo) -> bool:
    return clock_shift(wall, zone) > timedelta()


class Cron:
    def __init__(self, text: str, zone: ZoneInfo) -> None:
        self.expression = _five_fields(text)
        self._zone = zone
        try:
            parsed = CronSim(self.expression, _ANY_WALL_TIME)
        except CronSimError as error:
            raise DefinitionError(f"The schedule {text!r} {_fault(self.expression, error)}.") from None
        if next(parsed, None) is None:
            raise DefinitionError(f"The schedule {text!r} never fires: no date matches it.")
        self.several_a_day = len(parsed.hours) * len(parsed.minutes) > 1
        self._every_hour = len(parsed.hours) == 24

    def after(self, instant: datetime) -> Iterator[Tick]:
        """The ticks strictly after `instant`, earliest first."""
        return dropwhile(lambda tick: tick.instant <= instant, self._ticks_around(instant, reverse=False))

    def back_from(self, instant: datetime) -> Iterator[Tick]:
        """The ticks at or before `instant`, latest first."""
        return dropwhile(lambda tick: tick.instant > instant, self._ticks_around(instant, reverse=True))

    def agrees_with(self, other: "Cron", since: datetime) -> bool:
        """Whether both give the same next tick wherever we probe. Listing all of a frequent cron's takes too long."""
        if (self.expression, self._zone) == (other.expression, other._zone):
            return True
        probe = since
        for _ in range(_PROBES):
            upcoming = next(self.after(probe)).instant
            if upcoming != next(other.after(probe)).instant:
                return False
            probe = max(upcoming, probe + _PROBE_STRIDE)
            if probe > since + _CALENDAR_CYCLE:
                break
        return True

    def _ticks_around(self, instant: datetime, *, reverse: bool) -> Iterator[Tick]:
        wall = instant.astimezone(self._zone).replace(tzinfo=None, microsecond=0, fold=0)
        # Within a repeated hour, times on both sides of this one may still lie ahead.
        margin = abs(clock_shift(wall, self._zone)) + timedelta(seconds=1)
        walls = CronSim(self.expression, wall + margin if reverse else wall - margin, reverse=reverse)
        if self._every_hour:
            firsts, seconds = tee(wall for wall in walls if not _is_skipped(wall, self._zone))
            ticks = merge(self._read(firsts, fold=0), self._read(seconds, fold=1), reverse=reverse)
        else:
            ticks = (Tick(first_instant(wall, self._zone), wall) for wall in walls)
        # Several skipped times come at one instant, which belongs to the last of them.
        return (max(together) for _, together in groupby(ticks, lambda tick: tick.instant))

    def _read(self, walls: Iterator[datetime], *, fold: int) -> Iterator[Tick]:
        return (Tick(wall.replace(tzinfo=self._zone, fold=fold).astimezone(UTC), wall) for wall in walls)


def _five_fields(text: str) -> str:
    if not isinstance(text, str):
        raise DefinitionError(f"A schedule is a cron expression such as '0 2 * * *', not {text!r}.")
    fields = _NICKNAMES.get(text.strip().lower(), text).upper().split()
    if len(fields) != 5:
        raise DefinitionError(
            f"The schedule {text!r} needs five fields ({_FIELDS}), as in '0 2 * * *', but has {len(fields)}."
            + did_you_mean(text, _NICKNAMES)
        )
    return " ".join(fields)


def _fault(expression: str, error: CronSimError) -> str:
    # cronsim has the same words for 30 February as for a day that is mistyped.
    minute, hour, day, _, weekday = expression.split()
    try:
        CronSim(f"{minute} {hour} {day} * {weekday}", _ANY_WALL_TIME)
    except CronSimError:
        pass
    else:
        if "day-of-month" in str(error):
            return "never fires: none of its months has such a day"
    return f"is not valid: {str(error).lower()}. The fields are {_FIELDS}"

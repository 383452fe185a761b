"""The stretch of time that a run delivers."""

from dataclasses import dataclass
from datetime import date, datetime
from zoneinfo import ZoneInfo


@dataclass(frozen=True, slots=True)
class Period:
    """From `start` up to, but not including, `end`. Both are in UTC.

    `date` is the date on which it began in the schedule's zone. `label` is that date or, for schedules finer than a
    day, the UTC start, as in `2027-01-02T03:00Z`. One schedule's labels sort in time order as plain strings.
    """

    start: datetime
    end: datetime
    date: date
    label: str

    @classmethod
    def stored(cls, label: str, start: datetime, end: datetime, timezone: str) -> "Period":
        day = start.astimezone(ZoneInfo(timezone)).date() if "T" in label else date.fromisoformat(label)
        return cls(start, end, day, label)

    def __str__(self) -> str:
        return self.label

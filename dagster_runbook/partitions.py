"""Dagster's partitions as a job's periods, one for one."""

from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise
from zoneinfo import ZoneInfo

import dagster as dg

from runbook_core import DefinitionError, Period, Runbook
from runbook_core.engines import Schedule

_SAMPLE = 170
"""Enough partitions to meet a weekend, even by the hour."""
_INSTANT = timedelta(seconds=1)


class Partitions:
    """Refuses a partitioning that doesn't fit the job's schedule."""

    def __init__(self, book: Runbook, definition: dg.PartitionsDefinition) -> None:
        self._name, self._schedule = book.name, book.schedule
        if book.job().queue:
            raise DefinitionError(f"The job {book.name!r} is a queue: its items have no date, so no partitions.")
        if not isinstance(definition, dg.TimeWindowPartitionsDefinition):
            raise DefinitionError(
                f"The partitions of {book.name!r} are its business dates, so they must be time windows, such as "
                f"DailyPartitionsDefinition, not {type(definition).__name__}."
            )
        self._definition = definition
        self._windows = Schedule(definition.cron_schedule, definition.timezone)

    def check(self) -> None:
        windows = self._windows.periods_between(self._definition.start, datetime(2900, 1, 1, tzinfo=UTC))
        periods = {window: self._period_in(window) for window in islice(windows, _SAMPLE)}
        if any(earlier.end != later.start for earlier, later in pairwise(periods.values())):
            raise self._misfit("some of its periods would have no partition")
        for window, period in periods.items():
            ready = next(self._schedule.fire_times(period.end - _INSTANT), period.end)
            if ready < window.end and not self._definition.end_offset:
                raise self._misfit(f"the job delivers {period} before that partition exists")

    def period_of(self, key: str) -> Period:
        start = self._definition.time_window_for_partition_key(key).start
        return self._period_in(self._windows.period_for(start))

    def key_of(self, business_date: str) -> str | None:
        """None for a date outside the partitions, or one that an earlier schedule left in the ledger."""
        try:
            period = self._schedule.period_for(business_date)
            start = period.start if self._schedule.finer_than_a_day else self._windows.period_for(period.date).start
        except DefinitionError:
            return None
        if start < self._definition.start or (self._definition.end and start >= self._definition.end):
            return None
        key = self._definition.get_partition_key_for_timestamp(start.timestamp())
        return key if self.period_of(key) == period else None

    def clamp(self, at: datetime) -> datetime:
        """That time or, if the partitions had ended by then, the end of the last one's period."""
        end = self._definition.end
        return min(at, self._period_in(self._windows.period_at(end)).end) if end else at

    def _period_in(self, window: Period) -> Period:
        if self._schedule.finer_than_a_day != self._windows.finer_than_a_day:
            raise self._misfit("only one of them is finer than a day")
        if self._schedule.finer_than_a_day:
            after = self._schedule.period_at(window.start - _INSTANT).end
            periods = self._schedule.periods_between(after, after + timedelta(days=400))
            period = next(period for period in periods if period.start >= window.start)
            if period.start >= window.end:
                raise self._misfit(f"no period begins in the partition {window}")
            return period
        ours, theirs = (window.start.astimezone(ZoneInfo(each.timezone)) for each in (self._schedule, self._windows))
        if ours.utcoffset() != theirs.utcoffset():
            raise self._misfit("their days are in different time zones")
        try:
            return self._schedule.period_for(window.date)
        except DefinitionError:
            raise self._misfit(f"no period begins on {window.date}") from None

    def _misfit(self, why: str) -> DefinitionError:
        ours, theirs = self._schedule, self._windows
        periods = f"each {ours.period or 'day'}" if ours.period or not ours.cron else repr(ours.cron)
        return DefinitionError(
            f"The partitions ({theirs.cron!r} in {theirs.timezone}) don't fit the periods of the job {self._name!r} "
            f"({periods} in {ours.timezone}): {why}. Each partition must be one period. Change the partitions_def, "
            "or the job's `period` or `timezone`."
        )

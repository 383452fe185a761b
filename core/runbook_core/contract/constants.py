"""Every threshold of a job, in one frozen block."""

from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from runbook_core.contract.dates import parse_duration
from runbook_core.contract.errors import DefinitionError, did_you_mean
from runbook_core.contract.schedule import zone_named


def _duration(value: Any) -> Any:
    return parse_duration(value) if isinstance(value, str) and not value.startswith("P") else value


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _several(value: Any) -> Any:
    return () if value is None else (value,) if isinstance(value, str) or callable(value) else value


Duration = Annotated[timedelta, BeforeValidator(_duration), Field(ge=timedelta(0))]
Span = Annotated[timedelta, BeforeValidator(_duration), Field(gt=timedelta(0))]
Count = Annotated[int, Field(ge=1)]
CountOrZero = Annotated[int, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Zone = Annotated[str, AfterValidator(lambda name: zone_named(name).key)]
CalendarPeriod = Annotated[Literal["hour", "day", "week", "month"], BeforeValidator(_lower)]
Routes = Annotated[tuple[str | Callable[..., Any], ...], BeforeValidator(_several)]


def _constant(default: Any, description: str, *, secret: bool = False) -> Any:
    return Field(default=default, description=description, exclude=secret, repr=not secret)


class Constants(BaseModel):
    """The thresholds of one job. Durations take seconds or a `timedelta`."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    period: CalendarPeriod | None = _constant(None, "Calendar periods to deliver, instead of the schedule's intervals.")
    timezone: Zone = _constant("UTC", "The zone of the schedule and of the business date.")
    display_timezone: Zone = _constant("UTC", "The zone in which reports show times.")

    budget: Count | None = _constant(None, "The most items that one run takes on. The rest are queued.")
    time_budget: Span | None = _constant(None, "A pass starts no new item after this long. The rest are queued.")
    expect: CountOrZero | None = _constant(None, "Alert when fewer items than this are done for a date.")
    allow_empty: bool = _constant(False, "Accept a listing with no items, instead of aborting.")
    catch_up: CountOrZero = _constant(31, "How many missed periods a run plans. Older ones are named for a person.")
    supersede: bool = _constant(False, "A newer delivery of an item ends its older debt, on the record.")
    max_items: Count = _constant(2_000_000, "A listing longer than this is refused.")

    attempts: Count = _constant(3, "Tries of an output in one run. A follow-up or a cheap output gets one.")
    retry_delay: Duration = _constant(timedelta(seconds=30), "The wait before the second pass. It then doubles.")
    max_retry_delay: Duration = _constant(timedelta(hours=1), "The longest wait, also for a server's Retry-After.")
    retry_budget: CountOrZero = _constant(1000, "The most failed attempts that one run repeats.")
    workers: Count = _constant(1, "How many items are worked on at once, on threads.")
    shards: Annotated[int, Field(ge=1, le=1000)] = _constant(1, "How many of the engine's tasks share one run.")
    shard_wait: Span = _constant(timedelta(hours=6), "How long shards may wait in the engine's queue.")
    rate: Annotated[float, Field(gt=0)] | None = _constant(None, "The most calls of outputs and follow-ups a second.")
    item_timeout: Span | None = _constant(None, "A call for an item that takes longer is abandoned.")

    lease: Annotated[str, Field(min_length=1)] | None = _constant(None, "A lease name to share with other jobs.")
    lease_ttl: Span = _constant(timedelta(seconds=60), "How long a lease outlives its last renewal.")
    lease_wait: Duration = _constant(timedelta(seconds=1), "How long a collision is retried before it is an overlap.")
    turn_wait: Duration = _constant(timedelta(hours=6), "How long a backfill waits for one holder of the lease.")
    waiting_margin: Duration = _constant(timedelta(minutes=15), "How late a retry may be before it is a crash.")
    max_skew: Span = _constant(timedelta(seconds=60), "The most that the worker's clock may differ from the ledger's.")
    sample: CountOrZero = _constant(1000, "How many of the last run's items are looked up in the target at the start.")
    suspend_after: Count = _constant(2, "Forced reconcile-only runs in a row that suspend the job.")

    trial_after: Count = _constant(5, "Items that fail in a row before a trial is held.")
    trial_size: Count = _constant(3, "Items in a trial, and in the probe of a broken step.")
    max_trial_size: Count = _constant(30, "The size to which a trial grows when many items are broken.")
    minor_share: Share = _constant(0.2, "One kind of class C failure on more than this share of the plan is class A.")
    minor_minimum: Count = _constant(3, "The fewest class C failures that can become class A.")
    tolerate: Share = _constant(0.5, "A run fails if more than this share of its date is skipped or quarantined.")

    quarantine_after: Count = _constant(3, "Strikes alike that quarantine a piece. Twice as many of any kind do too.")
    strike_interval: Duration = _constant(timedelta(hours=6), "The least scheduled time between strikes, or ages.")
    escalate_after: CountOrZero = _constant(3, "Debt older than this many runs is escalated to the owner.")

    grace: Duration = _constant(timedelta(hours=1), "How late a scheduled run may be before the silence alert.")
    remind_every: Span = _constant(timedelta(days=1), "How often an alert is repeated while its cause lasts.")
    alerts: Routes = _constant((), "Apprise URLs or functions that get alerts.", secret=True)
    heartbeat: str | None = _constant(None, "A URL that gets start, success and failure pings.", secret=True)

    maintenance_every: Annotated[int, Field(ge=2)] | None = _constant(14, "Every such run is a maintenance run.")
    maintenance_interval: Duration = _constant(timedelta(days=7), "The least time between maintenance runs.")
    maintenance_items: Count = _constant(10_000, "A maintenance run checks whole dates until it has seen this many.")
    ack_within: Span = _constant(timedelta(hours=24), "How soon a person must acknowledge the test alert.")
    changelog: Mapping[int, str] = _constant({}, "For each version, its date and what changed.")

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Validate what a user typed, with errors in the user's words."""
        for name in values:
            if name not in cls.model_fields:
                raise DefinitionError(f"Unknown constant {name!r}.{did_you_mean(name, cls.model_fields)}")
        try:
            return cls(**values)
        except ValidationError as error:
            problems = (f"{p['loc'][0]}: {p['msg'].removeprefix('Value error, ')}" for p in error.errors())
            raise DefinitionError(f"Bad constant {'; '.join(problems)}") from None

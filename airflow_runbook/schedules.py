"""A Dag's schedule in a runbook's terms."""

from datetime import timedelta
from typing import Any

from airflow.sdk import DAG
from airflow.sdk.definitions.timetables.assets import AssetTriggeredTimetable

from runbook_core import DefinitionError, Runbook
from runbook_core.engines import Schedule

_CALENDAR_PERIODS = {timedelta(hours=1): "hour", timedelta(days=1): "day", timedelta(weeks=1): "week"}
_NO_CLOCK = {"NullTimetable", "OnceTimetable"}


def schedule_keywords(dag: DAG) -> dict[str, Any]:
    """What a runbook needs to follow the Dag."""
    timetable = _timetable(dag)
    keywords = {
        "schedule": getattr(timetable, "expression", None),
        "timezone": _zone_name(getattr(timetable, "timezone", dag.timezone)),
    }
    if period := _period_of(timetable):
        keywords["period"] = period
    return keywords


def check_schedule(runbook: Runbook, dag: DAG) -> None:
    """A runbook that disagrees with its Dag would deliver other periods than those that the Dag runs for."""
    timetable, theirs, ours = _timetable(dag), schedule_keywords(dag), runbook.schedule
    if isinstance(timetable, AssetTriggeredTimetable):
        return  # Assets say when it runs. A runbook's cron then says by when it must have.
    if not ours.fires_like(Schedule(theirs["schedule"], theirs["timezone"])):
        has = _spelled(theirs["schedule"], theirs["timezone"]) if theirs["schedule"] else "no cron schedule"
        raise DefinitionError(
            f"The runbook {runbook.name!r} has {_spelled(ours.cron, ours.timezone)}, but the Dag {dag.dag_id!r} has "
            f"{has}. Give both the same. A Dag takes its time zone from its start_date."
        )
    if ours.cron or ours.period or runbook.job().queue or type(timetable).__name__ in _NO_CLOCK:
        return
    if _period_of(timetable) != "day":
        raise DefinitionError(
            f"The schedule of the Dag {dag.dag_id!r} is no cron expression, so it doesn't say how often the items of "
            f"{runbook.name!r} are due. Use a cron expression, or give the job period='hour', 'day', 'week' or 'month'."
        )


def _timetable(dag: DAG) -> Any:
    """Of a schedule by assets and time, the time."""
    return getattr(dag.timetable, "timetable", dag.timetable)


def _period_of(timetable: Any) -> str | None:
    return next((name for span, name in _CALENDAR_PERIODS.items() if span == getattr(timetable, "delta", None)), None)


def _zone_name(zone: Any) -> str:
    name = str(getattr(zone, "name", zone))
    return "UTC" if name == "+00:00" else name


def _spelled(cron: str | None, zone: str) -> str:
    return f"the schedule {cron!r} in {zone}" if cron else "no schedule"

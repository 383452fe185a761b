"""A runbook from `defs.yaml`."""

from datetime import date, datetime, time
from pkgutil import resolve_name
from typing import Any
from zoneinfo import ZoneInfo

import dagster as dg
from pydantic import Field

from dagster_runbook.asset import runbook_asset
from dagster_runbook.binding import dagster_name
from dagster_runbook.resource import RunbookResource
from dagster_runbook.schedule import runbook_schedule
from dagster_runbook.sensor import reconcile_sensor
from runbook_core import DefinitionError, Runbook
from runbook_core.engines import parse_when


class RunbookComponent(dg.Component, dg.Model, dg.Resolvable):
    """Runs a Runbook as an asset, with its checks, schedule, recovery sensor and Launchpad actions."""

    runbook: str = Field(description="Where the Runbook is defined, as package.module:name.")
    ledger_variable: str = Field(
        default="RUNBOOK_LEDGER", description="The environment variable that holds the ledger's URL."
    )
    key: str | None = Field(default=None, description="The asset's key, as a/b. By default, the job's name.")
    group_name: str | None = None
    description: str | None = None
    deps: list[str] = Field(default=[], description="The keys of upstream assets.")
    partitions_start: str | None = Field(
        default=None, description="The first partition. They are daily, or hourly for a job that is finer than a day."
    )
    schedule: bool = Field(default=True, description="Whether to launch the job on its own schedule, if it has one.")

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        book = self._book()
        # A key of its own, since components can't share one.
        resource_key = f"{dagster_name(book)}_runbook"
        asset = runbook_asset(
            book,
            resource_key=resource_key,
            key=self.key and self.key.split("/"),
            group_name=self.group_name,
            description=self.description,
            deps=[key.split("/") for key in self.deps],
            partitions_def=self._partitions(book),
        )
        return dg.Definitions(
            assets=[asset],
            resources={resource_key: RunbookResource(ledger=dg.EnvVar(self.ledger_variable))},
            schedules=[runbook_schedule(asset)] if self.schedule and book.schedule.cron else [],
            sensors=[reconcile_sensor(asset)],
        )

    def _book(self) -> Runbook:
        try:
            found = resolve_name(self.runbook.strip())
        except (ImportError, AttributeError, ValueError) as error:
            raise DefinitionError(f"Can't load {self.runbook!r} as package.module:name: {error}") from error
        if not isinstance(found, Runbook):
            raise DefinitionError(f"{self.runbook!r} is a {type(found).__name__}. Name a Runbook, as module:name.")
        return found

    def _partitions(self, book: Runbook) -> Any:
        if self.partitions_start is None:
            return None
        zone = ZoneInfo(book.schedule.timezone)
        when: date = parse_when(self.partitions_start, zone=zone)
        start = when.astimezone(zone) if isinstance(when, datetime) else datetime.combine(when, time(), zone)
        kind = dg.HourlyPartitionsDefinition if book.schedule.finer_than_a_day else dg.DailyPartitionsDefinition
        return kind(start_date=start, timezone=zone.key)

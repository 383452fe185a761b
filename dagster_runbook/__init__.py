"""Runbooks as Dagster assets."""

from dagster_runbook.asset import runbook_asset
from dagster_runbook.component import RunbookComponent
from dagster_runbook.resource import RunbookResource
from dagster_runbook.schedule import runbook_schedule
from dagster_runbook.sensor import reconcile_sensor
from dagster_runbook.summary import RunSummary

__all__ = ["RunSummary", "RunbookComponent", "RunbookResource", "reconcile_sensor", "runbook_asset", "runbook_schedule"]

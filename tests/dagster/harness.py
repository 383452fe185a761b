"""Runs definitions in this process, on a real Dagster instance and a real ledger."""

from datetime import UTC, datetime, timedelta

import dagster as dg

from dagster_runbook import RunbookResource, tags
from runbook_core.ledger.tables import reports
from tests.support.world import FIRST_NIGHT

DAILY = dg.DailyPartitionsDefinition("2026-02-01")


def night(number):
    """The tags of a scheduled run. Night 1 delivers 2026-03-01."""
    return {tags.AT: (FIRST_NIGHT + timedelta(days=number - 1)).isoformat()}


def between(first, last):
    return {"dagster/asset_partition_range_start": first, "dagster/asset_partition_range_end": last}


def values(event):
    return {name: entry.value for name, entry in event.metadata.items()}


def checks(result):
    return {each.check_name: each for each in result.get_asset_check_evaluations()}


def retries(result):
    return [event for event in result.all_events if event.is_step_up_for_retry]


def failure(result):
    (event,) = result.get_step_failure_events()
    return event.step_failure_data.user_failure_data


def yesterday():
    return (datetime.now(UTC) - timedelta(days=1)).date().isoformat()


class Harness:
    def __init__(self, world, instance):
        self.world, self.instance = world, instance

    def job(self, name="usage", **constants):
        return self.world.job(name, **{"retry_delay": 0, **constants})

    def resources(self, **more):
        return {"runbook": RunbookResource(ledger=self.world.url), **more}

    def definitions(self, *assets, resources=None, **more):
        return dg.Definitions(assets=assets, resources=self.resources(**(resources or {})), **more)

    def materialize(self, *assets, resources=None, **options):
        self.world.calls.clear()
        return dg.materialize(
            assets,
            instance=self.instance,
            resources=self.resources(**(resources or {})),
            raise_on_error=False,
            **options,
        )

    def execute(self, definitions, job, **options):
        self.world.calls.clear()
        found = definitions.get_repository_def().get_job(job)
        return found.execute_in_process(instance=self.instance, raise_on_error=False, **options)

    def launch(self, definitions, request, job=None):
        return self.execute(
            definitions, job or request.job_name, tags=request.tags, partition_key=request.partition_key
        )

    def suspend(self, asset):
        """Two runs in a row find the last report damaged. Returns their results."""
        self.materialize(asset, tags=night(1))
        results = []
        for _ in range(2):
            with self.world.ledger.write() as tx:
                tx.execute(reports.update().values(report="damaged"))
            results.append(self.materialize(asset, tags=night(1)))
        return results

    def materializations(self, key="usage"):
        found = self.instance.fetch_materializations(dg.AssetKey(key), limit=100, ascending=True)
        return [record.asset_materialization for record in found.records]

    def observations(self, key="usage"):
        found = self.instance.fetch_observations(dg.AssetKey(key), limit=100, ascending=True)
        return [record.asset_observation for record in found.records]

    def event_log(self, result):
        return "\n".join(map(dg.serialize_value, self.instance.all_logs(result.run_id)))

import dagster as dg
from crm import Crm
from usage_job import usage

from dagster_runbook import RunbookResource, RunSummary, reconcile_sensor, runbook_asset, runbook_schedule

daily = dg.DailyPartitionsDefinition(start_date="2026-01-01")
usage_export = runbook_asset(usage, partitions_def=daily)


@dg.asset(partitions_def=daily)
def invoices(usage_export: RunSummary):
    return dg.MaterializeResult(metadata={"billed": len(usage_export.done_ids()), "waiting": usage_export.owed_ids()})


nightly = dg.define_asset_job("nightly")
defs = dg.Definitions(
    assets=[usage_export, invoices],
    resources={"runbook": RunbookResource(ledger=dg.EnvVar("RUNBOOK_LEDGER")), "crm": Crm()},
    schedules=[runbook_schedule(usage_export, job=nightly)],
    sensors=[reconcile_sensor(usage_export, job=nightly)],
)

"""The flights job as a Dagster asset, with a partition for each day of 2013. Start it from this folder:

RUNBOOK_LEDGER=/tmp/flights-ledger.db dagster dev -f dagster_defs.py
"""

import dagster as dg
from job import flights

from dagster_runbook import RunbookResource, reconcile_sensor, runbook_asset

days = dg.DailyPartitionsDefinition("2013-01-01", end_date="2014-01-01", timezone=flights.schedule.timezone)
flights_export = runbook_asset(flights, partitions_def=days)

defs = dg.Definitions(
    assets=[flights_export],
    resources={"runbook": RunbookResource(ledger=dg.EnvVar("RUNBOOK_LEDGER"))},
    sensors=[reconcile_sensor(flights_export)],
)

"""Run tags, through which a schedule, a sensor or a person instructs a step."""

AT = "runbook/at"
"""The scheduled time."""
DATE = "runbook/date"
"""The business date to backfill, where there are no partitions."""
RECOVER = "runbook/recover"
"""The run reconciles a crash, if that is still needed, and does no work."""

BACKFILL = "dagster/backfill"
RETRY_NUMBER = "dagster/retry_number"
ROOT_RUN = "dagster/root_run_id"
WILL_RETRY = "dagster/will_retry"
FAILURE_REASON = "dagster/failure_reason"
NO_RUN_RETRY = {"dagster/retry_on_asset_or_op_failure": "false"}
"""A run retry ignores `allow_retries=False`. With this tag it still follows a crash, but not a failed step."""

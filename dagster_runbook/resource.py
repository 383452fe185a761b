"""The resource that names the ledger."""

import os
from collections.abc import Mapping
from typing import Any

import dagster as dg
from pydantic import Field

from dagster_runbook.metadata import summary_in
from dagster_runbook.step import Step
from dagster_runbook.summary import RunSummary
from runbook_core import DefinitionError, Runbook


class RunbookResource(dg.ConfigurableIOManager, dg.ConfigurableResource):  # type: ignore[type-arg]
    """Runs a runbook in an asset or op, against one ledger.

    It is also the I/O manager of each `runbook_asset`, so that a summary needs no storage of its own, and is there for
    every partition of a range and for each one that a later run repaid.
    """

    ledger: str | None = Field(
        default=None, description="The ledger's SQLAlchemy URL. By default, the variable RUNBOOK_LEDGER."
    )

    def location(self) -> str:
        ledger = self.ledger.get_value() if isinstance(self.ledger, dg.EnvVar) else self.ledger
        # No default file here: a worker's disk may vanish after the run, and the debt with it.
        location = os.environ.get("RUNBOOK_LEDGER") if self.ledger is None else ledger
        if not location or not location.strip():
            raise DefinitionError(
                'No ledger is named. Give the resource one, as in RunbookResource(ledger=dg.EnvVar("RUNBOOK_LEDGER")), '
                "and set that variable to a URL such as postgresql://host/database or sqlite:////var/lib/ledger.db."
            )
        return location

    def run(
        self,
        context: dg.AssetExecutionContext | dg.OpExecutionContext,
        runbook: Runbook,
        *,
        items: Any = None,
        resources: Mapping[str, Any] | None = None,
        asset_key: dg.AssetKey | None = None,
    ) -> Any:
        """Run the job now, and return its `RunSummary`: for a range of partitions, a dict of them by key.

        To return is to materialize, so this raises `Failure` whenever nothing may, even for an overlap. `items` is a
        list from upstream, `resources` holds further values for the steps, and `asset_key` picks one of a multi-asset.
        """
        op_context = context.op_execution_context if isinstance(context, dg.AssetExecutionContext) else context
        step = Step(op_context, runbook, self.location, asset_key=asset_key, given=resources, items=items)
        if not step.publish(reports := step.run()):
            raise step.failure(reports)
        value, metadata = step.output(reports)
        if step.asset_key and step.launch.job:
            step.describe_asset(metadata)
        elif len(op_context.op_def.outs) == 1 and not op_context.op_def.output_defs[0].is_dynamic:
            op_context.add_output_metadata(metadata)
        return value

    def handle_output(self, context: dg.OutputContext, obj: Any) -> None:
        """The materialization's metadata holds the whole summary."""

    def load_input(self, context: dg.InputContext) -> RunSummary | dict[str, RunSummary]:
        if not context.has_asset_partitions:
            return self._summary(context, None)
        summaries = {key: self._summary(context, key) for key in context.asset_partition_keys}
        return next(iter(summaries.values())) if len(summaries) == 1 else summaries

    def _summary(self, context: dg.InputContext, partition: str | None) -> RunSummary:
        wanted = dg.AssetRecordsFilter(context.asset_key, asset_partitions=[partition] if partition else None)
        records = context.instance.fetch_materializations(wanted, limit=1).records
        event = records[0].asset_materialization if records else None
        name = f"The asset {context.asset_key.to_user_string()}{f', partition {partition},' if partition else ''}"
        return RunSummary.kept_at(self.location(), summary_in(event.metadata if event else {}, name))

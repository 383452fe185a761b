"""A sharded run as a graph-backed asset: plan, a dynamic step for each shard, finish."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import dagster as dg

from dagster_runbook.outputs import asset_events
from dagster_runbook.step import Step
from runbook_core import Attempt, DefinitionError, Ledger, Report, Retry, Runbook, Sharded

StepIn = Callable[[dg.OpExecutionContext, dict[str, Any]], Step]

SPARE_TRIES = 1
"""Dagster runs nothing after a failed step. So a shard gets a try beyond its last, which only lets the finish run."""


def sharded(
    plain: dg.AssetsDefinition, book: Runbook, step_in: StepIn, settings: Mapping[str, Any]
) -> dg.AssetsDefinition:
    """The same asset as `plain`, with its one op turned into three."""
    if plain.backfill_policy and plain.backfill_policy.max_partitions_per_run != 1:
        raise DefinitionError(f"The job {book.name!r} has shards, so a run takes one partition. Drop backfill_policy.")
    op, name, policy = plain.op, plain.op.name, settings["retry_policy"]
    common = {
        "config_schema": settings.get("config_schema"),
        "required_resource_keys": op.required_resource_keys,
        "tags": settings.get("op_tags"),
        "pool": settings.get("pool"),
        "retry_policy": policy,
    }

    @dg.op(name=f"{name}_plan", ins=dict(op.ins), out={"plan": dg.Out(), "shards": dg.DynamicOut()}, **common)
    def plan(context: dg.OpExecutionContext, **inputs: Any) -> Iterator[Any]:
        step = step_in(context, inputs)
        (outcome,) = step.each(partial(step.once, book.plan_shards)).values()
        yield dg.Output(outcome, "plan")
        for number in range(outcome.shards) if isinstance(outcome, Sharded) else ():
            yield dg.DynamicOutput((outcome.run_id, number), str(number), "shards")

    common["retry_policy"] = type(policy)(policy.max_retries + SPARE_TRIES, *policy[1:])

    @dg.op(name=f"{name}_shard", ins={**op.ins, "runbook_shard": dg.In()}, out=dg.Out(), **common)
    def shard(context: dg.OpExecutionContext, runbook_shard: Any, **inputs: Any) -> Any:
        """Returns why it failed, if it did."""
        step, (run_id, number) = step_in(context, inputs), runbook_shard
        if not step.launch.keep_back(SPARE_TRIES):
            return f"The process of shard {number} died on its last try."

        def call(attempt: Attempt, ledger: Ledger) -> Retry | None:
            return book.run_shard(attempt, run_id, number, ledger)

        try:
            step.each(call)
        except dg.Failure as failure:
            context.log.error(failure.description)
            return failure.description
        return None

    common["retry_policy"] = policy
    ends = {"runbook_plan": dg.In(), "runbook_shards": dg.In()}

    @dg.op(name=f"{name}_finish", ins={**op.ins, **ends}, out=dict(op.outs), **common)
    def finish(
        context: dg.OpExecutionContext, runbook_plan: Any, runbook_shards: list[Any], **inputs: Any
    ) -> Iterator[Any]:
        step, faults = step_in(context, inputs), list(filter(None, runbook_shards))

        def call(attempt: Attempt, ledger: Ledger) -> Report:
            if isinstance(runbook_plan, Report):
                return runbook_plan
            report = book.finish_shards(replace(attempt, last=True), runbook_plan.run_id, ledger)
            return (
                report if report.ok else report.model_copy(update={"cause": "\n".join([report.cause or "", *faults])})
            )

        yield from asset_events(step, step.each(call))

    def compose(**inputs: Any) -> dict[str, Any]:
        planned, numbers = plan(**inputs)
        faults = numbers.map(lambda number: shard(runbook_shard=number, **inputs)).collect()
        outputs = finish(runbook_plan=planned, runbook_shards=faults, **inputs)
        return dict(zip(op.outs, outputs, strict=True))

    def share(config: Any) -> dict[str, Any]:
        return {each.name: {"config": config} for each in (plan, shard, finish)}

    graph = dg.graph(
        name=name,
        ins={each: dg.GraphIn() for each in op.ins},
        out={each: dg.GraphOut() for each in op.outs},
        config=dg.ConfigMapping(share, settings["config_schema"]) if "config_schema" in settings else None,
    )(compose)
    return dg.AssetsDefinition.from_graph(
        graph,
        keys_by_input_name=plain.keys_by_input_name,
        keys_by_output_name={"result": plain.key},
        partitions_def=plain.partitions_def,
        backfill_policy=plain.backfill_policy,
        resource_defs=plain.resource_defs,
        hook_defs=settings.get("hooks"),
        check_specs=list(plain.check_specs),
    ).map_asset_specs(lambda _: plain.get_asset_spec())

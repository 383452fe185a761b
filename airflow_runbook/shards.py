"""The tasks that come before the last one in a sharded run: its plan, and one mapped task for each shard."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, cast

from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

from airflow_runbook.passes import Assignment, PassOperator
from runbook_core import Sharded

if TYPE_CHECKING:
    from airflow_runbook.operators import RunbookOperator

_RUN_ID_KEY = "run_id"

# Whether the run starts is settled at its first task, and how it ended shows at its last. All three get the rest.
_ONLY_FIRST = {
    "trigger_rule": "all_success",
    "pre_execute": None,
    "depends_on_past": False,
    "on_execute_callback": None,
}
_ONLY_LAST: dict[str, Any] = {
    "outlets": [],
    **dict.fromkeys(("post_execute", "task_display_name")),
    **dict.fromkeys(("on_success_callback", "on_failure_callback", "on_skipped_callback")),
}
_UNMAPPABLE = {"task_id", "default_args", "do_xcom_push", "multiple_outputs"}


class _ShardedStep(PassOperator):
    def __init__(self, *, last_task_id: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.last_task_id = last_task_id

    def assignment(self, context: Context) -> Assignment:
        return cast("RunbookOperator", context["dag"].get_task(self.last_task_id)).assignment(context)


class RunbookPlanOperator(_ShardedStep):
    def execute(self, context: Context) -> list[dict[str, Any]]:
        """The arguments of each shard's task. There are none if the run already has its report."""
        assignment = self.assignment(context)
        outcome = self.perform(assignment, context, assignment.runbook.plan_shards)
        context["ti"].xcom_push(_RUN_ID_KEY, outcome.run_id)
        count = outcome.shards if isinstance(outcome, Sharded) else 0
        return [{"run_id": outcome.run_id, "shard": shard} for shard in range(count)]

    def planned_run(self, context: Context) -> str:
        """For the last task, which must end as this one did if it left no run."""
        ti = context["ti"]
        states = ti.get_task_states(dag_id=ti.dag_id, task_ids=[self.task_id], run_ids=[ti.run_id])
        state = states[ti.run_id][self.task_id]
        if state == "success":
            return str(ti.xcom_pull(task_ids=self.task_id, key=_RUN_ID_KEY))
        ending = AirflowSkipException if state == "skipped" else AirflowFailException
        raise ending(f"There is no run to finish: the task {self.task_id!r} is {state}.")


class RunbookShardOperator(_ShardedStep):
    def __init__(self, *, run_id: str, shard: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.run_id, self.shard = run_id, shard

    def execute(self, context: Context) -> None:
        assignment = self.assignment(context)
        self.perform(
            assignment,
            context,
            lambda attempt, ledger: assignment.runbook.run_shard(attempt, self.run_id, self.shard, ledger),
        )


def last_task_arguments(arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {**arguments, **_ONLY_FIRST, "trigger_rule": "all_done"}


def add_tasks_before(last: "RunbookOperator", arguments: Mapping[str, Any]) -> RunbookPlanOperator:
    """Returns the first of them."""
    name = arguments["task_id"]
    shared = {key: value for key, value in arguments.items() if key not in _UNMAPPABLE}
    shared.update(_ONLY_LAST, last_task_id=last.task_id, default_args=arguments.get("default_args"))
    plan = RunbookPlanOperator(task_id=f"{name}_plan", do_xcom_push=True, multiple_outputs=False, **shared)
    mapped = RunbookShardOperator.partial(task_id=f"{name}_shard", **{**shared, **_ONLY_FIRST})
    mapped.expand_kwargs(plan.output).set_downstream(last)
    return plan

"""What steps can ask Airflow for by name: the task's arguments, and the context that doesn't depend on a date."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from airflow.sdk import DAG, Context
from jinja2 import meta

from runbook_core import DefinitionError, Item, Runbook

CONTEXT_NAMES = frozenset(
    {"conn", "dag", "dag_run", "inlet_events", "macros", "outlet_events", "params", "task", "task_instance", "ti"}
    | {"triggering_asset_events", "var"}
)
_DATE_NAMES = frozenset(
    {"data_interval_end", "data_interval_start", "ds", "ds_nodash", "logical_date", "partition_date", "partition_key"}
    | {"ts", "ts_nodash", "ts_nodash_with_tz"}
)
_USE_PERIOD = "A run also repays earlier dates, for which that would be wrong. Have the function ask for `period`."


def check_arguments(runbook: Runbook, arguments: Mapping[str, Any], dag: DAG) -> None:
    """Refuse, when the Dag is parsed, a name that nothing would supply and an argument that nothing would get."""
    job = runbook.job()
    asked = job.resource_names()
    if dated := sorted((asked & _DATE_NAMES) - {*arguments, *job.resources}):
        raise DefinitionError(f"A function of {job.name!r} asks for {dated[0]!r}. {_USE_PERIOD}")
    for name, value in arguments.items():
        if name not in asked:
            raise DefinitionError(f"The job {job.name!r} is given {name!r}, but none of its functions asks for that.")
        if dated := sorted(_DATE_NAMES.intersection(_template_names(value, dag))):
            raise DefinitionError(f"The argument {name!r} of {job.name!r} is made from {dated[0]!r}. {_USE_PERIOD}")
    for call in job.calls():
        call.arguments({*job.resources, *arguments, *(asked & CONTEXT_NAMES)})


def resources_for(runbook: Runbook, arguments: Mapping[str, Any], context: Context) -> dict[str, Any]:
    job = runbook.job()
    wanted = (job.resource_names() & CONTEXT_NAMES) - job.resources.keys()
    return {**{name: context.get(name) for name in wanted}, **arguments}


def names_for_checking(runbook: Runbook) -> set[str]:
    """What a run that writes nothing may need: all but that which only gates, outputs and follow-ups ask for."""
    job = runbook.job()
    writing = {*job.gates, *(step.call for step in job.steps.values())}
    calls = {*job.calls(), *job.resources.values()} - writing
    return {parameter.name for call in calls for parameter in call.parameters}


def as_items(listed: Any) -> Any:
    """An `Item` can't pass through an XCom, so a dict with an id stands for one. The core judges all else."""
    if not isinstance(listed, Collection) or isinstance(listed, str | Mapping):
        return listed
    return [Item(each["id"], data=each) if isinstance(each, Mapping) and "id" in each else each for each in listed]


def _template_names(value: Any, dag: DAG) -> Iterator[str]:
    if isinstance(value, str):
        if "{{" in value or "{%" in value:
            yield from meta.find_undeclared_variables(dag.get_template_env().parse(value))
    elif isinstance(value, dict | list | tuple | set):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _template_names(part, dag)

"""`@task.runbook`: a job built around one function."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NoReturn

from airflow.sdk import BaseOperator, XComArg

from airflow_runbook.internals import DagContext, TaskDecorator, TaskGroupContext, get_unique_task_id
from airflow_runbook.operators import RunbookOperator, refuse_mapping
from airflow_runbook.schedules import schedule_keywords
from runbook_core import DefinitionError, Runbook
from runbook_core.engines import runbook_around, split_keywords

Function = Callable[..., Any]

_OWN_KEYWORDS = ("ledger", "ledger_conn_id", "run_note")
_TASK_KEYWORDS = {*inspect.signature(BaseOperator.__init__).parameters, *_OWN_KEYWORDS} - {"self", "kwargs"}


def runbook_task(python_callable: Function | None = None, /, **keywords: Any) -> Any:
    """Run the function once for each item.

    `items` are due every period, and those of `queue` once ever. Either is a function, a list or an upstream task's
    result. `name` is the job's, `dag_id.task_id` by default. Other keywords are constants, output options and task
    arguments.
    """
    if python_callable is None:
        return partial(runbook_task, **keywords)
    if not isinstance(keywords.get("queue", ""), str):  # A string is one of Airflow's queues.
        if "items" in keywords:
            raise DefinitionError("A job has either items or a queue, not both.")
        keywords.update(items=keywords.pop("queue"), is_queue=True)
    return RunbookTask(
        function=python_callable,
        operator_class=_DecoratedRunbookOperator,
        multiple_outputs=False,
        decorator_name="task.runbook",
        kwargs={**keywords, "declared": _Declaration(python_callable, keywords).runbook()},
    )


class RunbookTask(TaskDecorator[..., Any, RunbookOperator]):
    @property
    def runbook(self) -> Runbook:
        """Takes gates, dependencies and further steps, which hold for every task that is made from the function."""
        declared: Runbook = self.kwargs["declared"]
        return declared

    def __call__(self, *args: Any, **kwargs: Any) -> XComArg:
        output: XComArg = super().__call__(*args, **kwargs).operator.output  # type: ignore[attr-defined]
        return output

    def partial(self, **_: Any) -> NoReturn:
        refuse_mapping()

    def expand(self, **_: Any) -> NoReturn:
        refuse_mapping()

    def expand_kwargs(self, *_: Any, **__: Any) -> NoReturn:
        refuse_mapping()


class _DecoratedRunbookOperator(RunbookOperator):
    custom_operator_name = "@task.runbook"
    shallow_copy_attrs: Sequence[str] = (*RunbookOperator.shallow_copy_attrs, "declared")

    def __init__(
        self,
        *,
        python_callable: Function,
        declared: Runbook,
        op_args: Sequence[Any],
        op_kwargs: Mapping[str, Any],
        **kwargs: Any,
    ) -> None:
        arguments = _by_name(declared, op_args, op_kwargs)
        if "items" in arguments:
            if "items" in kwargs:
                raise DefinitionError(f"The task {kwargs['task_id']!r} is given items twice.")
            kwargs["items"] = arguments.pop("items")
        kwargs["task_id"] = get_unique_task_id(kwargs["task_id"], kwargs.get("dag"), kwargs.get("task_group"))
        declaration = _Declaration(python_callable, kwargs)
        super().__init__(
            runbook=declaration.runbook(extends=declared),
            op_kwargs=arguments,
            items=declaration.upstream_items,
            **declaration.task_arguments,
        )
        self.declared = declared


class _Declaration:
    """The decorator's keywords, sorted into the job's and the task's."""

    def __init__(self, function: Function, keywords: Mapping[str, Any]) -> None:
        rest = dict(keywords)
        self._function, self._name = function, rest.pop("name", None)
        self._is_queue = rest.pop("is_queue", False)
        self._listing, self.upstream_items = _source(rest.pop("items", None))
        self._settings, _ = split_keywords(rest, _TASK_KEYWORDS)
        # Where both know a name, it means what it does in any other task.
        self.task_arguments = {name: value for name, value in rest.items() if name in _TASK_KEYWORDS}
        for name in self.task_arguments:
            self._settings.pop(name, None)

    def runbook(self, extends: Runbook | None = None) -> Runbook:
        given = self.task_arguments
        name, settings = given.get("task_id") or self._function.__name__, self._settings
        owner = given.get("owner") or (given.get("default_args") or {}).get("owner")
        if dag := given.get("dag") or DagContext.get_current():
            group = given.get("task_group") or TaskGroupContext.get_current(dag)
            name = f"{dag.dag_id}.{group.child_id(name) if group else name}"
            owner = owner or dag.default_args.get("owner")
            settings = {**schedule_keywords(dag), **settings}
        if owner:
            settings = {**settings, "owner": owner}
        return runbook_around(
            self._function, self._name or name, self._listing, queue=self._is_queue, extends=extends, **settings
        )


def _source(items: Any) -> tuple[Function | None, Any]:
    """The job's own listing, which serves any period, or else what one Dag run hands in."""
    if getattr(items, "_airflow_is_task_decorator", False):
        raise DefinitionError(f"items={items.__name__} is a task. Pass its result instead: items={items.__name__}().")
    if items is None or isinstance(items, str) or any(XComArg.iter_xcom_references(items)):
        return None, items
    if callable(items):
        return items, None
    if not isinstance(items, Iterable) or isinstance(items, Mapping):
        raise DefinitionError(f"Items are a function, a list or a task's result, not {type(items).__name__}.")
    fixed = list(items)
    return lambda: fixed, None


def _by_name(runbook: Runbook, values: Sequence[Any], named: Mapping[str, Any]) -> dict[str, Any]:
    """Positional arguments fill the parameters that the run doesn't."""
    job = runbook.job()
    output = next(iter(job.steps.values())).call
    free = [p.name for p in output.parameters if p.name not in {*output.offered, *job.resources, *named}]
    if len(values) > len(free):
        raise DefinitionError(
            f"The {output} is given more arguments than it has parameters for. Pass a list of items as items=."
        )
    return {**dict(zip(free, values, strict=False)), **named}

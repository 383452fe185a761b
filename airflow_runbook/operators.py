"""The task that runs a job, and what each outcome of a run becomes in Airflow."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NoReturn

from airflow.sdk import Context, XComArg
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

import runbook_core
from airflow_runbook import internals, shards
from airflow_runbook.arguments import check_arguments
from airflow_runbook.dag_runs import engine_key
from airflow_runbook.ledgers import LedgerChoice, Location
from airflow_runbook.notes import may_write_note, write_note
from airflow_runbook.passes import Assignment, PassOperator, log_report
from airflow_runbook.retries import try_number, with_retry_defaults
from airflow_runbook.schedules import check_schedule
from airflow_runbook.summary import RunbookSummary
from runbook_core import DefinitionError, LedgerError, Report, Runbook

XCOM_KEY = "return_value"


def refuse_mapping() -> NoReturn:
    raise DefinitionError(
        "A runbook task can't be mapped with .partial() or .expand(), or be in a mapped group: it works through all "
        "items itself. Pass the list as items=, and use workers= or shards= to work on several at once."
    )


class RunbookOperator(PassOperator):
    """Runs a job. Its XCom is a `RunbookSummary`.

    :param runbook: The job. Its schedule must be the Dag's.
    :param op_kwargs: Values that its functions get by name, in place of its own resources. Templated.
    :param items: The list for a job that takes its items from upstream. Templated.
    :param ledger: A URL or a path. Else `ledger_conn_id`, else the Connection `runbook_default`, else RUNBOOK_LEDGER.
    :param run_note: Whether to replace the Dag run's note. By default, unless a person triggered or cleared that run.

    With `shards=N` it adds the tasks `ID_plan` and `ID_shard` ahead of itself, and writes the report when they end.
    """

    template_fields: Sequence[str] = ("op_kwargs", "items")
    template_fields_renderers = {"op_kwargs": "py", "items": "py"}  # noqa: RUF012
    shallow_copy_attrs: Sequence[str] = ("runbook", "op_kwargs")

    report: Report | None = None
    """Of this try, for its callbacks."""
    _plan: shards.RunbookPlanOperator | None = None

    def __init__(
        self,
        *,
        runbook: Runbook,
        op_kwargs: Mapping[str, Any] | None = None,
        items: Any = None,
        ledger: Location = None,
        ledger_conn_id: str | None = None,
        run_note: bool | None = None,
        **kwargs: Any,
    ) -> None:
        if not isinstance(runbook, Runbook):
            raise DefinitionError(f"`runbook` must be a Runbook, not {type(runbook).__name__}.")
        if kwargs.get("dag") is None:
            raise DefinitionError(f"The task for {runbook.name!r} must be made inside a Dag, or be given dag=.")
        arguments = with_retry_defaults(runbook.constants, kwargs)
        is_sharded = runbook.constants.shards > 1
        super().__init__(**(shards.last_task_arguments(arguments) if is_sharded else arguments))
        self.runbook, self.op_kwargs, self.items = runbook, dict(op_kwargs or {}), items
        self.ledger_choice, self.run_note = LedgerChoice(ledger, ledger_conn_id), run_note
        self._check()
        internals.allow_in_xcom(RunbookSummary)
        if is_sharded:
            self._plan = shards.add_tasks_before(self, arguments)

    @classmethod
    def partial(cls, **_: Any) -> NoReturn:
        refuse_mapping()

    @property
    def roots(self) -> list[Any]:
        """What comes before this task comes before its plan."""
        return [self._plan or self]

    @property
    def output(self) -> XComArg:
        return _Output(operator=self)

    def set_upstream(self, task_or_task_list: Any, edge_modifier: Any = None) -> None:
        PassOperator.set_upstream(self._plan or self, task_or_task_list, edge_modifier)

    def render_template_fields(self, context: Context, jinja_env: Any = None) -> None:
        """The last task of a sharded run starts even if those that its templates name never ran."""
        if not self._plan:
            super().render_template_fields(context, jinja_env)

    def assignment(self, context: Context) -> Assignment:
        arguments, items = self.op_kwargs, self.items
        if self._plan:
            arguments, items = self.render_template((arguments, items), context)
        return Assignment(self.runbook, self.task_id, self.ledger_choice, arguments, items)

    def execute(self, context: Context) -> RunbookSummary:
        if self._plan:
            run_id = self._plan.planned_run(context)
            report = self.perform(
                self.assignment(context),
                context,
                lambda attempt, ledger: self.runbook.finish_shards(attempt, run_id, ledger),
            )
        else:
            report = self.perform(self.assignment(context), context, self.runbook.run_pass)
        return self._conclude(report, context)

    def key_in(self, context: Context) -> str:
        return engine_key(self.dag_id, self.task_id, context["run_id"])

    def stored_reports(self, context: Context) -> list[Report]:
        """Those of this task in this Dag run, newest first."""
        with self.ledger_choice.find() as ledger:
            return runbook_core.reports_of_engine_run(self.runbook.name, self.key_in(context), ledger)

    def _check(self) -> None:
        if self.get_closest_mapped_task_group():
            refuse_mapping()
        name, lists_its_own = self.runbook.name, self.runbook.job().listing is not None
        if lists_its_own and self.items is not None:
            raise DefinitionError(f"The job {name!r} lists its own items, so its task takes no items=.")
        if not lists_its_own and self.items is None:
            raise DefinitionError(f"The job {name!r} needs items=: a function, a list or an upstream task's result.")
        check_schedule(self.runbook, self.dag)
        check_arguments(self.runbook, self.op_kwargs, self.dag)

    def _conclude(self, report: Report, context: Context) -> RunbookSummary:
        self.report = report
        log_report(report)
        if may_write_note(context, self.run_note):
            write_note(context, self._reports_of_dag_run(context))
        origin = {"dag_id": self.dag_id, "task_id": self.task_id, "ledger_conn_id": self.ledger_choice.conn_id}
        summary = RunbookSummary.of(report).model_copy(update=origin)
        if report.is_good:
            if not (report.delivered or self._has_unannounced_delivery(context)):
                self.outlets = []
            return summary
        if self.do_xcom_push:
            context["ti"].xcom_push(XCOM_KEY, summary)
        ending = AirflowSkipException if report.ok else AirflowFailException
        raise ending("\n".join(filter(None, (report.headline(), report.cause))))

    def _has_unannounced_delivery(self, context: Context) -> bool:
        """An earlier try may have delivered everything, and then failed or died before Airflow fired the outlets."""
        if not self.outlets or context["ti"].try_number == 1:
            return False
        is_retry = try_number(self, context) > 1
        return any(report.delivered and (is_retry or not report.ok) for report in self.stored_reports(context))

    def _reports_of_dag_run(self, context: Context) -> Iterator[Report]:
        for task in self.dag.tasks:
            if task.task_id == self.task_id and self.report:
                yield self.report
            elif isinstance(task, RunbookOperator):
                with suppress(LedgerError):  # It may have a ledger of its own, and not have run yet.
                    yield from task.stored_reports(context)[:1]


class _Output(internals.PlainXComArg):
    @property
    def roots(self) -> list[Any]:
        return list(self.operator.roots)

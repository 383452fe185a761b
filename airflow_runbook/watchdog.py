"""A ready-made Dag that watches every job in a ledger."""

from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta
from typing import Any

from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.sdk import DAG, get_current_context, task
from airflow.sdk.exceptions import AirflowFailException

import runbook_core
from airflow_runbook.dag_runs import KEY_PREFIX, dag_id_in
from airflow_runbook.ledgers import LedgerChoice, Location
from airflow_runbook.passes import log
from runbook_core import Runbook

Route = str | Callable[[str], Any]


def watchdog_dag(
    dag_id: str = "runbook_watchdog",
    *,
    alerts: Route | Sequence[Route] = (),
    runbooks: Iterable[Runbook] = (),
    ledger: Location = None,
    ledger_conn_id: str | None = None,
    **dag_arguments: Any,
) -> DAG:
    """Raises the alerts of every job in the ledger, and triggers the Dag of one that crashed.

    `alerts` are Apprise URLs or functions. With none, an alert fails the task `alert`, and Airflow's callbacks carry
    it. `runbooks` are watched even before their first run, and their own `alerts` are told too.
    Other keywords are the Dag's.
    """
    choice, expected = LedgerChoice(ledger, ledger_conn_id), list(runbooks)
    defaults = {
        "schedule": "*/5 * * * *",
        "catchup": False,
        "max_active_runs": 1,
        "dagrun_timeout": timedelta(hours=1),
        "is_paused_upon_creation": False,
        "description": "Raises the alerts of runbook jobs, and recovers those that crashed.",
        "tags": ["runbook"],
    }

    @task(retries=1, retry_delay=timedelta(minutes=1))
    def alert() -> None:
        with choice.find() as found:
            for runbook in expected:
                runbook.register(found)
            jobs = [status.job for status in runbook_core.job_statuses(found)]
            ticks = [runbook_core.watch_job(job, found, alerts=alerts) for job in jobs]
            for runbook in expected:
                if own := runbook.constants.alerts:
                    log.info("%s", runbook_core.watch_job(runbook.name, found, alerts=own))
        for tick in ticks:
            log.info("%s", tick)
        unheard = [] if alerts else [text for tick in ticks for text in tick.alerts]
        if news := [*unheard, *(str(tick) for tick in ticks if tick.state == "blocked")]:
            raise AirflowFailException("\n\n".join(news))

    @task(retries=1, retry_delay=timedelta(minutes=1))
    def find_crashes() -> list[dict[str, str]]:
        with choice.find() as found:
            keys, statuses = runbook_core.latest_engine_keys(KEY_PREFIX, found), runbook_core.job_statuses(found)
        wanted = {dag_id_in(keys[each.job]): each.recovery for each in statuses if each.recovery and each.job in keys}
        # A Dag that is still going has a retry or a sensor to come, which does the same.
        active_runs = get_current_context()["ti"].get_dr_count
        return [
            {"trigger_dag_id": crashed, "trigger_run_id": f"runbook__{recovery}"}
            for crashed, recovery in wanted.items()
            if not active_runs(dag_id=crashed, states=["queued", "running"])
        ]

    with DAG(dag_id, **{**defaults, **dag_arguments}) as dag:
        alert()
        # The run id follows from the crash, so Airflow itself refuses a second one.
        TriggerDagRunOperator.partial(task_id="recover", skip_when_already_exists=True).expand_kwargs(find_crashes())
    return dag

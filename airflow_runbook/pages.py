"""The runbook pages of one Dag, behind Airflow's login. A plugin's routes are open to all unless it checks."""

from collections.abc import Callable
from functools import cache

from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity
from airflow.api_fastapi.core_api.security import bearer_scheme, get_user, requires_access_dag
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.routing import Mount

from airflow_runbook.dag_runs import dag_prefix
from airflow_runbook.ledgers import find_outside_task
from runbook_core import latest_engine_keys
from runbook_core.web import create_app


def create_pages() -> Starlette:
    ledger = cache(find_outside_task)

    async def jobs_of_dag(request: Request) -> Callable[[str], bool]:
        dag_id = request.path_params["dag_id"]
        user = await get_user(request, None, await bearer_scheme(request))
        # Reports quote the errors of tasks, so they are for those who may read the tasks' logs.
        for entity in (None, DagAccessEntity.TASK_LOGS):
            await run_in_threadpool(requires_access_dag("GET", entity, dag_id), request, user)
        jobs = cache(lambda: latest_engine_keys(dag_prefix(dag_id), ledger()))
        return lambda job: job in jobs()

    return Starlette(routes=[Mount("/dags/{dag_id}", create_app(ledger, hosts=None, visible=jobs_of_dag))])

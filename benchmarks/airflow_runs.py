"""What the Airflow benchmarks share: a real Airflow on PostgreSQL, and the timing of a Dag run."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from tests.airflow.deployment import DagRun, Deployment
from tests.support.postgres import Cluster

PATIENCE_SECONDS = 3600


@contextmanager
def real_airflow() -> Iterator[Deployment]:
    dags = Path(__file__).with_name("airflow_dags")
    with (
        tempfile.TemporaryDirectory() as home,
        Cluster() as postgres,
        Deployment(Path(home), postgres, dags, scheduler__task_instance_heartbeat_timeout=300) as airflow,
    ):
        yield airflow


def finished(airflow: Deployment, dag_id: str, items: int, **body: Any) -> DagRun:
    run = airflow.trigger(dag_id, conf={"items": items}, **body)
    if run.ended(PATIENCE_SECONDS) != "success":
        raise RuntimeError(f"A run of {dag_id} failed:\n{run.logs()}")
    return run


def seconds(record: dict[str, Any]) -> float:
    """Of a Dag run or a task, by Airflow's own account."""
    return (datetime.fromisoformat(record["end_date"]) - datetime.fromisoformat(record["start_date"])).total_seconds()

"""Runs in a process of its own, since importing Airflow takes over logging and `dag.test()` takes over signals."""

import os
import runpy
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path


@dataclass
class Ran:
    state: str
    tasks: dict[str, str]
    """The state of each task. A mapped one is `ID[INDEX]`."""
    tries: dict[str, int]
    xcoms: dict[str, object]
    note: str | None
    asset_events: int
    log: str = ""


def start(environment):
    home = Path(environment["AIRFLOW_HOME"])
    os.environ.clear()
    os.environ.update(environment)
    output = os.open(home / "output.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    os.dup2(output, 1)
    os.dup2(output, 2)

    from airflow.sdk.execution_time import supervisor
    from airflow.utils.db import upgradedb

    upgradedb()
    # Later versions keep it by themselves. Airflow 3.2 spends seconds on building a new one for each task.
    supervisor.in_process_api_server = cache(supervisor.in_process_api_server)


def with_environment(changes, function, *arguments, **keywords):
    before = dict(os.environ)
    os.environ.update(changes)
    try:
        return function(*arguments, **keywords)
    finally:
        os.environ.clear()
        os.environ.update(before)


def store_connection(conn_id, uri):
    """In Airflow's database. None removes it."""
    from airflow.models.connection import Connection
    from airflow.utils.session import create_session
    from sqlalchemy import delete

    with create_session() as session:
        session.execute(delete(Connection).filter_by(conn_id=conn_id))
        if uri:
            session.add(Connection(conn_id=conn_id, uri=uri))


def parse(file, expression="None"):
    """The value of an expression among the file's names."""
    return eval(expression, runpy.run_path(file))


def run(file, dag_id, **arguments):
    from airflow.dag_processing.dagbag import BundleDagBag
    from airflow.models.asset import AssetEvent
    from airflow.models.dagrun import DagRun
    from airflow.models.xcom import XComModel
    from airflow.utils.session import create_session
    from sqlalchemy import select

    folder = Path(file).parent
    bag = BundleDagBag(folder, bundle_path=folder, bundle_name="dags-folder")
    assert not bag.import_errors, bag.import_errors
    began = datetime.now(UTC)
    run_id = bag.dags[dag_id].test(**arguments).run_id
    with create_session() as session:
        session.expire_all()
        dag_run = session.scalars(select(DagRun).filter_by(dag_id=dag_id, run_id=run_id)).one()
        instances = {
            ti.task_id + (f"[{ti.map_index}]" if ti.map_index >= 0 else ""): ti
            for ti in dag_run.get_task_instances(session=session)
        }
        xcoms = session.scalars(select(XComModel).filter_by(dag_id=dag_id, run_id=run_id, key="return_value"))
        events = session.scalars(select(AssetEvent).where(AssetEvent.timestamp > began))
        return Ran(
            state=str(dag_run.state),
            tasks={name: str(ti.state) for name, ti in instances.items()},
            tries={name: ti.try_number for name, ti in instances.items()},
            xcoms={xcom.task_id: xcom.value for xcom in xcoms},
            note=dag_run.note,
            asset_events=len(events.all()),
        )

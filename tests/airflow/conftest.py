from pathlib import Path

import pytest

from tests.airflow.bench import Airflow, Bench
from tests.airflow.deployment import Deployment


@pytest.fixture(scope="session")
def airflow_without_scheduler(tmp_path_factory):
    airflow = Airflow(tmp_path_factory.mktemp("airflow"))
    with airflow.process:
        yield airflow


@pytest.fixture
def bench(airflow_without_scheduler, sqlite_url):
    return Bench(airflow_without_scheduler, sqlite_url)


@pytest.fixture(scope="session")
def airflow(tmp_path_factory, postgres):
    """The real thing, for tests marked `scheduler`."""
    with Deployment(tmp_path_factory.mktemp("deployment"), postgres, Path(__file__).with_name("dags")) as deployment:
        yield deployment

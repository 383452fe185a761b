import os

import pytest

from tests.support.postgres import Cluster
from tests.support.world import World

os.environ.update(DAGSTER_DISABLE_TELEMETRY="1", SCARF_ANALYTICS="false", DO_NOT_TRACK="1")


@pytest.fixture(autouse=True)
def no_default_ledger(tmp_path, monkeypatch):
    """No test may reach the ledger of whoever runs it."""
    monkeypatch.delenv("RUNBOOK_LEDGER", raising=False)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "user-data"))


@pytest.fixture(scope="session")
def postgres():
    with Cluster() as cluster:
        yield cluster


@pytest.fixture
def postgres_url(postgres):
    return postgres.new_database()


@pytest.fixture
def sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path / 'ledger.db'}"


@pytest.fixture(params=["sqlite", "postgres"])
def ledger_url(request):
    """Runs the test on both databases."""
    return request.getfixturevalue(f"{request.param}_url")


@pytest.fixture
def world(sqlite_url):
    with World(sqlite_url) as world:
        yield world


@pytest.fixture
def any_world(ledger_url):
    with World(ledger_url) as world:
        yield world

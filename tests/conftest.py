import pytest

from tests.support.postgres import Cluster


@pytest.fixture(scope="session")
def postgres():
    with Cluster() as cluster:
        yield cluster


@pytest.fixture
def postgres_url(postgres):
    return postgres.new_database()

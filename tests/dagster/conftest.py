import dagster as dg
import pytest

from tests.dagster.harness import Harness


@pytest.fixture
def engine(world, tmp_path):
    with dg.DagsterInstance.ephemeral(tempdir=str(tmp_path)) as instance:
        yield Harness(world, instance)

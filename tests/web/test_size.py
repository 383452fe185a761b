import pytest
import sqlalchemy as sa

from benchmarks.page import addresses
from tests.support.history import write_history
from tests.web.reading import client_of


def work_of_pages(history):
    """Tens of SQLite's instructions for each page: a measure of reading that needs no clock."""
    steps, work, client = [], {}, client_of(history.ledger)
    history.ledger.close()
    sa.event.listen(
        history.ledger._engine, "connect", lambda db, _: db.set_progress_handler(lambda: steps.append(1), 10)
    )
    for page, address in addresses(history).items():
        steps.clear()
        client.get(address).raise_for_status()
        work[page] = len(steps)
    return work


@pytest.mark.parametrize(("half_owed", "queue"), [(False, False), (True, False), (False, True), (True, True)])
def test_a_page_reads_no_more_of_a_large_night_than_of_a_small_one(tmp_path, half_owed, queue):
    large, small = (
        work_of_pages(write_history(f"sqlite:///{tmp_path}/{size}.db", 6, size, half_owed=half_owed, queue=queue))
        for size in (5000, 400)
    )
    assert min(small.values()) > 0
    assert {page: work / small[page] for page, work in large.items() if work > 1.5 * small[page]} == {}

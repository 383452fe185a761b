"""Streaming gives each row once, in order, wherever a page ends."""

import pytest

from runbook_core.decide.progress import PLANNED
from runbook_core.ledger import items
from runbook_core.ledger.tables import IS_OPEN


@pytest.mark.parametrize("batch", [1, 3, 4, 5, 12])
def test_pages_end_inside_and_between_dates(any_world, monkeypatch, batch):
    monkeypatch.setattr(items, "BATCH", batch)
    rows = [(f"2026-03-0{day}", token) for day in (1, 2, 3) for token in "Bab~"]
    with any_world.ledger.open(create=True).write() as tx:
        items.save(tx, items.Stamp(1, "run", 0, 0), (items.Change(*row, PLANNED, "") for row in reversed(rows)))
        assert [row[:2] for row in items.stream(tx, 1, IS_OPEN)] == rows
        assert [row[:2] for row in items.stream(tx, 1, items.on_date("2026-03-02"))] == rows[4:8]

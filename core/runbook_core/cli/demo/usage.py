"""The demo's job: export each account's usage of yesterday to a file, then write a row back."""

import sqlite3
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from runbook_core import Files, Item, Period, Runbook

FOLDER = Path(__file__).parent
Warehouse = Callable[..., list[Any]]

usage = Runbook(
    "usage-export",
    schedule="0 2 * * *",
    owner="data-platform",
    expect=380,
    changelog={1: "2027-01-02: One file for each account and day."},
)


def query(sql: str, *parameters: object) -> list[Any]:
    with closing(sqlite3.connect(f"{(FOLDER / 'warehouse.db').as_uri()}?mode=rw", uri=True)) as connection, connection:
        connection.executescript("pragma synchronous = off; pragma journal_mode = memory")
        return connection.execute(sql, parameters).fetchall()


@usage.resource
def warehouse() -> Warehouse:
    return query


@usage.dependency
def warehouse_is_up(warehouse: Warehouse) -> None:
    """The database of accounts and usage answers."""
    warehouse("select 1 from accounts limit 1")


@usage.items
def accounts(warehouse: Warehouse) -> list[Item]:
    return [Item(account, data=accepted) for account, accepted in warehouse("select id, key_accepted from accounts")]


@usage.output(target=Files(FOLDER / "exports", path="{item}/{period}.csv"))
def export(item: Item, period: Period, warehouse: Warehouse) -> str:
    """One CSV of the account's usage."""
    if not item.data:
        raise PermissionError(f"403 Forbidden: the destination of account {item.id} rejected its credential")
    ((requests,),) = warehouse("select requests from usage where account = ? and day = ?", item.id, period.label)
    return f"account,day,requests\n{item.id},{period.label},{requests}\n"


@usage.follow_up(idempotent=True)
def write_back(item: Item, period: Period, results: Mapping[str, str], warehouse: Warehouse) -> None:
    """Notes in the warehouse where the file is."""
    warehouse("insert or replace into exported values (?, ?, ?)", item.id, period.label, results["export"])

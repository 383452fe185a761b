"""A whole run that delivers to `Files` or `Table`, as a multiple of the bare library's writes."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from statistics import median
from typing import Any

import sqlalchemy as sa
from obstore.store import LocalStore, from_url

from benchmarks.common import account, databases, show, timed_run, warm_up
from benchmarks.minio import BUCKET, minio
from runbook_core import Files, Runbook, Table, Target
from runbook_core.ledger.urls import database_url
from runbook_core.targets.files import DEFAULT_PATH
from tests.support.s3 import S3Server

NIGHTS = 5
ITEMS = 10_000
CONTENT = b"x" * 1000


def compare(target: Target, content: Any, bare: Callable[[str, int], object], count: int) -> str:
    """Each night the two sides take turns. Medians keep other load out of the figure."""
    book = Runbook("job", schedule="0 2 * * *")
    book.items(lambda: map(account, range(count)))
    book.output(lambda: content, name="out", target=target)
    nights = []
    with tempfile.TemporaryDirectory() as folder:
        warm_up(ledger := f"{folder}/ledger.db")
        for night in range(NIGHTS):
            started = time.perf_counter()
            for number in range(count):
                bare(account(number), night)
            bare_seconds = time.perf_counter() - started
            os.sync()  # obstore leaves its files unsynced, and our first sync would pay for them.
            nights.append((bare_seconds, timed_run(book, ledger, night)[0]))
    theirs, ours = (median(side) / count * 1e6 for side in zip(*nights, strict=True))
    return f"{ours:.0f} µs an item against {theirs:.0f} ({median(ours / theirs for theirs, ours in nights):.2f}x)"


def compare_files(root: str, path: str, count: int, **options: Any) -> str:
    store = from_url(f"{root}/bare", **options) if options else LocalStore(f"{root}/bare", mkdir=True)

    def put(item: str, night: int) -> None:
        store.put(path.format(job="job", output="out", version=1, period=night, item=item), CONTENT, mode="create")

    return compare(Files(f"{root}/ours", path, **options), CONTENT, put, count)


def compare_table(url: str, rows_per_item: int) -> str:
    engine = sa.create_engine(database_url(url))
    bare, ours = (
        sa.Table(side, sa.MetaData(), sa.Column("account", sa.Text), sa.Column("n", sa.Integer))
        for side in ("bare", "ours")
    )
    bare.create(engine)
    ours.create(engine)
    rows = [{"account": "a", "n": n} for n in range(rows_per_item)]
    statement = bare.insert()

    def insert(*_: object) -> None:
        with engine.begin() as connection:
            connection.execute(statement, rows)

    try:
        return compare(Table(url, ours.name), rows, insert, ITEMS)
    finally:
        engine.dispose()


def files_figures() -> Iterator[tuple[str, str]]:
    for path in (DEFAULT_PATH, "{item}/{period}.csv"):
        with tempfile.TemporaryDirectory() as folder:
            yield f"local, {path}", compare_files(folder, path, ITEMS)
        with minio() as options:
            yield f"MinIO, {path}", compare_files(f"s3://{BUCKET}", path, 2000, **options)
        with S3Server(latency=0.01) as server:
            yield f"moto with 10 ms added, {path}", compare_files(server.new_bucket(), path, 200, **server.options)


def table_figures() -> Iterator[tuple[str, str]]:
    with databases() as kinds:
        for kind, new_url in kinds.items():
            for rows_per_item in (1, 20):
                yield f"{kind}, {rows_per_item} an item", compare_table(new_url(), rows_per_item)


def measure() -> dict[str, Any]:
    return {"Table": dict(table_figures()), "Files": dict(files_figures())}


if __name__ == "__main__":
    show(measure())

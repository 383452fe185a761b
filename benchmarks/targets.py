"""What `Files` and `Table` cost over the bare library's write. Run as `python -m benchmarks.targets`."""

import statistics
import tempfile
import time
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa
from obstore.store import LocalStore, ObjectStore, from_url

from runbook_core.contract.target import Piece, Target
from runbook_core.ledger.urls import database_url
from runbook_core.targets.files import DEFAULT_PATH, Files
from runbook_core.targets.table import Table
from tests.support.postgres import Cluster
from tests.support.s3 import S3Server

ROUNDS = 9
CONTENT = b"x" * 1000


def compare(name: str, target: Target, content: Any, bare: Callable[[Piece], object], items: int) -> None:
    """Each round is a new date, on which the two sides take turns. Medians keep other load out of the figure."""
    rounds = []
    for day in range(1, ROUNDS + 1):
        period = f"2027-01-{day:02}"
        pieces = [Piece("job", f"id{n}", period, "out", 1, f"id{n}|{period}|out|v1") for n in range(items)]
        start = time.perf_counter()
        for piece in pieces:
            bare(piece)
        middle = time.perf_counter()
        assert not target.existing(pieces)
        for piece in pieces:
            target.write(piece, content)
        rounds.append((middle - start, time.perf_counter() - middle))
    theirs, ours = (statistics.median(side) / items * 1e6 for side in zip(*rounds, strict=True))
    ratio = statistics.median(ours / theirs for theirs, ours in rounds)
    print(f"{name:64} bare {theirs:6.0f} µs   ours {ours:6.0f} µs   {ratio:.2f}x")


def compare_files(place: str, files: Files, store: ObjectStore, path: str, items: int) -> None:
    def put(piece: Piece) -> None:
        store.put(path.format_map(piece._asdict()), CONTENT, mode="create")

    compare(f"Files, {place}, {path}", files, CONTENT, put, items)


def compare_table(url: str, rows_per_item: int) -> None:
    engine = sa.create_engine(database_url(url))
    bare, ours = (
        sa.Table(f"{side}_{rows_per_item}", sa.MetaData(), sa.Column("account", sa.Text), sa.Column("n", sa.Integer))
        for side in ("bare", "ours")
    )
    bare.create(engine)
    ours.create(engine)
    rows = [{"account": "a", "n": n} for n in range(rows_per_item)]
    statement = bare.insert()

    def insert(_: Piece) -> None:
        with engine.begin() as connection:
            connection.execute(statement, rows)

    compare(f"Table, {engine.name}, {rows_per_item} row(s) an item", Table(url, ours.name), rows, insert, 200)
    engine.dispose()


def main() -> None:
    for path in (DEFAULT_PATH, "{item}/{period}.csv"):
        with tempfile.TemporaryDirectory() as folder:
            compare_files("local", Files(f"{folder}/ours", path), LocalStore(f"{folder}/bare", mkdir=True), path, 1000)
        for latency_ms in (0, 10):
            with S3Server(latency_ms / 1000) as server:
                files = Files(server.new_bucket(), path, **server.options)
                store = from_url(server.new_bucket(), **server.options)
                compare_files(f"S3 +{latency_ms} ms", files, store, path, 100)
    with tempfile.TemporaryDirectory() as folder, Cluster() as cluster:
        for url in (f"sqlite:///{folder}/data.db", cluster.new_database()):
            for rows_per_item in (1, 20):
                compare_table(url, rows_per_item)


if __name__ == "__main__":
    main()

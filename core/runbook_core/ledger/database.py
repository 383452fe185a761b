"""Finding, opening and talking to the ledger's database."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import sqlalchemy as sa
from platformdirs import user_data_path
from sqlalchemy.exc import DBAPIError, InterfaceError, NoSuchModuleError, OperationalError

from runbook_core.contract.clock import Clock
from runbook_core.contract.errors import DefinitionError, LedgerError, LedgerUnavailable, NoLedger
from runbook_core.decide.masking import Masker, secret_values
from runbook_core.ledger.urls import database_url

LOCK_WAIT_SECONDS = 30
# Without these, a connection to a server that has vanished hangs for hours.
_PATIENCE = {"connect_timeout": 10, "keepalives_idle": 30, "keepalives_interval": 10, "tcp_user_timeout": 60_000}
# Each delivery leaves a dead entry in the index of open rows until the next vacuum. Only a plain index scan marks it
# so; any other scan would visit it again every night. A scan that is off looks dear enough to set off the compiler.
_BEGIN = (
    "BEGIN ISOLATION LEVEL {}; SET LOCAL enable_bitmapscan = off; SET LOCAL enable_seqscan = off; SET LOCAL jit = off"
)


@dataclass(frozen=True, slots=True)
class Transaction:
    connection: sa.Connection
    ledger: "Ledger"

    def execute(self, statement: sa.Executable, parameters: Any = None) -> sa.CursorResult[Any]:
        return self.connection.execute(statement, parameters)

    def now(self) -> float:
        """The database's time."""
        if (known := self.ledger.local_time()) is not None:
            return known
        return float(self.connection.exec_driver_sql(f"SELECT {SERVER_TIME}").scalar_one())

    def insert(self, table: sa.Table) -> Any:
        """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
        if self.ledger.is_sqlite:
            from sqlalchemy.dialects import sqlite

            return sqlite.insert(table)
        from sqlalchemy.dialects import postgresql

        return postgresql.insert(table)


SERVER_TIME = "CAST(extract(epoch FROM clock_timestamp()) AS double precision)"


class Ledger:
    """A ledger's database: `location`, else `RUNBOOK_LEDGER`, else a SQLite file in the user's data folder.

    Building one does no I/O. `clock` replaces the database's clock, for tests.
    """

    def __init__(self, location: "str | os.PathLike[str] | sa.URL | None" = None, clock: Clock | None = None) -> None:
        location = location or os.environ.get("RUNBOOK_LEDGER", "").strip()
        self._is_default = not location
        self.url = _url_of(location or user_data_path("runbook-pack", appauthor=False) / "ledger.db")
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.mask = Masker(secret_values({"password": self.url.password or "", **self.url.query}))
        self._clock = clock or (Clock() if self.is_sqlite else None)
        self._engine = self._create_engine()
        self._opened = False

    def __str__(self) -> str:
        return self.mask(self.url.render_as_string(hide_password=True))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def open(self, *, create: bool = False) -> Self:
        """Check that this is a ledger that we can read, and migrate it. Only `create` makes a new one."""
        from runbook_core.ledger.schema import bring_up_to_date

        if not self._opened:
            if self.is_sqlite:
                self._check_file(Path(self.url.database or ""), create)
            bring_up_to_date(self, create)
            self._opened = True
        return self

    def close(self) -> None:
        """Drop the connections. The next use opens new ones."""
        self._engine.dispose()
        self._opened = False

    def local_time(self) -> float | None:
        """The ledger's time, where no server keeps it."""
        return self._clock.now().timestamp() if self._clock else None

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        """A consistent view."""
        with self.connect() as connection:
            connection.exec_driver_sql("BEGIN" if self.is_sqlite else _BEGIN.format("REPEATABLE READ, READ ONLY"))
            yield Transaction(connection, self)

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        with self.connect() as connection:
            # In SQLite, a transaction that turns from reading to writing fails at once instead of waiting.
            connection.exec_driver_sql("BEGIN IMMEDIATE" if self.is_sqlite else _BEGIN.format("READ COMMITTED"))
            yield Transaction(connection, self)
            connection.commit()

    @contextmanager
    def write_each(self) -> Iterator[Transaction]:
        """Each statement is a commit of its own, which takes one round trip."""
        with self.connect() as connection:
            yield Transaction(connection, self)

    @contextmanager
    def connect(self) -> Iterator[sa.Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except DBAPIError as error:
            # SQLAlchemy's own message and the chain would quote the statement's parameters.
            cause = self.mask(" ".join(str(error.orig).split()))
            if isinstance(error, OperationalError | InterfaceError) or error.connection_invalidated:
                raise LedgerUnavailable(f"The ledger at {self} is unavailable: {cause}") from None
            raise LedgerError(f"{self} can't be used as a ledger: {cause}") from None

    def _check_file(self, path: Path, create: bool) -> None:
        if not create and not path.exists():
            raise NoLedger(f"There is no ledger at {self}. A run creates it; name another with --ledger.")
        if self._is_default:
            path.parent.mkdir(parents=True, exist_ok=True)
        elif not path.parent.is_dir():
            raise LedgerUnavailable(f"The ledger at {self} is unreachable: there is no folder {path.parent}.")

    def _create_engine(self) -> sa.Engine:
        arguments: dict[str, Any]
        if self.is_sqlite:
            arguments = {"timeout": LOCK_WAIT_SECONDS, "isolation_level": None}
        else:
            defaults = {"client_encoding": "utf8", **_PATIENCE}
            arguments = {"autocommit": True, **{k: v for k, v in defaults.items() if k not in self.url.query}}
        try:
            engine = sa.create_engine(self.url, connect_args=arguments, hide_parameters=True)
        except (ImportError, NoSuchModuleError) as error:
            raise LedgerError(
                f"The ledger at {self} needs a driver ({error}). Install runbook-pack with its `postgres` extra."
            ) from None
        sa.event.listen(engine, "connect", _sync_each_commit if self.is_sqlite else _prepare_unless_pooled, insert=True)
        return engine


def _sync_each_commit(connection: Any, _: object) -> None:
    connection.execute("PRAGMA synchronous = FULL")


def _prepare_unless_pooled(connection: Any, _: object) -> None:
    """Prepared statements halve a commit's cost, but a pooler can't keep them. It makes up its own process id."""
    if connection.execute("SELECT pg_backend_pid()").fetchone()[0] != connection.info.backend_pid:
        connection.prepare_threshold = None


LedgerLocation = Ledger | str | os.PathLike[str] | sa.URL | None


@contextmanager
def ledger_at(location: LedgerLocation) -> Iterator[Ledger]:
    """A ledger that was passed in stays open."""
    if isinstance(location, Ledger):
        yield location
    else:
        with Ledger(location) as ledger:
            yield ledger


def _url_of(location: "str | os.PathLike[str] | sa.URL") -> sa.URL:
    if isinstance(location, os.PathLike) or (isinstance(location, str) and not any(c in location for c in ":=@")):
        url = sa.URL.create("sqlite", database=os.fspath(location).strip())
    else:
        url = database_url(location)
    backend = url.get_backend_name()
    if backend == "postgresql":
        return url.set(drivername="postgresql+psycopg")
    if backend != "sqlite":
        raise DefinitionError(f"A ledger is SQLite or PostgreSQL, not {backend}.")
    if url.host or url.database in (None, "", ":memory:"):
        raise DefinitionError("A SQLite ledger must be a file, such as sqlite:////var/lib/runbook/ledger.db.")
    return url.set(database=str(Path(url.database or "").expanduser().absolute()))

"""A user's table, and beside it our table of the keys whose rows it holds."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property, partial
from hashlib import sha256
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError, IntegrityError, NoSuchModuleError

from runbook_core.contract.errors import DefinitionError, did_you_mean
from runbook_core.contract.target import Piece
from runbook_core.ledger.urls import database_url

KEYS_TABLE = "runbook_table_keys"
_KEYS_PER_QUERY = 500
_SQLITE_BUSY_SECONDS = "30"
_RECYCLE_SECONDS = 300
_PARAMETER = "runbook_value_"


class _Writer(NamedTuple):
    columns: frozenset[str]
    insert_rows: sa.Insert
    insert_key_and_row: Callable[[tuple[str, ...]], sa.Insert] | None


class KeyedTable:
    """The SQL behind `Table`. Connects when first asked or written."""

    def __init__(self, database: str | sa.URL | sa.Engine, name: str, schema: str | None, folder: str) -> None:
        if not isinstance(database, str | sa.URL | sa.Engine):
            kind = type(database).__name__
            raise DefinitionError(f"Table needs a database URL or a synchronous SQLAlchemy Engine, not a {kind}.")
        self._given_engine = database if isinstance(database, sa.Engine) else None
        self._url = database.url if isinstance(database, sa.Engine) else _anchored(database_url(database), folder)
        self._name = name
        self._schema = schema
        self._keys = sa.Table(
            KEYS_TABLE,
            sa.MetaData(),
            sa.Column("digest", sa.String(64), primary_key=True),
            sa.Column("table_name", sa.Text, nullable=False),
            sa.Column("job", sa.Text, nullable=False),
            sa.Column("piece_key", sa.UnicodeText, nullable=False),
            schema=schema,
        )
        self._insert_key = self._keys.insert().values(_parameters(self._keys.c, first=0)).inline()
        self._writer: _Writer | None = None
        # The user and the query are left out: either may be a token.
        url = self._url
        public = sa.URL.create(url.get_backend_name(), host=url.host, port=url.port, database=url.database)
        self.location = f"{public}#{schema}.{name}" if schema else f"{public}#{name}"

    @cached_property
    def _engine(self) -> sa.Engine:
        if self._given_engine is not None:
            return self._given_engine
        url = self._url
        if path := _sqlite_file(url):
            # Connecting would create it.
            if not os.path.exists(path):
                raise DefinitionError(f"The SQLite file {path!r} does not exist, or can't be reached.")
            url = url.update_query_dict({"timeout": _SQLITE_BUSY_SECONDS, **url.query})
        try:
            return sa.create_engine(url, hide_parameters=True, pool_recycle=_RECYCLE_SECONDS)
        except (ImportError, NoSuchModuleError) as error:
            hint = " Install runbook-pack with its `postgres` extra." if url.drivername == "postgresql+psycopg" else ""
            raise DefinitionError(f"There is no driver for {url.drivername}:// URLs ({error}).{hint}") from error

    def stored_keys(self, pieces: Sequence[Piece]) -> list[str]:
        keys = {self._digest(piece): piece.key for piece in pieces}
        digests, column = list(keys), self._keys.c.digest
        found: list[str] = []
        with self._engine.connect() as connection:
            self._require_table(connection)
            if sa.inspect(connection).has_table(KEYS_TABLE, self._schema):
                for start in range(0, len(digests), _KEYS_PER_QUERY):
                    batch = digests[start : start + _KEYS_PER_QUERY]
                    found += connection.scalars(sa.select(column).where(column.in_(batch)))
        return [keys[digest] for digest in found]

    def insert_once(self, piece: Piece, rows: list[dict[str, Any]]) -> None:
        writer = self._writer_for(rows[0] if rows else {})
        digest = self._digest(piece)
        first, values = self._insert_key, [digest, self._name, piece.job, piece.key]
        if len(rows) == 1 and writer.insert_key_and_row:
            values += rows[0].values()
            first, rows = writer.insert_key_and_row(tuple(rows[0])), []
        with self._engine.connect() as connection:
            if self._given_engine is not None and connection.default_isolation_level:
                # An engine set to autocommit would commit the key without its rows.
                connection.execution_options(isolation_level=connection.default_isolation_level)
            # The key goes first: a rival waits on it until we commit or roll back, and so adds no row.
            try:
                connection.execute(first, {f"{_PARAMETER}{n}": value for n, value in enumerate(values)})
            except IntegrityError:
                connection.rollback()
                if not connection.scalar(sa.select(self._keys.c.digest).filter_by(digest=digest)):
                    raise
                return
            if rows:
                connection.execute(writer.insert_rows, rows)
            connection.commit()

    def _digest(self, piece: Piece) -> str:
        """Short and in one case, so that no collation or length limit takes two keys for one."""
        return sha256("\0".join((self._name.casefold(), piece.job, piece.key)).encode()).hexdigest()

    def _writer_for(self, row: dict[str, Any]) -> _Writer:
        """SQLAlchemy would drop some unknown columns without a word. One may also have been added since we looked."""
        writer = self._writer
        if writer is None or not writer.columns.issuperset(row):
            writer = self._writer = self._prepare()
            for name in row:
                if name not in writer.columns:
                    hint = did_you_mean(str(name), writer.columns)
                    raise ValueError(f"The table {self.location} has no column {name!r}.{hint}")
        return writer

    def _prepare(self) -> _Writer:
        engine = self._engine
        with engine.connect() as connection:
            self._require_table(connection)
            table = sa.Table(
                self._name, sa.MetaData(), schema=self._schema, autoload_with=connection, resolve_fks=False
            )
            at_once = cache(partial(self._key_and_row, table)) if _takes_two_inserts(connection, table) else None
        try:
            self._keys.create(engine, checkfirst=True)
        except DBAPIError:
            # A rival may have created it between the check and our statement.
            if not sa.inspect(engine).has_table(KEYS_TABLE, self._schema):
                raise
        return _Writer(frozenset(table.columns.keys()), table.insert().inline(), at_once)

    def _key_and_row(self, table: sa.Table, columns: tuple[str, ...]) -> sa.Insert:
        """For a lone row, a statement of the key's own would add half to the cost. The row's insert still runs last."""
        row = _parameters((table.c[name] for name in columns), first=len(self._keys.c))
        return self._insert_key.add_cte(table.insert().values(row).inline().cte())

    def _require_table(self, connection: sa.Connection) -> None:
        inspector = sa.inspect(connection)
        if not inspector.has_table(self._name, self._schema):
            hint = did_you_mean(self._name, inspector.get_table_names(self._schema))
            if "." in self._name:
                hint += " A schema goes in schema=, not in the name."
            raise DefinitionError(f"The table {self.location} does not exist. Create it first.{hint}")


def _parameters(columns: Iterable[sa.ColumnElement[Any]], first: int) -> dict[Any, sa.BindParameter[Any]]:
    """Numbered, since SQLAlchemy would give a parameter to any column of its name, in either table."""
    return {column: sa.bindparam(f"{_PARAMETER}{n}", type_=column.type) for n, column in enumerate(columns, first)}


def _takes_two_inserts(connection: sa.Connection, table: sa.Table) -> bool:
    """In one statement, which PostgreSQL can unless a rule rewrites it."""
    if connection.dialect.name != "postgresql" or any(column.name.startswith(_PARAMETER) for column in table.c):
        return False
    name = connection.dialect.identifier_preparer.format_table(table)
    query = sa.text("SELECT NOT relhasrules FROM pg_class WHERE oid = to_regclass(:name)")
    return bool(connection.scalar(query, {"name": name}))


def _sqlite_file(url: sa.URL) -> str | None:
    is_file = url.get_backend_name() == "sqlite" and url.database != ":memory:" and "uri" not in url.query
    return url.database if is_file else None


def _anchored(url: sa.URL, folder: str) -> sa.URL:
    path = _sqlite_file(url)
    return url.set(database=os.path.normpath(os.path.join(folder, os.path.expanduser(path)))) if path else url

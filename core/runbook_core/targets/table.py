"""The target that stores each piece as rows of a table."""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from runbook_core.contract.errors import DefinitionError
from runbook_core.contract.target import Piece
from runbook_core.targets.content import as_rows

if TYPE_CHECKING:
    from sqlalchemy import URL, Engine

    from runbook_core.targets.keyed_table import KeyedTable


class Table:
    """Rows in an existing table of any SQLAlchemy database. A piece's rows and its key commit together."""

    def __init__(self, url_or_engine: "str | URL | Engine", name: str, schema: str | None = None) -> None:
        if not isinstance(name, str) or not name:
            raise DefinitionError("Table needs the name of a table as its second argument.")
        self._database = url_or_engine
        self._name = name
        self._schema = schema
        # A relative SQLite path must not move with the working directory, and can't be parsed without SQLAlchemy.
        self._folder = os.getcwd()

    def __repr__(self) -> str:
        return f"Table(name={self._name!r}, schema={self._schema!r})"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_table"}

    @cached_property
    def _table(self) -> "KeyedTable":
        from runbook_core.targets.keyed_table import KeyedTable

        return KeyedTable(self._database, self._name, self._schema, self._folder)

    def address(self, job: str, output: str, version: int, dated: bool) -> str:
        # The job is stored with each key, so any number of jobs and outputs can share a table.
        return f"{self._table.location}|{job}|{output}|v{version}"

    def existing(self, pieces: Sequence[Piece]) -> Mapping[str, str]:
        return dict.fromkeys(self._table.stored_keys(pieces), self._table.location)

    def write(self, piece: Piece, content: Any) -> str:
        self._table.insert_once(piece, as_rows(content))
        return self._table.location

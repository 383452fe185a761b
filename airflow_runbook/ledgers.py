"""Finding the ledger: an argument, else a Connection, else RUNBOOK_LEDGER."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from airflow.sdk import Connection
from airflow.sdk.exceptions import AirflowNotFoundException

import runbook_core
from runbook_core import DefinitionError, LedgerError

if TYPE_CHECKING:
    from sqlalchemy import URL

    from runbook_core import Ledger

DEFAULT_CONN_ID = "runbook_default"

Location = str | os.PathLike[str] | None

# Airflow's PostgreSQL hook reads these extras itself. The driver would refuse them.
_HOOK_EXTRAS = {"aws_conn_id", "azure_conn_id", "cluster-identifier", "cursor", "iam", "redshift", "sqlalchemy_scheme"}


@dataclass(frozen=True)
class LedgerChoice:
    """What the user named. Holding one does no I/O."""

    location: Location = field(default=None, repr=False)
    conn_id: str | None = None

    def __post_init__(self) -> None:
        if self.location and self.conn_id:
            raise DefinitionError("Give either ledger or ledger_conn_id, not both.")

    def __bool__(self) -> bool:
        return bool(self.location or self.conn_id)

    def find(self, get_connection: Callable[[str], Any] = Connection.get) -> "Ledger":
        return runbook_core.Ledger(self.location or self._stored(get_connection))

    def _stored(self, get_connection: Callable[[str], Any]) -> "URL | str":
        try:
            return url_of(get_connection(self.conn_id or DEFAULT_CONN_ID))
        except AirflowNotFoundException:
            if self.conn_id:
                raise LedgerError(f"There is no Connection {self.conn_id!r}, which ledger_conn_id names.") from None
        # The core's own default is a file on this machine, and a worker's disk may vanish with the task.
        if location := os.environ.get("RUNBOOK_LEDGER", "").strip():
            return location
        raise LedgerError(
            f"No ledger is named. Add the Connection {DEFAULT_CONN_ID!r} (type postgres, or sqlite on one machine), "
            "set RUNBOOK_LEDGER, or give the task ledger=."
        )


def find_outside_task() -> "Ledger":
    """The default ledger, for Airflow's command and its API server, which read Connections from its database."""
    from airflow.models.connection import Connection as StoredConnection

    return LedgerChoice().find(StoredConnection.get_connection_from_secrets)


def url_of(connection: Any) -> "URL":
    """`Connection.get_uri()` is no SQLAlchemy URL, and the PostgreSQL hook's loses extras such as `sslmode`."""
    from sqlalchemy import URL

    kind = (connection.conn_type or "").lower()
    if kind == "sqlite":
        # The UI's form puts the path in the host, and a URI puts it in the schema.
        return URL.create(kind, database="/".join(filter(None, (connection.host, connection.schema))))
    if not kind.startswith("postgres"):
        raise DefinitionError(
            f"The Connection {connection.conn_id!r} must be of type postgres or sqlite, not {kind!r}."
        )
    extras = dict(connection.extra_dejson)
    if extras.get("iam"):
        raise DefinitionError(f"The Connection {connection.conn_id!r} logs in by IAM, which a ledger can't do.")
    extras.update(extras.pop("sqlalchemy_query", {}))
    return URL.create(
        "postgresql",
        username=connection.login or None,
        password=connection.password or None,
        host=connection.host or None,
        port=connection.port,
        database=connection.schema or None,
        query={name: str(value) for name, value in extras.items() if name not in _HOOK_EXTRAS},
    )

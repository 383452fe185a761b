"""A job's registration, and what it remembers from run to run."""

import json
from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from runbook_core.contract.constants import Constants
from runbook_core.contract.errors import DefinitionError, RunbookError, did_you_mean
from runbook_core.contract.schedule import Schedule
from runbook_core.contract.shape import Shape
from runbook_core.ledger.database import Transaction
from runbook_core.ledger.tables import claims, jobs


@dataclass
class JobState:
    last_run: str | None = None
    """The last run that held the lease."""
    acted_on: bool = False
    """A person has changed items since that run's report."""
    planned_through: float | None = None
    """Every period that ended by this time has a row."""

    tick: int = 0
    """Counts the runs that age debt."""
    tick_at: float | None = None
    tick_period: str = ""

    doubt: str | None = None
    """Why a reconcile-only run is needed. It stays until one finishes."""
    doubtful_runs: list[str] = field(default_factory=list)
    careful: bool = False
    """After a crash, a marker is committed before each call until a run finishes."""
    fruitless_runs: int = 0
    """Runs in a row that were over their budget, and in which no output worked."""
    forced_reconciles: int = 0
    suspended: str | None = None
    suspended_at: float | None = None
    broken_steps: dict[str, str] = field(default_factory=dict)
    """The error of each step that fails for too many items."""

    runs_since_maintenance: int = 0
    maintained_at: float | None = None
    test_alert_at: float | None = None
    """When the oldest test alert that nobody has acknowledged was sent."""
    maintained_through: str = ""
    """In a queue, the token at which the next maintenance run goes on."""


@dataclass
class JobRecord:
    id: int
    name: str
    registered_at: float
    definition: dict[str, Any]
    logged_definition: dict[str, Any]
    """The last definition that the changelog accounts for."""
    state: JobState

    def redefine(self, definition: dict[str, Any]) -> None:
        self.definition = definition
        for derived in ("shape", "constants", "schedule"):
            self.__dict__.pop(derived, None)

    @cached_property
    def shape(self) -> Shape:
        return Shape.from_json(self.definition)

    @cached_property
    def constants(self) -> Constants:
        return Constants.model_validate(self.definition["constants"])

    @cached_property
    def schedule(self) -> Schedule:
        return Schedule(self.definition["schedule"], self.constants.timezone, self.constants.period)

    @property
    def owner(self) -> str:
        return str(self.definition["owner"])

    @property
    def source(self) -> str | None:
        """How `runbook run` would be told to find the job."""
        source: str | None = self.definition["source"]
        return source

    @property
    def queue(self) -> bool:
        return bool(self.definition["queue"])


def find(tx: Transaction, name: str, *, lock: bool = False) -> JobRecord | None:
    """`lock` makes other writers of this job wait until the transaction ends."""
    query = jobs.select().where(jobs.c.name == name)
    row = tx.execute(query.with_for_update() if lock else query).first()
    return _record(row) if row else None


def named(tx: Transaction, typed: str, *, lock: bool = False) -> JobRecord:
    """The job that a person means, or an error that suggests the nearest."""
    names = tx.execute(sa.select(jobs.c.name)).scalars().all()
    alike = [typed] if typed in names else [name for name in names if name.casefold() == typed.strip().casefold()]
    if len(alike) == 1 and (job := find(tx, alike[0], lock=lock)):
        return job
    raise RunbookError(f"The ledger at {tx.ledger} has no job named {typed!r}.{did_you_mean(typed, names)}")


def every(tx: Transaction) -> list[JobRecord]:
    return [_record(row) for row in tx.execute(jobs.select().order_by(jobs.c.name))]


def register(tx: Transaction, name: str, definition: dict[str, Any]) -> JobRecord:
    """The job, locked. A new one is stored first; a known one keeps its definition until a run holds the lease."""
    if (job := find(tx, name, lock=True)) is None:
        text = json.dumps(definition)
        row = {"name": name, "registered_at": tx.now(), "definition": text, "logged_definition": text, "state": "{}"}
        tx.execute(tx.insert(jobs).values(row).on_conflict_do_nothing())
        job = named(tx, name, lock=True)
    return job


def save(tx: Transaction, job: JobRecord) -> None:
    texts = {"definition": job.definition, "logged_definition": job.logged_definition, "state": asdict(job.state)}
    tx.execute(jobs.update().where(jobs.c.id == job.id).values({k: json.dumps(v) for k, v in texts.items()}))


def claim(tx: Transaction, name: str, addresses: Collection[str]) -> None:
    """Reserve places in a target. Another job would take this one's outputs there for its own."""
    for address in sorted(addresses):
        tx.execute(tx.insert(claims).values(address=address, job=name).on_conflict_do_nothing())
        holder = tx.execute(sa.select(claims.c.job).where(claims.c.address == address)).scalar_one()
        if holder != name:
            raise DefinitionError(
                f"The jobs {holder!r} and {name!r} would collide at {address}. "
                "Put {job} in the path, or give each its own place."
            )


def _record(row: Any) -> JobRecord:
    definitions = json.loads(row.definition), json.loads(row.logged_definition)
    return JobRecord(row.id, row.name, row.registered_at, *definitions, JobState(**json.loads(row.state)))

"""What holds for an item on all of its dates: a step in quarantine, or an output that vanished before."""

from collections.abc import Collection, Mapping
from typing import Literal

import sqlalchemy as sa

from runbook_core.ledger.database import Transaction
from runbook_core.ledger.tables import flags

FlagKind = Literal["quarantined", "vanished"]
Flags = dict[str, dict[str, str]]
"""For each item's token, the evidence for each step's tag."""


def of_kind(tx: Transaction, job_id: int, kind: FlagKind) -> Flags:
    found: Flags = {}
    for row in tx.execute(flags.select().where(flags.c.job_id == job_id, flags.c.kind == kind)):
        found.setdefault(row.item, {})[row.step] = row.evidence
    return found


def add(tx: Transaction, job_id: int, run_id: str, kind: FlagKind, new: Mapping[str, Mapping[str, str]]) -> None:
    rows = [
        {"job_id": job_id, "kind": kind, "item": token, "step": tag, "run_id": run_id, "evidence": evidence}
        for token, steps in new.items()
        for tag, evidence in steps.items()
    ]
    if rows:
        tx.execute(tx.insert(flags).on_conflict_do_nothing(), rows)


def clear(tx: Transaction, job_id: int, kind: FlagKind, tokens: Collection[str]) -> None:
    if tokens:
        statement = flags.delete().where(flags.c.job_id == job_id, flags.c.kind == kind)
        tx.execute(statement.where(flags.c.item == sa.bindparam("token")), [{"token": token} for token in tokens])

"""Something about a job that a person should put right."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from runbook_core.contract.text import cut, plain
from runbook_core.ledger.database import Ledger
from runbook_core.report.fixes import at_ledger

MAX_EVIDENCE_CHARS = 1000

ProblemKind = Literal[
    "suspended",
    "crashed",
    "aborted",
    "failed",
    "silence",
    "low count",
    "quarantine",
    "outcome unknown",
    "vanished",
    "missed dates",
    "aged debt",
    "route blocked",
    "route failing",
    "test alert",
    "not checked",
    "not watched",
]


@dataclass(frozen=True)
class Problem:
    kind: ProblemKind
    text: str
    fix: str
    evidence: str = ""
    """The error, verbatim but for secrets."""
    members: Sequence[str] = field(default=(), repr=False)
    """What it is about. One more of these is news."""

    def spelled(self, ledger: Ledger | None) -> str:
        # The bar keeps an error's own lines from passing for ours.
        quoted = [f"  | {plain(line)}" for line in cut(self.evidence, MAX_EVIDENCE_CHARS).splitlines()]
        return "\n".join([plain(self.text), *quoted, f"  Fix: {at_ledger(self.fix, ledger)}"])

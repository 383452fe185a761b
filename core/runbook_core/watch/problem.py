"""Something about a job that a person should put right."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from runbook_core.contract.text import cut
from runbook_core.ledger.database import Ledger
from runbook_core.report.fixes import at_ledger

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
    """What it is about, each as a token and perhaps more after a `|`. One more of these is news."""
    item: str | None = None
    """One of the items that it concerns."""

    def spelled(self, ledger: Ledger | None, heading: str | None = None) -> str:
        from runbook_core.report.problems import MAX_EVIDENCE_CHARS, Section
        from runbook_core.report.text import section_text

        title, facts = (heading, [self.text]) if heading else (self.text, [])
        evidence = [cut(self.evidence, MAX_EVIDENCE_CHARS)] if self.evidence else []
        return section_text(Section(title, facts, evidence, at_ledger(self.fix, ledger)))

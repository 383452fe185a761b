"""The report's one versioned format."""

import json
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PrivateAttr

from runbook_core.contract.errors import RunbookError
from runbook_core.contract.keys import unescape_id
from runbook_core.contract.skips import Skip
from runbook_core.decide.progress import FailureClass, Reason
from runbook_core.decide.verdict import GOOD, RED, Status

MAX_LISTED = 1000
"""The most entries in any one list. `Report.omitted` says how many more the ledger has."""

BlockerKind = Literal[
    "needs human", "outcome unknown", "vanished", "unlisted item", "unlisted date", "missed dates", "suspended"
]


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    def model_dump_json(self, *, indent: int | None = None, **options: Any) -> str:
        # An id may hold a lone surrogate, which only escaped JSON can carry.
        return json.dumps(self.model_dump(**options), indent=indent, default=datetime.isoformat)

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls.model_validate(json.loads(text))


class Counts(Part):
    """They add up to the items listed for a date."""

    done: int = 0
    skipped: int = Field(default=0, description="Tried and abandoned, waiting for a person, or written off.")
    quarantined: int = 0
    owed: int = Field(default=0, description="Stopped by an abort or a crash.")
    queued: int = Field(default=0, description="Over the budget.")

    @property
    def listed(self) -> int:
        return self.done + self.skipped + self.quarantined + self.owed + self.queued

    def __str__(self) -> str:
        return ", ".join(f"{count:,} {name}" for name, count in self)


class Check(Part):
    """One result of the pre-flight."""

    name: str
    required: bool = True
    error: str | None = None


class OtherDate(Part):
    """Another date that the run worked on, or that still has something open."""

    business_date: str
    counts: Counts
    delivered: int = Field(description="Its items that this run completed.")


class Delivery(Part):
    item: str
    business_date: str
    locations: dict[str, Any]


class Failure(Part):
    item: str | None = Field(description="Null for a failure of the whole run, or of an entry that has no id.")
    business_date: str
    output: str = Field(description="The operation: an output, a follow-up, a gate or a phase of the run.")
    failure_class: FailureClass
    question: str = Field(description="What decided the class.")
    errors: list[str] = Field(description="One for each attempt, verbatim but for secrets.")
    signature: str = Field(default="", description="The same for errors that are alike.")


class Debt(Part):
    item: str
    business_date: str
    outputs: list[str]
    last_step: str
    reason: Reason
    evidence: str
    skip: Skip | None = None
    incurred_by: str
    incurred_at: datetime
    age: int = Field(description="In runs, counting at most one for each period.")
    escalated: bool
    held: bool = Field(description="No run tries it until a person acts.")


class Repayment(Part):
    incurred_by: str
    business_date: str
    items: int


class Repair(Part):
    """A row of the ledger that the target proved wrong."""

    item: str
    business_date: str
    before: str
    after: str


class Held(Part):
    """A piece in quarantine."""

    item: str
    business_date: str
    output: str
    strikes: int = Field(description="None of its own if it is held with the item's other dates.")
    error: str
    signature: str
    fix: str


class Blocker(Part):
    """Something that waits for a person."""

    kind: BlockerKind
    item: str | None = None
    business_date: str | None = None
    output: str | None = None
    what: str
    owner: str
    where: str | None = None
    fix: str


class Violation(Part):
    item: str | None = None
    business_date: str | None = None
    output: str | None = None
    what: str

    def __str__(self) -> str:
        return self.what


class Report(Part):
    """What one run delivered, and every item that it did not, with the reason."""

    format: Literal[1] = 1
    run_id: str
    job: str
    owner: str
    version: int
    status: Status
    cause: str | None = Field(default=None, description="Why it has that status, where the status needs a reason.")
    business_date: str
    interval_start: datetime
    interval_end: datetime
    started_at: datetime
    finished_at: datetime
    display_timezone: str = "UTC"
    backfill: bool = False
    passes: int = 1
    counts: Counts = Field(default_factory=Counts)
    delivered: int = Field(default=0, description="Items of any date that this run made done.")
    other_dates: list[OtherDate] = []
    checks: list[Check] = []
    failures: list[Failure] = []
    debts: list[Debt] = []
    held: list[Held] = []
    blockers: list[Blocker] = []
    violations: list[Violation] = []
    warnings: list[str] = []
    repairs: list[Repair] = []
    repaid: list[Repayment] = []
    deliveries: list[Delivery] = []
    omitted: dict[str, int] = Field(default={}, description="For each list that was cut, how many entries it lacks.")
    next: str = Field(description="What the next run does first.")
    rerun: str = Field(description="The command that runs the job.")
    ledger: str | None = Field(default=None, description="What its commands need as --ledger, without a password.")

    _tokens: tuple[str, str] | None = PrivateAttr(default=None)

    @property
    def ok(self) -> bool:
        """Whether an engine would show it green."""
        return self.status not in RED

    @property
    def is_good(self) -> bool:
        """Whether what is downstream may go on. An overlap or a reconcile-only run is green, but not good."""
        return self.status in GOOD

    def total(self, name: str) -> int:
        """The length of a list before it was cut."""
        return len(getattr(self, name)) + self.omitted.get(name, 0)

    def done_ids(self) -> list[str]:
        """Every item that is done for the business date."""
        return self._ids(0)

    def owed_ids(self) -> list[str]:
        """Every item of the business date that is not: skipped, quarantined, owed or queued."""
        return self._ids(1)

    def with_ids(self, done: str, owed: str) -> Self:
        self._tokens = done, owed
        return self

    def _ids(self, which: int) -> list[str]:
        from runbook_core.decide.selection import naturally

        if self._tokens is None:
            raise RunbookError("A report's JSON doesn't hold every id. Get the report with load_report().")
        tokens = self._tokens[which]
        return naturally(map(unescape_id, tokens.split("|"))) if tokens else []

    def headline(self) -> str:
        return f"run {self.run_id} | {self.job} v{self.version} | {self.business_date} | {self.status} | {self.counts}"

    def to_markdown(self) -> str:
        from runbook_core.report.markdown import as_markdown

        return as_markdown(self)

    def __str__(self) -> str:
        from runbook_core.report.text import as_text

        return as_text(self)

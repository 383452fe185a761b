"""What a fire drill found, and what to change, in plain words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from runbook_core.contract.steps import Step

Harm = Literal["doubled", "lost", "damaged", "stuck"]


@dataclass(frozen=True)
class Finding:
    harm: Harm
    step: str
    advice: str
    evidence: Sequence[str]
    """From the first of its crashes."""
    crashes: Sequence[str] = ()
    """Each crash that led to it. None if it happens without one."""

    def __str__(self) -> str:
        more = f" (and at {len(self.crashes) - 1} more)" if len(self.crashes) > 1 else ""
        when = f"killed {self.crashes[0]}{more}" if self.crashes else "with no crash at all"
        lines = [f"{self.harm.upper()}: {self.step}", f"when: {when}", *self.evidence, f"change: {self.advice}"]
        return "\n  ".join(lines)


@dataclass(frozen=True, repr=False)
class Drill:
    """The result of a fire drill. It is true if nothing was found, and prints as its report."""

    job: str
    items: Sequence[str]
    crashes: Sequence[str]
    findings: Sequence[Finding]
    notes: Sequence[str] = ()
    """What would wait for a person, and what the drill could not see."""

    @property
    def ok(self) -> bool:
        return not self.findings

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        harmful = len({crash for finding in self.findings for crash in finding.crashes})
        tried = f"{len(self.crashes)} crashes over {len(self.items)} item{'s' * (len(self.items) != 1)}"
        if self.ok:
            verdict = f"passed. Nothing was doubled or lost in {tried}."
        else:
            verdict = f"FAILED in {harmful} of {tried}." if self.crashes else "FAILED before the first crash."
        notes = (f"Note: {note}" for note in self.notes)
        return "\n".join([f"Fire drill of {self.job}: {verdict}", *map(str, self.findings), *notes])


_ATOMIC = "Make the write all or nothing: one transaction, a temporary file that is renamed, or a Files or Table target"


def _check_of(step: Step) -> str:
    return "`exists`" if step.exists else "`existing`" if step.existing else "its target"


def always_yes(step: Step) -> str:
    return (
        f"The step was never called, since {_check_of(step)} said that its output was there. It must say yes only for "
        "this very key, and only once that is written. If it was right, start the stage empty."
    )


def never_yes(step: Step) -> str:
    return (
        f"The step returned and {_check_of(step)} still said no, so it was called again. Have the check look where the "
        "step writes, by the same key, and let the step return only once its write can be seen."
    )


FAILS_ANYWAY = "Mend the job or the stage: a drill needs a run that delivers everything when nothing crashes."
UNLISTED = "The item left the listing before all its steps were done. Give the job a `lookup`, so that it can finish."
UNDONE = (
    "The step had returned, but the crash still undid its work. Commit or flush inside the step, not when a resource "
    "closes, and let no call rewrite what earlier calls wrote."
)


def advice_for(harm: Harm, step: Step, *, interrupted: bool, repeated: bool) -> str:
    """`interrupted`: the crash came inside this step. `repeated`: the recovery called it again for the same item."""
    if harm == "stuck" and repeated:
        return "It fails when it meets what its killed call left behind. Let it take that over, or clear it away."
    if repeated and step.protection == "idempotent":
        if harm == "lost":
            return f"It is declared idempotent, but a second call did not finish what the first began. {_ATOMIC}."
        return (
            "It is declared idempotent, but a second call changed the outcome. Overwrite or upsert by `key`, "
            "or replace idempotent=True with an `exists`."
        )
    if repeated and harm == "lost":
        return f"The killed call used up or destroyed something that the next could not make again. {_ATOMIC}."
    if repeated:
        return (
            f"The killed call had written something, {_check_of(step)} said no, and the step ran again. {_ATOMIC}. "
            "Or let the step reuse or replace what it finds."
        )
    if interrupted and step.protection == "checked":
        return (
            f"The write was unfinished, but {_check_of(step)} said yes, so it was never completed. {_ATOMIC}. "
            "Or have the check look for what is written last."
        )
    return UNDONE

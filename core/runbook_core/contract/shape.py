"""The outline of a job's steps, without their code. The ledger stores it, so that commands need no job file."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

Protection = Literal["checked", "idempotent", "unchecked"]

LISTING = "(listing)"
"""Stands for a step when an owed item can't be listed. Like a gate, it stops the whole item."""


@dataclass(frozen=True, slots=True)
class StepShape:
    name: str
    version: int
    tag: str
    """Names the step in the ledger. A new version has a new tag, so it is a new piece."""
    follow_up: bool
    required: bool
    protection: Protection
    needs: tuple[str, ...]
    """The tags that must be verified first."""


@dataclass(frozen=True, slots=True)
class Shape:
    gates: tuple[str, ...]
    steps: tuple[StepShape, ...]
    """In the order in which they run."""

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        steps = (StepShape(**{**step, "needs": tuple(step["needs"])}) for step in data["steps"])
        return cls(tuple(data["gates"]), tuple(steps))

    @property
    def signature(self) -> str:
        return " ".join(sorted(step.tag for step in self.steps))

    def step(self, tag: str) -> StepShape | None:
        return next((step for step in self.steps if step.tag == tag), None)


def tag_of(name: str, version: int) -> str:
    return name if version == 1 else f"{name}@{version}"


def name_of(tag: str) -> str:
    return tag.partition("@")[0]

"""A whole job, checked and frozen: what a pass works from."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any

from runbook_core.contract.constants import Constants
from runbook_core.contract.errors import DefinitionError, did_you_mean
from runbook_core.contract.schedule import Schedule
from runbook_core.contract.shape import Shape, StepShape, tag_of
from runbook_core.contract.steps import RESERVED_NAMES, Call, Step
from runbook_core.contract.target import ExclusiveTarget


@dataclass(frozen=True)
class Dependency:
    call: Call
    required: bool


@dataclass(frozen=True)
class Job:
    name: str
    owner: str
    version: int
    source: str | None
    """The file that defines it."""
    schedule: Schedule
    constants: Constants
    resources: Mapping[str, Call]
    dependencies: Sequence[Dependency]
    listing: Call | None
    """None when the items are handed in from upstream."""
    queue: bool
    lookup: Call | None
    classifiers: Sequence[Call]
    gates: Sequence[Call]
    steps: Mapping[str, Step]

    @cached_property
    def shape(self) -> Shape:
        tags = {name: tag_of(name, step.version) for name, step in self.steps.items()}
        steps = []
        for step in self._in_running_order():
            needs = tuple(tags[name] for name in self._needs(step))
            steps.append(
                StepShape(
                    step.name, step.version, tags[step.name], step.follow_up, step.required, step.protection, needs
                )
            )
        return Shape(tuple(gate.name for gate in self.gates), tuple(steps))

    @cached_property
    def addresses(self) -> dict[str, str]:
        """The output that fills each space in one of our targets."""
        filled: dict[str, str] = {}
        for step in self.steps.values():
            if isinstance(step.target, ExclusiveTarget):
                address = step.target.address(self.name, step.name, step.version, not self.queue)
                if filled.setdefault(address, step.name) != step.name:
                    raise DefinitionError(
                        f"The outputs {filled[address]!r} and {step.name!r} would collide at {address}. "
                        "Put {output} in the path, or give each its own place."
                    )
        return filled

    def check(self, given: Collection[str]) -> None:
        """Refuse a job that can't run with the resources named in `given`."""
        if not any(not step.follow_up for step in self.steps.values()):
            raise DefinitionError(f"The job {self.name!r} has no output. Decorate a function with its `output`.")
        _ = self.shape, self.addresses
        resources = {*self.resources, *given}
        if reserved := sorted(resources & RESERVED_NAMES):
            raise DefinitionError(f"A resource can't be named {reserved[0]!r}: steps get that from the run.")
        own = {name: call.arguments(resources) for name, call in self.resources.items() if name not in given}
        try:
            TopologicalSorter({name: wanted.values() for name, wanted in own.items()}).prepare()
        except CycleError as cycle:
            raise DefinitionError(f"These resources ask for each other: {' -> '.join(cycle.args[1])}.") from None
        for call in self.calls():
            call.arguments(resources)

    def calls(self) -> Iterator[Call]:
        """Every function of the user's but the resources."""
        yield from (dependency.call for dependency in self.dependencies)
        yield from filter(None, (self.listing, self.lookup, *self.classifiers, *self.gates))
        for step in self.steps.values():
            yield from filter(None, (step.call, step.exists, step.existing))

    def resource_names(self) -> set[str]:
        """Every name that some function asks for and that the run itself doesn't supply."""
        return {
            parameter.name
            for call in (*self.calls(), *self.resources.values())
            for parameter in call.parameters[1 if call.subject else 0 :]
            if parameter.name not in call.offered
        }

    def definition(self) -> dict[str, Any]:
        """What the ledger keeps of the job, as JSON data. It holds no code and no alert route."""
        return {
            "owner": self.owner,
            "version": self.version,
            "source": self.source,
            "schedule": self.schedule.cron,
            "queue": self.queue,
            "constants": self.constants.model_dump(mode="json", exclude_defaults=True),
            "dependencies": [dependency.call.name for dependency in self.dependencies],
            "gates": list(self.shape.gates),
            "steps": [{**asdict(step), "needs": list(step.needs)} for step in self.shape.steps],
            "options": {
                name: {"cheap": step.cheap, "keeps": None if step.keeps is None else step.keeps.total_seconds()}
                for name, step in self.steps.items()
            },
        }

    def _needs(self, step: Step) -> tuple[str, ...]:
        if step.after is None:
            return tuple(name for name, other in self.steps.items() if step.follow_up and not other.follow_up)
        for name in step.after:
            if name not in self.steps:
                raise DefinitionError(
                    f"The {step.call} runs after {name!r}, which is no step.{did_you_mean(name, self.steps)}"
                )
            if self.steps[name].follow_up and not step.follow_up:
                raise DefinitionError(f"The {step.call} can't run after a follow-up ({name!r}).")
        return step.after

    def _in_running_order(self) -> list[Step]:
        """As declared, with outputs before follow-ups and each step after those that it needs."""
        waiting = sorted(self.steps.values(), key=lambda step: step.follow_up)
        ordered: dict[str, Step] = {}
        while waiting:
            ready = next((step for step in waiting if ordered.keys() >= set(self._needs(step))), None)
            if ready is None:
                raise DefinitionError(f"These steps wait for each other: {', '.join(step.name for step in waiting)}.")
            waiting.remove(ready)
            ordered[ready.name] = ready
        return list(ordered.values())

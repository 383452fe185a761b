"""A job with all that is real swapped out: its targets, its own resources, its alerts and its heartbeat."""

import inspect
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from runbook_core.contract.errors import DefinitionError, did_you_mean
from runbook_core.contract.job import Job
from runbook_core.contract.steps import Call, Function, Step
from runbook_core.contract.target import Target
from runbook_core.runbook import Runbook
from runbook_core.targets.files import Files


class Understudy(Runbook):
    """Runs a definition that is frozen already."""

    def __init__(self, job: Job) -> None:
        super().__init__(job.name, owner=job.owner, version=job.version)
        self._job, self._constants, self._schedule = job, job.constants, job.schedule

    def job(self) -> Job:
        return self._job


def with_constants(job: Job, **constants: Any) -> Job:
    return replace(job, constants=job.constants.model_copy(update=constants))


def with_targets(job: Job, supplied: Mapping[str, Target], files: Path) -> Job:
    _ = job.addresses  # Outputs that collide in the real targets must be refused here too.
    refuse_unknown(job, "output with a target", supplied, [s.name for s in job.steps.values() if s.target is not None])
    steps = {name: replace(step, target=_target_for(step, supplied, files)) for name, step in job.steps.items()}
    return replace(job, steps=steps)


def with_resources(job: Job, supplied: Mapping[str, Any]) -> tuple[Job, dict[str, Any]]:
    """Also returns the resources that are plain values. Each pass opens the others."""
    refuse_unknown(job, "resource", supplied, {*job.resource_names(), *job.resources})
    opened = {
        name: Call(value, "resource", ("run_id",), name)
        for name, value in supplied.items()
        if yields(value) or (name in job.resources and value is job.resources[name].function)
    }
    values = {name: value for name, value in supplied.items() if name not in opened}
    kept = {name: call for name, call in job.resources.items() if name not in supplied}
    job = replace(job, resources=kept | opened)
    job.check(values)
    if real := _real_resources(job, supplied):
        raise DefinitionError(
            f"The job {job.name!r} opens {', '.join(map(repr, real))} by itself, which may reach production. Supply a "
            f"stand-in with resources={{{real[0]!r}: ...}}, or the job's own function if that is safe to use."
        )
    return job, values


def yields(value: Any) -> bool:
    inner = inspect.unwrap(value) if inspect.isroutine(value) else value
    return inspect.isgeneratorfunction(inner) or inspect.isasyncgenfunction(inner)


def package_names(job: Job) -> set[str]:
    """The top-level packages and modules that the job's functions come from."""
    functions: list[Function] = [getattr(call.function, "func", call.function) for call in job.calls()]
    return {str(getattr(function, "__module__", "")).partition(".")[0] for function in functions}


def _target_for(step: Step, supplied: Mapping[str, Target], files: Path) -> Target | None:
    if step.target is None:
        return None
    if step.name in supplied:
        if not isinstance(supplied[step.name], Target):
            raise DefinitionError(f"The stand-in for {step.name!r} must be Files(...), Table(...) or another Target.")
        return supplied[step.name]
    if type(step.target) is Files:
        return Files(files / step.name, path=step.target.path)
    raise DefinitionError(
        f"The {step.call} writes to a real {type(step.target).__name__}. "
        f"Supply a scratch one with targets={{{step.name!r}: ...}}."
    )


def _real_resources(job: Job, supplied: Collection[str]) -> list[str]:
    """Those in use that are neither supplied nor made from other resources."""
    known = {*job.resources, *supplied}

    def asked_for(call: Call) -> set[str]:
        return known.intersection(call.arguments(known).values())

    waiting, real = {name for call in job.calls() for name in asked_for(call)}, set()
    while waiting:
        name = waiting.pop()
        sources = asked_for(job.resources[name]) if name in job.resources else set()
        waiting |= sources
        if not sources and name not in supplied:
            real.add(name)
    return sorted(real)


def refuse_unknown(job: Job, what: str, names: Collection[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise DefinitionError(f"The job {job.name!r} has no {what} named {name!r}.{did_you_mean(name, known)}")

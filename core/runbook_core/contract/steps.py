"""A user's functions, with what each asks for by parameter name."""

import inspect
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypedDict, Unpack

from runbook_core.contract.dates import parse_duration
from runbook_core.contract.errors import DefinitionError, did_you_mean
from runbook_core.contract.shape import Protection
from runbook_core.contract.target import Target

Function = Callable[..., Any]

# What each role may ask for, besides resources.
RUN_NAMES = ("period", "run_id")
ITEM_NAMES = (*RUN_NAMES, "item")
PIECE_NAMES = (*ITEM_NAMES, "key", "results", "resume_from")
BULK_NAMES = (*RUN_NAMES, "keys")
RESERVED_NAMES = frozenset((*PIECE_NAMES, *BULK_NAMES))

_STEP_NAME = re.compile(r"\w[\w.-]{0,99}")


class Call:
    """A function, and the names that it may be given. `subject` passes its first parameter whatever its name."""

    def __init__(
        self,
        function: Function,
        role: str,
        offered: Collection[str],
        name: str | None = None,
        subject: str | None = None,
    ) -> None:
        if not callable(function):
            raise DefinitionError(f"The {role} must be a function, not {type(function).__name__}.")
        self.function, self.role, self.offered, self.subject = function, role, offered, subject
        self.name: str = name or getattr(getattr(function, "func", function), "__name__", type(function).__name__)
        try:
            parameters = inspect.signature(function).parameters.values()
        except ValueError:
            raise DefinitionError(f"Can't read the parameters of the {self}. Wrap it in a lambda.") from None
        self.parameters = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        if role in ("gate", "dependency") and self.yields:
            raise DefinitionError(f"The {self} yields, so its body would never run. Have it raise or return False.")

    def __str__(self) -> str:
        return f"{self.role} {self.name!r}"

    @property
    def yields(self) -> bool:
        return inspect.isgeneratorfunction(self.function) or inspect.isasyncgenfunction(self.function)

    def arguments(self, resources: Collection[str]) -> dict[str, str]:
        """For each parameter that gets a value, the name of that value. An unknown one is an error."""
        known = {*self.offered, *resources}
        wanted = {}
        for position, parameter in enumerate(self.parameters):
            if position == 0 and self.subject and parameter.name not in known:
                wanted[parameter.name] = self.subject
            elif parameter.name in known:
                wanted[parameter.name] = parameter.name
            elif parameter.default is parameter.empty:
                raise DefinitionError(
                    f"The {self} asks for {parameter.name!r}, which is neither a resource nor something that it is "
                    f"given.{did_you_mean(parameter.name, known)} It can ask for: {', '.join(sorted(known))}."
                )
        return wanted


class StepOptions(TypedDict, total=False):
    """How an output or a follow-up is protected and ordered."""

    name: str
    target: Target | None
    exists: Function | None
    existing: Function | None
    idempotent: bool
    after: str | Function | Collection[str | Function] | None
    required: bool
    cheap: bool
    keeps: float | str | timedelta | None
    version: int


@dataclass(frozen=True, slots=True)
class Step:
    """An output or a follow-up."""

    call: Call
    follow_up: bool
    target: Target | None
    exists: Call | None
    existing: Call | None
    protection: Protection
    after: tuple[str, ...] | None
    required: bool
    cheap: bool
    keeps: timedelta | None
    version: int

    @property
    def name(self) -> str:
        return self.call.name


def declare_step(function: Function, follow_up: bool, **options: Unpack[StepOptions]) -> Step:
    call = named_call(function, "follow-up" if follow_up else "output", PIECE_NAMES, options.get("name"))
    for option in options:
        if option not in StepOptions.__annotations__:
            raise DefinitionError(
                f"The {call} has an unknown option {option!r}.{did_you_mean(option, StepOptions.__annotations__)}"
            )
    target, exists, existing = options.get("target"), options.get("exists"), options.get("existing")
    version, keeps, after = options.get("version", 1), options.get("keeps"), options.get("after")
    checks = sum(check is not None for check in (target, exists, existing))
    if checks > 1:
        raise DefinitionError(f"The {call} takes only one of target, exists and existing.")
    if target is not None and not isinstance(target, Target):
        raise DefinitionError(f"The target of the {call} must be Files(...), Table(...) or another Target.")
    if target is None and call.yields:
        raise DefinitionError(f"The {call} yields content, but has no target to write it to.")
    if type(version) is not int or version < 1:
        raise DefinitionError(f"The version of the {call} must be a whole number from 1 up.")
    if follow_up and options.get("required"):
        raise DefinitionError(f"The {call} can't be required. Declare it as an output, with after=.")
    if isinstance(keeps, str):
        keeps = parse_duration(keeps)
    elif isinstance(keeps, int | float):
        keeps = timedelta(seconds=keeps)
    if keeps is not None and (not isinstance(keeps, timedelta) or keeps < timedelta(0)):
        raise DefinitionError(f"`keeps` of the {call} takes seconds or a timedelta, from zero up.")
    if isinstance(after, str) or callable(after):
        after = [after]
    return Step(
        call=call,
        follow_up=follow_up,
        target=target,
        exists=None if exists is None else Call(exists, "`exists` of", (*ITEM_NAMES, "key"), call.name),
        existing=None if existing is None else Call(existing, "`existing` of", BULK_NAMES, call.name),
        protection="checked" if checks else "idempotent" if options.get("idempotent") else "unchecked",
        after=None if after is None else tuple(step if isinstance(step, str) else step.__name__ for step in after),
        required=options.get("required", False),
        cheap=options.get("cheap", False),
        keeps=keeps,
        version=version,
    )


def named_call(function: Function, role: str, offered: Collection[str], name: str | None) -> Call:
    """A call whose name goes into keys and the ledger."""
    call = Call(function, role, offered, name)
    if not _STEP_NAME.fullmatch(call.name):
        raise DefinitionError(f"The {call} needs a name of letters, digits, '_', '.' and '-'. Give it one with name=.")
    return call

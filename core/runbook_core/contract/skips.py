"""The only four reasons to skip work, each with the evidence that it must carry."""

import json
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, TypeAdapter

from runbook_core.contract.signals import CeilingReached, ConnectionLost, NeedsHuman, SkipClaim

_Text = Annotated[str, Field(pattern=r"\S")]


class _Evidence(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class RepeatedFailure(_Evidence):
    """Every attempt at an operation failed. Only the run itself issues this one."""

    kind: Literal["repeated failure"] = "repeated failure"
    operation: _Text
    errors: tuple[str, ...] = Field(min_length=1, description="Each attempt's error, verbatim but for secrets.")


class LostConnection(_Evidence):
    """The session or connection went away."""

    kind: Literal["connection lost"] = "connection lost"
    error: _Text = Field(description="The error or signal, verbatim.")
    last_step: str | None = Field(default=None, description="The last step completed. The run fills it in if absent.")


class Ceiling(_Evidence):
    """One invocation can't emit any more."""

    kind: Literal["ceiling reached"] = "ceiling reached"
    limit: Annotated[int, Field(gt=0, strict=True)] | _Text = Field(description="The limit, with its figure.")
    emitted: Annotated[int, Field(ge=0, strict=True)] | _Text = Field(description="What was emitted up to it.")
    resume_from: JsonValue = Field(
        description="Handed to the step's next call.", json_schema_extra={"not": {"type": "null"}}
    )


class HumanNeeded(_Evidence):
    """Something is missing that only a person can supply."""

    kind: Literal["needs human"] = "needs human"
    what: _Text = Field(description="What is missing.")
    owner: _Text = Field(description="Who can supply it.")
    where: _Text = Field(description="Where to get it.")


Skip = Annotated[RepeatedFailure | LostConnection | Ceiling | HumanNeeded, Field(discriminator="kind")]
_Claimable = Annotated[LostConnection | Ceiling | HumanNeeded, Field(discriminator="kind")]

_SIGNALS: dict[type[BaseModel], type[SkipClaim]] = {
    LostConnection: ConnectionLost,
    Ceiling: CeilingReached,
    HumanNeeded: NeedsHuman,
}


def claim_schema() -> dict[str, Any]:
    """The JSON schema of what a step may claim."""
    schema = TypeAdapter(_Claimable).json_schema()
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "required": ["kind"], **schema}


def claim(data: str | bytes | Mapping[str, Any]) -> SkipClaim:
    """The signal to raise for a claim written as JSON. What is no valid claim keeps its words, and will be refused."""
    words = data.decode(errors="replace") if isinstance(data, bytes) else data
    try:
        fields = dict(json.loads(data) if isinstance(data, str | bytes) else data)
        kind = " ".join(str(fields.pop("kind")).casefold().replace("_", " ").split())
        for model, signal in _SIGNALS.items():
            if kind == model.model_fields["kind"].default:
                return signal(**model.model_validate(fields).model_dump(exclude={"kind"}))
    except (ValueError, TypeError, KeyError, RecursionError) as problem:
        malformed = SkipClaim(str(words))
        malformed.__cause__ = problem
        return malformed
    return SkipClaim(str(words))

"""What a person can do to a job, as Dagster jobs for the Launchpad."""

from collections.abc import Callable
from typing import Any

import dagster as dg
from pydantic import Field

from dagster_runbook import tags
from dagster_runbook.binding import Binding, dagster_name
from runbook_core import Ledger, RunbookError, release, resolve, resume, write_off


class Signed(dg.Config):
    who: str = Field(description="Your name, for the record.")
    why: str = Field(description="The reason, for the record.")

    def keywords(self) -> dict[str, Any]:
        """For the core's action."""
        return dict(self)


class Release(Signed):
    # With a default, so that the Launchpad shows it.
    item: str = Field(default="", description="The item's id, in quotes.")
    all_items: bool = Field(default=False, description="Release everything, instead of one item.")
    same_error: bool = Field(default=False, description="Also release the items that have this item's error.")

    def keywords(self) -> dict[str, Any]:
        if bool(self.item) == self.all_items:
            raise RunbookError("Either name the item to release, or set all_items to true.")
        return {"item": self.item or None, "same_error": self.same_error, "who": self.who, "why": self.why}


class Piece(Signed):
    item: str = Field(description="The item's id, in quotes.")
    date: str | None = Field(default=None, description="The business date, in quotes. By default, any.")
    output: str | None = Field(default=None, description="The output's name. By default, any.")


class Resolve(Piece):
    delivered: bool = Field(description="Whether the output is in its target. If not, it is due again.")
    location: str | None = Field(default=None, description="Where it is, for the steps that follow it.")


_ACTIONS: list[tuple[Callable[..., Any], type[Signed], str]] = [
    (release, Release, "Makes quarantined items due again."),
    (resolve, Resolve, "Records whether an output with an unknown outcome was delivered."),
    (write_off, Piece, "Ends an item's debt without delivering it."),
    (resume, Signed, "Ends a suspension."),
]


def action_jobs(binding: Binding) -> list[dg.JobDefinition]:
    return [_job(binding, *action) for action in _ACTIONS]


def _job(binding: Binding, act: Callable[..., Any], form: type[Signed], description: str) -> dg.JobDefinition:
    name = f"{dagster_name(binding.book)}_{act.__name__}"

    @dg.op(
        name=f"{name}_op",
        config_schema=form.to_fields_dict(),
        required_resource_keys={binding.resource_key},
        description=description,
    )
    def action(context: dg.OpExecutionContext) -> None:
        try:
            with Ledger(binding.resource(context.resources).location()) as ledger:
                done = act(ledger, binding.book.name, **form(**context.op_config).keywords())
        except RunbookError as error:
            refusal = str(error)
        else:
            concerns = f" It concerns {done.count:,} of the job's item-dates." if done.count else ""
            later = "" if done.applied else " It takes effect when the pass that is now writing ends."
            context.log.info(f"Recorded the {done.kind} by {done.who}.{concerns}{later}")
            return
        raise dg.Failure(refusal, allow_retries=False)

    @dg.job(name=name, description=description, executor_def=dg.in_process_executor, tags=tags.NO_RUN_RETRY)
    def job() -> None:
        action.alias(act.__name__)()

    return job

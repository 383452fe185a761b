"""What the adapters of all engines need from the core, besides `Runbook` and its passes."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeGuard

from runbook_core.contract.constants import Constants
from runbook_core.contract.dates import parse_when
from runbook_core.contract.errors import DefinitionError, LedgerUnavailable, did_you_mean
from runbook_core.contract.job import Job
from runbook_core.contract.schedule import Schedule
from runbook_core.contract.steps import Function, StepOptions
from runbook_core.contract.text import cut, plain
from runbook_core.decide.masking import Masker, secret_values
from runbook_core.run.attempt import Attempt
from runbook_core.runbook import Runbook

if TYPE_CHECKING:
    from runbook_core.report.model import Report

__all__ = [
    "LedgerUnavailable",
    "Schedule",
    "cut",
    "error_text",
    "needs_another_run",
    "parse_when",
    "plain",
    "runbook_around",
    "secret_values",
    "split_keywords",
]

_JOB_KEYWORDS = {"schedule", "owner", "version", *Constants.model_fields}
_OUTPUT_KEYWORDS = {*StepOptions.__annotations__, "output_version"} - {"name", "version", "after", "required"}


def split_keywords(keywords: Mapping[str, Any], engine_names: Iterable[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those for `runbook_around`, and the engine's. An unknown one is an error."""
    ours = _JOB_KEYWORDS | _OUTPUT_KEYWORDS
    known = {*ours, *engine_names}
    for name in keywords.keys() - known:
        raise DefinitionError(f"Unknown keyword {name!r}.{did_you_mean(name, known)}")
    return (
        {name: value for name, value in keywords.items() if name in ours},
        {name: value for name, value in keywords.items() if name not in ours},
    )


def runbook_around(
    function: Function,
    name: str,
    items: Function | None,
    *,
    queue: bool = False,
    extends: Runbook | None = None,
    **keywords: Any,
) -> Runbook:
    """A job whose one output is `function`. With no `items`, each run is handed its list.

    `version` is the runbook's, which changes no key. The output's is `output_version`. Whatever else is declared on
    `extends`, now or later, holds for this job too.
    """
    options = {key.removeprefix("output_"): keywords.pop(key) for key in _OUTPUT_KEYWORDS & keywords.keys()}
    book = _Extension(extends, name, **keywords) if extends else Runbook(name, **keywords)
    book.source = None
    if items is None:
        book.items_from_upstream(queue=queue)
    else:
        (book.queue if queue else book.items)(items)
    book.output(function, **options)
    return book


def needs_another_run(outcome: object, book: Runbook, attempt: Attempt) -> TypeGuard["Report"]:
    """An irreplaceable run that met a crash has only reconciled. If the doubt stays, the job suspends itself."""
    return getattr(outcome, "status", None) == "reconcile_only" and attempt.is_irreplaceable(queue=book.job().queue)


def error_text(error: BaseException, secrets: Iterable[str]) -> str:
    """An error with its causes, fit for an engine's log."""
    from runbook_core.decide.symptoms import read_error

    return read_error(error, Masker(secrets)).text


class _Extension(Runbook):
    def __init__(self, base: Runbook, name: str, **keywords: Any) -> None:
        super().__init__(name, **keywords)
        self._base = base

    def job(self) -> Job:
        own, base = super().job(), self._base.job()
        return replace(
            own,
            resources={**base.resources, **own.resources},
            dependencies=(*base.dependencies, *own.dependencies),
            lookup=own.lookup or base.lookup,
            classifiers=(*base.classifiers, *own.classifiers),
            gates=(*base.gates, *own.gates),
            steps={**base.steps, **own.steps},
        )

"""Checking the dependencies, the ledger and the clock, all in one go."""

from collections.abc import Iterator

from runbook_core.contract.signals import AbortRun, NeedsHuman
from runbook_core.decide.classes import WRONG_WRITE
from runbook_core.decide.symptoms import read_error
from runbook_core.ledger.database import Transaction
from runbook_core.report.model import Check
from runbook_core.run.calls import Scope, is_refusal
from runbook_core.run.context import Abort, Context


def preflight(ctx: Context) -> None:
    """Fills `ctx.checks`, and raises `Abort` naming all that is required and missing."""
    skew = _skew(ctx)
    outcomes = list(_dependencies(ctx, ctx.scope, optional_too=True))
    ctx.checks = [*(check for check, _ in outcomes), Check(name="ledger"), Check(name="clock", error=skew)]
    ctx.warnings += [
        f"The optional dependency {c.name} failed: {c.error}" for c in ctx.checks if c.error and not c.required
    ]
    missing = _together([abort for check, abort in outcomes if abort and check.required])
    if skew:
        raise Abort(f"{missing.cause}\n{skew}" if missing else skew, "pre-flight", question=WRONG_WRITE, curable=False)
    if missing:
        missing.operation = "pre-flight"
        raise missing


def failed_dependency(ctx: Context, scope: Scope) -> Abort | None:
    """Check the required dependencies again."""
    return _together([abort for _, abort in _dependencies(ctx, scope, optional_too=False) if abort])


def _dependencies(ctx: Context, scope: Scope, *, optional_too: bool) -> Iterator[tuple[Check, Abort | None]]:
    for dependency in ctx.job.dependencies:
        if not dependency.required and not optional_too:
            continue
        name, text, curable, retry_after = dependency.call.name, None, True, None
        scope["period"] = ctx.period
        try:
            if is_refusal(scope.call(ctx.caller.bind(dependency.call))):
                text = "It returned False."
        except Exception as error:
            symptom = read_error(error, ctx.mask)
            text, curable, retry_after = symptom.text, not isinstance(error, AbortRun | NeedsHuman), symptom.retry_after
        abort = Abort(f"The dependency {name} failed: {text}", name, curable=curable, retry_after=retry_after)
        yield Check(name=name, required=dependency.required, error=text), abort if text else None


def _together(aborts: list[Abort]) -> Abort | None:
    if not aborts:
        return None
    return Abort(
        "\n".join(abort.cause for abort in aborts),
        aborts[0].operation,
        curable=all(abort.curable for abort in aborts),
        retry_after=max(abort.retry_after for abort in aborts),
    )


def _skew(ctx: Context) -> str | None:
    if ctx.ledger.local_time() is not None:
        return None

    def measure(tx: Transaction) -> float:
        before, ledger_time, after = ctx.clock.now().timestamp(), tx.now(), ctx.clock.now().timestamp()
        return max(before - ledger_time, 0) + min(after - ledger_time, 0)

    ahead = ctx.read(measure)
    if abs(ahead) <= ctx.constants.max_skew.total_seconds():
        return None
    return (
        f"Clock skew: this worker's clock is {abs(ahead):,.0f} s {'ahead of' if ahead > 0 else 'behind'} the ledger's."
    )

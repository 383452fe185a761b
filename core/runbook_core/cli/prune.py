"""`runbook prune`."""

from dataclasses import asdict

import click

from runbook_core.cli.options import by_option, echo, echo_json, job_named, json_option, ledger_option
from runbook_core.contract.dates import parse_duration
from runbook_core.ledger import pruning
from runbook_core.ledger.database import Ledger


@click.command()
@click.argument("job", required=False)
@click.option("--older-than", metavar="AGE", required=True, help="Such as 90d or '12 weeks'.")
@by_option
@ledger_option
@json_option
def prune(job: str | None, older_than: str, who: str, ledger: Ledger, as_json: bool) -> None:
    """Drop old history, keeping open debt and all that prevents a second delivery."""
    if older_than.strip().replace(".", "").isdecimal():
        raise click.BadParameter(f"give a unit, as in {older_than.strip()}d.", param_hint="--older-than")
    with ledger.open().read() as tx:
        name = job_named(tx, job).name
    pruned = pruning.prune(ledger, name, parse_duration(older_than), who=who, why=f"older than {older_than}")
    if as_json:
        echo_json(asdict(pruned))
    else:
        echo(f"Pruned {name}: {', '.join(f'{count:,} {what}' for what, count in asdict(pruned).items())}.")

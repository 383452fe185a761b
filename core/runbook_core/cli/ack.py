"""`runbook ack`: a person's word that the test alert arrived."""

import click

from runbook_core.cli.options import by_option, echo, echo_json, job_named, json_option, ledger_option
from runbook_core.ledger.database import Ledger


@click.command()
@click.argument("job", required=False)
@click.option("--route", metavar="NAME", help="Instead, take a failing route that is no longer used out of status.")
@click.option("--why", metavar="TEXT", help="A note for the record.")
@by_option
@ledger_option
@json_option
def ack(job: str | None, route: str | None, why: str | None, who: str, ledger: Ledger, as_json: bool) -> None:
    """Acknowledge a job's test alert."""
    from runbook_core.watch.acks import ack_route, ack_test_alert

    with ledger.open().read() as tx:
        name = job_named(tx, job).name
    if route is None:
        action = ack_test_alert(ledger, name, who=who, why=why or "the test alert arrived")
    else:
        action = ack_route(ledger, name, route, who=who, why=why or "the route is no longer used")
    if as_json:
        echo_json({"job": name, "route": action.subject.location, "who": action.who, "why": action.why})
    else:
        echo(f"Recorded for {name}, by {action.who}: {action.why}.")

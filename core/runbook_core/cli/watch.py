"""`runbook watch`: one tick for each job, from the ledger alone."""

import os
from dataclasses import asdict

import click

from runbook_core.cli.options import echo, echo_json, json_option, ledger_option
from runbook_core.ledger.database import Ledger

ALERTS_VARIABLE = "RUNBOOK_ALERTS"


@click.command()
@click.argument("job", required=False)
@click.option(
    "--alert",
    "alerts",
    metavar="URL",
    multiple=True,
    help=f"An Apprise URL. Repeat it for more. Other users can read a command line, so prefer {ALERTS_VARIABLE}, "
    "with spaces between URLs. Both are used.",
)
@ledger_option
@json_option
def watch(job: str | None, alerts: tuple[str, ...], ledger: Ledger, as_json: bool) -> None:
    """Look at a job once, or at every job, and send the alerts that are due.

    Run it from cron every few minutes, best on another host. With no URL, alerts are printed. The exit code is 1 if a
    tick is blocked or retryable.
    """
    from runbook_core.watch.job_watch import watch_jobs

    if not all(url.strip() for url in alerts):
        raise click.BadParameter("it is empty. Give a URL, or leave the option out.", param_hint="--alert")
    urls = [*alerts, *os.environ.get(ALERTS_VARIABLE, "").split()]
    ticks = watch_jobs(job, ledger, urls)
    if as_json:
        echo_json([asdict(tick) for tick in ticks])
    else:
        for tick in ticks:
            echo("\n\n".join([str(tick), *([] if urls else tick.alerts)]))
    if any(tick.state in ("blocked", "retryable") for tick in ticks):
        raise SystemExit(1)

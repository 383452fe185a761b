"""`runbook doc`."""

import os

import click

from runbook_core.cli.loading import SOURCE, load_job
from runbook_core.cli.options import echo, echo_json, json_option, ledger_option, read_if_known
from runbook_core.decide.masking import Masker, secret_values
from runbook_core.ledger import events
from runbook_core.ledger.database import Ledger
from runbook_core.report.document import Document


@click.command()
@click.argument("source", metavar=SOURCE)
@ledger_option
@json_option
def doc(source: str, ledger: Ledger, as_json: bool) -> None:
    """Write a job's runbook as Markdown, from its definition.

    With a ledger that knows the job, the changelog includes each recorded change.
    """
    job = load_job(source).job()
    job.check(job.resource_names() - job.resources.keys())
    of_job = read_if_known(ledger, job.name, lambda tx, record: events.of_item(tx, record.id, "")) or []
    document = Document(job, [event for event in of_job if event.kind == "change"], Masker(secret_values(os.environ)))
    if as_json:
        sections = [{"title": title, "markdown": body} for title, body in document.sections().items()]
        echo_json({"job": job.name, "version": job.version, "sections": sections})
    else:
        echo(str(document))

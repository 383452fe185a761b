"""`runbook serve`: the read-only page."""

from contextlib import suppress

import click

from runbook_core.cli.options import echo, ledger_option
from runbook_core.contract.errors import LedgerUnavailable
from runbook_core.ledger.database import Ledger


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on. The page has no login.")
@click.option("--port", default=8765, show_default=True, type=click.IntRange(0, 65535), help="0 takes a free one.")
@click.option("--allow-host", "names", metavar="NAME", multiple=True, help="Another Host name to answer to.")
@ledger_option
def serve(host: str, port: int, names: tuple[str, ...], ledger: Ledger) -> None:
    """Show all jobs on a read-only page, with Prometheus gauges at /metrics."""
    from runbook_core.web import Server

    # A ledger that is down may come back, and the page says so meanwhile. One that isn't there is a wrong name.
    with suppress(LedgerUnavailable):
        ledger.open()
    server = Server(ledger, host, port, names)
    echo(f"Serving {ledger} at {server.url} (Ctrl-C to stop)")
    with suppress(KeyboardInterrupt):
        server.serve_until_stopped()

"""Read-only pages and metrics, rendered from the ledger."""

from runbook_core.contract.errors import RunbookError

try:
    from runbook_core.web.app import LOOPBACK, create_app
    from runbook_core.web.reports import report_page
    from runbook_core.web.server import Server
except ModuleNotFoundError as error:
    if (error.name or "").partition(".")[0] not in (
        "jinja2",
        "markupsafe",
        "prometheus_client",
        "starlette",
        "uvicorn",
    ):
        raise
    raise RunbookError(f"The page needs {error.name}. Install runbook-pack with its `web` extra.") from None

__all__ = ["LOOPBACK", "Server", "create_app", "report_page"]

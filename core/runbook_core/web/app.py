"""The routes, and what every request passes through: the Host check, the viewer's rights, the headers."""

from collections.abc import Awaitable, Callable, Collection
from inspect import isawaitable
from urllib.parse import urlsplit

from prometheus_client import CONTENT_TYPE_LATEST
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from runbook_core.contract.errors import DefinitionError, RunbookError
from runbook_core.contract.text import plain
from runbook_core.ledger.database import Ledger, LedgerLocation
from runbook_core.web import pages
from runbook_core.web.metrics import metrics
from runbook_core.web.rendering import POLICY, render
from runbook_core.web.visit import Refused, Sight, Visit

LOOPBACK = ("localhost", "127.0.0.1", "[::1]")

HEADERS = {
    "Content-Security-Policy": f"{POLICY}; frame-ancestors 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}

_PAGES = {"": pages.overview, "job": pages.job, "run": pages.run, "item": pages.item}
_METRICS = "metrics"


def create_app(
    ledger: LedgerLocation | Callable[[], LedgerLocation] = None,
    *,
    hosts: Collection[str] | None = LOOPBACK,
    visible: Callable[[Request], Sight | Awaitable[Sight]] | None = None,
) -> Starlette:
    """The pages and `/metrics`, to be served or mounted under any prefix. Nothing is read until a request comes.

    `ledger` may be a function that finds it. `hosts` are the Host names to answer to, or None for any. `visible` is
    given each request, and returns a test of whether a job's name may be seen; it may raise `HTTPException` instead.
    """
    allowed = None if hosts is None else _host_names(hosts)
    found: Ledger | None = None

    def find_ledger() -> Ledger:
        nonlocal found
        if found is None:
            location = ledger() if callable(ledger) else ledger
            found = location if isinstance(location, Ledger) else Ledger(location)
        return found

    async def answer(request: Request) -> Response:
        # Another site can point its own name at loopback, and would then be free to read the pages.
        if allowed is not None and _host_name(request.headers.get("host", "")) not in allowed:
            response: Response = PlainTextResponse("This Host name is not allowed. Name it with --allow-host.\n", 400)
        else:
            sight = visible(request) if visible else lambda _: True
            sees = await sight if isawaitable(sight) else sight
            response = await run_in_threadpool(_respond, find_ledger, request, sees)
        response.headers.update(HEADERS)
        return response

    return Starlette(routes=[Route("/{runbook_page:path}", answer)])


def _respond(find_ledger: Callable[[], Ledger], request: Request, sees: Sight) -> Response:
    page = request.path_params["runbook_page"]
    try:
        if page not in (*_PAGES, _METRICS):
            raise Refused("There is no such page.")
        # Each request connects afresh, so that a restarted server or a replaced file is never a stale answer.
        with find_ledger() as ledger, ledger.open().read() as tx:
            visit = Visit(tx, request.query_params, sees)
            if page == _METRICS:
                return Response(metrics(visit), media_type=CONTENT_TYPE_LATEST)
            return HTMLResponse(_PAGES[page](visit))
    except Refused as refusal:
        return _error_page(page, refusal.status, refusal)
    except RunbookError as error:
        if page == _METRICS:
            return PlainTextResponse(f"{plain(str(error))}\n", 503)
        return _error_page(page, 503, error)


def _error_page(page: str, status: int, error: Exception) -> Response:
    home = "../" * page.count("/") or "./"
    return HTMLResponse(render("error.html", served=True, home=home, status=status, message=str(error)), status)


def _host_names(hosts: Collection[str]) -> set[str]:
    names = {host: _host_name(host.strip().rpartition("//")[2]) for host in hosts}
    if unreadable := [host for host, name in names.items() if not name or "*" in name]:
        raise DefinitionError(f"{unreadable[0]!r} is not a host name. Name each in full, as in runbook.example.com.")
    return set(names.values())


def _host_name(host: str) -> str:
    """Without its port, in lower case. Nothing if it can't be read."""
    try:
        return (urlsplit(f"//{host}").hostname or "").rstrip(".")
    except ValueError:
        return ""

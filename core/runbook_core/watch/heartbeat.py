"""Pings for an outside monitor, as Healthchecks takes them: it notices when everything here is dead."""

from typing import Literal
from urllib.parse import SplitResult, urlsplit

from runbook_core.contract.errors import DefinitionError
from runbook_core.contract.text import cut, plain
from runbook_core.watch.routes import Undelivered, hushed

Signal = Literal["start", "success", "fail"]

PING_SECONDS = 4
MAX_BODY_CHARS = 10_000


def check_heartbeat(url: str) -> SplitResult:
    try:
        parts = urlsplit(url.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts
    except ValueError:
        pass
    raise DefinitionError("The heartbeat URL can't be used. It should look like https://hc-ping.com/<uuid>.")


def ping(url: str, signal: Signal, body: str = "") -> None:
    import requests

    parts = check_heartbeat(url)
    if signal != "success":
        parts = parts._replace(path=f"{parts.path.rstrip('/')}/{signal}")
    data = cut(plain(body, keep_newlines=True), MAX_BODY_CHARS).encode()
    headers = {"Content-Type": "text/plain; charset=utf-8"}
    try:
        with hushed():
            answer = requests.post(parts.geturl(), data=data, headers=headers, timeout=PING_SECONDS)
    except Exception as error:
        # Its text would quote the URL.
        raise Undelivered(f"the heartbeat's {signal} ping failed with {type(error).__name__}") from None
    if not answer.ok:
        raise Undelivered(f"the heartbeat's {signal} ping was answered with HTTP {answer.status_code}")

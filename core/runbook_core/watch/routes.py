"""Where alerts go. A URL is a secret: a route is known by its scheme and a short digest, and no error quotes it."""

import hashlib
import inspect
import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from runbook_core.contract.errors import DefinitionError
from runbook_core.contract.text import cut, plain
from runbook_core.decide.masking import Masker, secret_values
from runbook_core.watch.background import in_background
from runbook_core.watch.news import Message

if TYPE_CHECKING:
    from apprise import Apprise

Destination = str | Callable[[str], Any]
Alerts = Destination | Iterable[Destination] | None

_SCHEME = re.compile(r"[a-z][a-z0-9]{0,19}(?=://)", re.IGNORECASE)
# A password that a person chose could be guessed from a digest. Left out, it can also change without a new cursor.
_PASSWORD = re.compile(r"(?<=://)([^:/@]*):.*(?=@)|[?&]pass(?:word)?=[^&]*")
# A chat service acts on these even in plain text.
_MENTION = re.compile(r"(?<!\w)@(?=(?:everyone|here|channel|all|room)\b)|(?<=<)@")
_TYPES = {"alert": "failure", "reminder": "warning", "recovery": "success"}
_LIBRARIES = ("apprise", "urllib3", "requests", "requests_oauthlib", "oauthlib")

_overheard: ContextVar[list[str] | None] = ContextVar("overheard", default=None)


class Undelivered(Exception):
    """Its text holds no secret."""

    def __init__(self, reason: str, *, transient: bool = True) -> None:
        super().__init__(reason)
        self.transient = transient


@dataclass(frozen=True)
class Route:
    name: str
    destination: Destination = field(repr=False)

    def check(self) -> None:
        if isinstance(self.destination, str):
            _service(self.destination)

    def send(self, message: Message, seconds: float) -> None:
        if isinstance(self.destination, str):
            send = partial(_notify, _service(self.destination), message)
        else:
            send = partial(_call, self.destination, message)
        try:
            in_background(send).result(seconds)
        except TimeoutError:
            raise Undelivered(f"it gave no answer within {seconds:g} s") from None


def routes_to(alerts: Alerts, salt: str) -> list[Route]:
    given = [alerts] if isinstance(alerts, str) or callable(alerts) else alerts or ()
    routes: dict[str, Route] = {}
    for destination in given:
        destination = destination.strip() if isinstance(destination, str) else destination
        if any(route.destination == destination for route in routes.values()):
            continue
        kind, identity = _identify(destination)
        # Two lambdas, or two URLs that differ in their password, are told apart by their order.
        while (name := f"{kind}-{digest(salt, identity)}") in routes:
            identity += "'"
        routes[name] = Route(name, destination)
    return list(routes.values())


def check_alerts(alerts: Alerts) -> None:
    """Refuse a URL that could never get an alert. Nothing is sent."""
    for route in routes_to(alerts, ""):
        try:
            route.check()
        except Undelivered as error:
            raise DefinitionError(f"An alert URL can't be used: {error}.") from None


def error_line(error: BaseException, secrets: Iterable[str] = ()) -> str:
    mask = Masker([*secrets, *secret_values(os.environ)])
    return cut(plain(mask(f"{type(error).__name__}: {error}")), 500)


def _identify(destination: Destination) -> tuple[str, str]:
    if isinstance(destination, str):
        scheme = _SCHEME.match(destination)
        return scheme[0].lower() if scheme else "url", _PASSWORD.sub(r"\1", destination)
    if not callable(destination):
        raise DefinitionError(f"An alert goes to an Apprise URL or a function, not to a {type(destination).__name__}.")
    function: Any = destination.func if isinstance(destination, partial) else destination
    # By its file, since the name of its module depends on who loaded it.
    file = os.path.basename(function.__code__.co_filename) if hasattr(function, "__code__") else ""
    return "function", f"{file}:{getattr(function, '__qualname__', type(function).__qualname__)}"


def digest(salt: str, identity: str) -> str:
    return hashlib.sha256(ascii((salt, identity)).encode()).hexdigest()[:8]


def _call(function: Callable[[str], Any], message: Message) -> None:
    try:
        answer = function(str(message))
        if inspect.iscoroutine(answer):
            import asyncio

            answer = asyncio.run(answer)
    except Exception as error:
        # An HTTP client's error quotes the URL that the function posted to, in whole or by its path.
        said = re.sub(r"\S*/\S*", "***", error_line(error))
        raise Undelivered(f"it raised {said}") from None
    if answer is False:
        raise Undelivered("it returned False")


def _service(url: str) -> "Apprise":
    if not (scheme := _SCHEME.match(url)):
        raise Undelivered("it does not start with a scheme, as slack://... and mailto://... do", transient=False)
    from apprise import Apprise, AppriseAsset

    service = Apprise(asset=AppriseAsset(async_mode=False))
    with hushed():
        try:
            added = service.add([url])
        except Exception:
            added = False
    if not added:
        hint = "For a plain webhook, write json:// or jsons://" if scheme[0].startswith("http") else ""
        hint = hint or "Compare it with Apprise's documentation of that service"
        raise Undelivered(f"Apprise does not accept this {scheme[0]}:// URL. {hint}", transient=False)
    return service


def _notify(service: "Apprise", message: Message) -> None:
    title, text = (_MENTION.sub("@\N{ZERO WIDTH SPACE}", part) for part in (message.title, message.text))
    # Declared as text, it is escaped for a service that takes HTML or Markdown.
    with hushed() as said:
        try:
            if service.notify(text or title, title, _TYPES[message.kind], body_format="text"):
                return
        except Exception as error:
            raise Undelivered(f"Apprise raised {type(error).__name__}") from None
    if answer := re.search(r"error=([1-5]\d\d)\b", " ".join(said)):
        status = int(answer[1])
        raise Undelivered(f"it answered HTTP {status}", transient=status >= 500 or status in (408, 429))
    raise Undelivered("it could not be reached, or refused the message")


@contextmanager
def hushed() -> Iterator[list[str]]:
    """These libraries log hosts and paths. What they say on this thread is kept from every handler."""
    for name in list(logging.root.manager.loggerDict):
        if name.partition(".")[0] in _LIBRARIES:
            logging.getLogger(name).addFilter(_is_not_ours)
    said: list[str] = []
    token = _overheard.set(said)
    try:
        yield said
    finally:
        _overheard.reset(token)


def _is_not_ours(record: logging.LogRecord) -> bool:
    if (said := _overheard.get()) is not None and record.levelno >= logging.WARNING:
        said.append(record.getMessage())
    return said is None

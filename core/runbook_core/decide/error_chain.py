"""Walks an exception's causes, contexts and group members, and reads each one without trusting or importing it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

MAX_LINKS = 24
MAX_MEMBERS = 8

_STATUS_IN_WORDS = re.compile(r"(?:[Ss]tatus(?:[ _]?[Cc]ode)?|HTTP(?: [Ee]rror)?)[ :=]{1,3}([1-5]\d\d)\b")
_CODE_NAMES = (
    *("sqlstate", "pgcode", "sqlite_errorname"),  # DB-API drivers
    *("errno", "verify_code", "returncode", "exit_status", "smtp_code"),
    "error_code",  # Azure
)


@dataclass(frozen=True, slots=True)
class Link:
    """One exception of a chain."""

    error: BaseException
    relation: str  # to the link that led here, as a line of the report begins
    message: str
    status: int | None  # HTTP
    codes: tuple[str, ...]  # each as name=value
    body: str  # of a response that is in memory, unless the message shows it


def attribute(thing: object, name: str) -> Any:
    try:
        return getattr(thing, name, None)
    except Exception:
        return None


def entry(mapping: Any, key: str) -> Any:
    try:
        return None if mapping is None else mapping.get(key)
    except Exception:
        return None


def shown(value: object) -> str:
    try:
        return str(value)
    except Exception as problem:
        return f"<its text raised {type(problem).__name__}>"


def held_by(error: BaseException) -> BaseException | None:
    """The exception that a client keeps inside its own, which makes it the cause even without `raise from`."""
    own = vars(error)
    held = (*error.args[:4], *map(own.get, ("orig", "reason", "inner_exception", "error")))
    for candidate in (*held, entry(own.get("kwargs"), "error")):
        if isinstance(candidate, BaseException):
            return candidate
    return None


def links_of(error: BaseException) -> list[Link]:
    """The error and what lies behind it, each once, outermost first."""
    links: list[Link] = []
    seen: set[int] = set()
    pending = [("", error)]
    while pending and len(links) < MAX_LINKS:
        relation, current = pending.pop()
        if id(current) not in seen:
            seen.add(id(current))
            links.append(_read(current, relation))
            pending += reversed(list(_behind(current)))
    if len(links) == MAX_LINKS and pending and id(root := _root_of(pending[-1][1])) not in seen:
        links.append(_read(root, "... first caused by "))
    return links


def _root_of(error: BaseException) -> BaseException:
    seen = set()
    while id(error) not in seen:
        seen.add(id(error))
        error = next((behind for _, behind in _behind(error)), error)
    return error


def _behind(error: BaseException) -> Iterator[tuple[str, BaseException]]:
    if isinstance(error, BaseExceptionGroup):
        members = error.exceptions
        if len(members) > MAX_MEMBERS:  # one of each type first, so that a thousand alike don't hide another
            members = (*{type(member): member for member in reversed(members)}.values(), *members[:MAX_MEMBERS])
        for member in members[:MAX_MEMBERS]:
            yield "including ", member
    for cause in (error.__cause__, held_by(error)):
        if cause is not None:
            yield "caused by ", cause
    if error.__context__ is not None and not error.__suppress_context__:
        yield "while handling ", error.__context__


def _read(error: BaseException, relation: str) -> Link:
    message = shown(error).rstrip()
    if isinstance(notes := vars(error).get("__notes__"), list):
        message = "\n".join([message, *map(shown, notes)])
    response = attribute(error, "response")
    status = _status(error, response, message)
    codes = tuple(f"{name}={value}" for name, value in _codes(error, response) if isinstance(value, int | str))
    return Link(error, relation, message, status, codes, _body(error, response, message))


def _status(error: BaseException, response: object, message: str) -> int | None:
    for holder in (error,) if response is None else (response, error):
        for name in ("status_code", "status", "code"):
            status = attribute(holder, name)
            if isinstance(status, int) and 100 <= status <= 599:
                return int(status)
    if isinstance(status := entry(entry(response, "ResponseMetadata"), "HTTPStatusCode"), int):
        return status
    found = _STATUS_IN_WORDS.search(message, 0, 1000)
    return int(found[1]) if found else None


def _codes(error: BaseException, response: object) -> Iterator[tuple[str, object]]:
    for name in _CODE_NAMES:
        if (value := attribute(error, name)) is not None:
            yield "sqlstate" if name == "pgcode" else name, attribute(value, "value") or value
    if isinstance(response, Mapping):  # botocore
        yield "code", entry(entry(response, "Error"), "Code")
    if isinstance(details := vars(error).get("_errors"), list | tuple) and details:  # Google
        yield "code", entry(details[0], "reason")
    if len(error.args) == 2 and not isinstance(error, OSError) and type(error).__module__ != "builtins":
        first = error.args[0]
        if isinstance(first, int):  # MySQL's and SQL Server's drivers
            yield "code", first
        elif isinstance(first, str) and re.fullmatch(r"(?:\d\w|HY|IM)[0-9A-Z]{3}", first):  # ODBC
            yield "sqlstate", first
    if vendor := re.match(r"(?:ORA|DPY)-\d{4,5}", shown(attribute(error.args[0], "full_code")) if error.args else ""):
        yield "code", vendor[0]
    if isinstance(refused := vars(error).get("recipients"), dict):  # smtplib
        yield from {
            ("smtp_code", reply[0]) for reply in list(refused.values())[:1] if isinstance(reply, tuple) and reply
        }


def _body(error: BaseException, response: object, message: str) -> str:
    """Clients keep a body that was read in `_content`. Their public names for it would read a stream."""
    content = entry(attribute(response, "__dict__"), "_content")
    if not isinstance(content, bytes):
        return ""
    body = content.decode(errors="replace").strip()
    is_shown = body in message or vars(error).get("_errors")
    return "" if is_shown else body

"""Whether an error proves that a call never left. A wrong yes repeats a write, so every doubt is a no."""

import errno
import re
import socket
from collections.abc import Sequence
from traceback import walk_tb

from runbook_core.decide.error_chain import MAX_LINKS, Link, attribute, held_by, shown

_MAX_MEMBERS = 100
# Drivers written in C, and some clients, keep only the system's words for the error.
_CONNECT_ERRORS = {"OperationalError", "InterfaceError", "ConnectError", "ConnectionError"}
_NOT_REACHED = re.compile(
    r"connection refused|actively refused|could not translate host name|failed to resolve host"
    r"|name or service not known|failure in name resolution|nodename nor servname|getaddrinfo failed"
    r"|all connection attempts failed",
    re.IGNORECASE,
)
_UNDER_WAY = re.compile("Timeout|Reset|Aborted|Disconnected|BrokenPipe|Incomplete|Protocol|ReadError|WriteError")


def never_sent(links: Sequence[Link]) -> bool:
    return _was_turned_away(links[0].error, MAX_LINKS) and not any(map(_may_have_left, links))


def _was_turned_away(error: BaseException, depth: int) -> bool:
    """An implicit context is never followed: clients hold what they wrap, or repeat its words."""
    if not depth:
        return False
    if isinstance(error, BaseExceptionGroup):
        members = error.exceptions
        return len(members) <= _MAX_MEMBERS and all(_was_turned_away(member, depth // 2) for member in members)
    if isinstance(error, ConnectionRefusedError | socket.gaierror):
        return True
    if (cause := error.__cause__ if error.__cause__ is not None else held_by(error)) is not None:
        return _was_turned_away(cause, depth - 1)
    if isinstance(error, OSError):
        each_address = vars(error).get("errors")  # paramiko
        if isinstance(each_address, dict) and each_address:
            return all(isinstance(one, ConnectionRefusedError) for one in each_address.values())
        return bool(attribute(error, "errno") == errno.ECONNREFUSED)
    return type(error).__name__ in _CONNECT_ERRORS and _NOT_REACHED.search(shown(error), 0, 400) is not None


def _may_have_left(link: Link) -> bool:
    """Whether something answered or was under way: the refusal may be that of a second try, or of a redirect."""
    answered = link.status or any(code.startswith(("sqlstate=", "smtp_code=")) for code in link.codes)
    return bool(answered or _UNDER_WAY.search(type(link.error).__name__) or _followed_a_request(link.error))


def _followed_a_request(error: BaseException) -> bool:
    """Clients redirect and retry by themselves, and only their frames show that they did."""
    for frame, _ in walk_tb(error.__traceback__):
        function = frame.f_code.co_name
        if function in ("resolve_redirects", "http_error_302"):  # requests, urllib
            return True
        if function in ("_send_handling_redirects", "_request") and _is_filled(frame.f_locals.get("history")):
            return True  # httpx, aiohttp
        if function == "_send_request" and frame.f_locals.get("attempts", 1) != 1:  # botocore
            return True
        if function == "urlopen":  # urllib3
            earlier = [attribute(one, "error") for one in attribute(frame.f_locals.get("retries"), "history") or ()]
            if not all(failure is not None and _was_turned_away(failure, MAX_LINKS) for failure in earlier):
                return True
    return False


def _is_filled(history: object) -> bool:
    return isinstance(history, list) and bool(history)

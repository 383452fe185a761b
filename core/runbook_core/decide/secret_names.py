"""Which names hold a secret, and which values look like one."""

import re
from enum import Enum, auto
from functools import lru_cache


class Holds(Enum):
    PASSWORD = auto()  # chosen by a person, so it may look like any word
    TOKEN = auto()  # made by a machine
    MAYBE = auto()  # a secret only if the value looks like one


NAME_STEMS = ("pass", "pw", "secret", "token", "key", "auth", "cred", "cookie", "sig", "session", "jwt", "webhook")
"""Every name that holds a secret contains one of these."""

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ENCODINGS = {"value", "b", "base", "hex", "json", "data", "header", "string", "str", "hash", "pem", "provided"}
_STAGES = {"prod", "production", "staging", "dev", "test", "old", "new", "confirm", "confirmation"}
_COMPLAINTS = {"invalid", "expired", "missing", "bad", "unexpected", "unknown", "unrecognized", "no", "has", "use"}
_POSITIONS = {"page", "next", "continuation", "pagination", "paging", "cursor", "sync", "resume", "delta", "skip"}
_PLAIN_KEYS = {
    *("primary", "foreign", "unique", "duplicate", "partition", "sort", "range", "hash", "row", "start", "last"),
    *("object", "s", "file", "blob", "cache", "idempotency", "dedup", "routing", "asset", "run", "public", "host"),
    *("evaluated", "such", "source", "item", "output"),
}
_SECRET_KEY = re.compile(
    r"(?:api|secret|private|access|account|sign(?:ing)?|encryption|license|subscription|fernet|master|client|auth"
    r"|app(?:lication)?|shared|ssh|session|service|admin|hmac|customer|functions|consumer)keys?$|keyfile(?:dict|json)$"
)
_NOT_VALUES = {"", "none", "null", "nil", "true", "false", "yes", "no", "on", "off", "undefined", "required", "?", "%s"}
_PLACEHOLDER = re.compile(r"%\(\w+\)s|\$\d+|:[a-z_]+|\*+")
_OPAQUE = re.compile(r"[\w+=~-]{16,}|[A-Za-z0-9+/]{30,}={1,2}", re.ASCII)
_SLUG = re.compile(r"(?:(?:[A-Z]?[a-z]++|[A-Z]++|v?\d++)(?:[-_=]|$))++")


@lru_cache(maxsize=1024)
def holds(name: str) -> Holds | None:
    """What a field, header, option or variable of this name holds, going by its last words."""
    words = [word.lower() for word in _WORDS.findall(name)]
    if _SECRET_KEY.search("".join(words)) and not _COMPLAINTS.intersection(words):
        return Holds.TOKEN
    while words and (words[-1] in _ENCODINGS or words[-1] in _STAGES):
        words.pop()
    if not words:
        return None
    joined, last, before = "".join(words), words[-1], words[-2] if len(words) > 1 else ""
    if before in _COMPLAINTS:
        return Holds.MAYBE if last in ("token", "key", "password", "secret") else None
    if joined.endswith(("password", "passwords", "passwd", "passphrase", "passcode", "pwd")) or last in ("pass", "pw"):
        return None if joined == "oldpwd" else Holds.PASSWORD
    if joined.endswith("token"):
        return None if before in _POSITIONS or joined.removesuffix("token") in _POSITIONS else Holds.TOKEN
    if joined.endswith(("secret", "secrets", "credential", "credentials", "authorization", "signature", "sessionid")):
        return Holds.TOKEN
    if last in ("auth", "creds", "cookie", "cookies", "sig", "jwt") or _SECRET_KEY.search(joined):
        return Holds.TOKEN
    if joined.endswith(("webhook", "webhookurl", "secretkeybase")):
        return Holds.TOKEN
    return Holds.MAYBE if last == "key" and before and before not in _PLAIN_KEYS | _POSITIONS else None


def is_blank(value: str) -> bool:
    """Whether this only stands where a value would: a flag, a placeholder or a mask."""
    return value.lower() in _NOT_VALUES or _PLACEHOLDER.fullmatch(value) is not None


def is_opaque(value: str) -> bool:
    """Whether this looks made by a machine, and not like a path, a key of ours or words and dates joined up."""
    if not _OPAQUE.fullmatch(value):
        return False
    return not _SLUG.fullmatch(value)

"""What an error suggests about its cause. A smell only starts a trial, so a wrong one costs little."""

import errno
import re
import socket

from runbook_core.decide.error_chain import Link

LOST_LOCK = "lost lock"
"""The one smell that speaks of a second writer, and so of wrong writes rather than missing ones."""

# For each smell, the codes and the names of types that carry it.
_MARKS = {
    "disk full": (f"errno={errno.ENOSPC}", "sqlstate=53100", "sqlite_errorname=SQLITE_FULL"),
    "read-only storage": (f"errno={errno.EROFS}", "sqlstate=25006", "sqlite_errorname=SQLITE_READONLY"),
    "out of file handles": (f"errno={errno.EMFILE}", f"errno={errno.ENFILE}"),
    "missing module": ("ImportError",),
    "broken code": ("NameError", "SyntaxError", "sqlstate=42601", "sqlstate=42883"),
    "missing column": ("sqlstate=42703", "sqlstate=42S22"),
    "missing table": ("sqlstate=42P01", "sqlstate=42S02", "NoSuchTableError"),
    "missing credentials": ("NoCredentialsError", "DefaultCredentialsError", "CredentialUnavailableError"),
    "expired token": ("RefreshError", "TokenRetrievalError"),
    "quota": (f"errno={errno.EDQUOT}",),
    "poisoned database session": ("PendingRollbackError", "sqlstate=25P02"),
    "database unavailable": ("sqlstate=57P01", "sqlstate=57P02", "sqlstate=57P03", "sqlstate=53300"),
    "corrupt database": ("sqlite_errorname=SQLITE_CORRUPT", "sqlite_errorname=SQLITE_NOTADB", "sqlstate=XX001"),
    "resolver down": (f"errno={socket.EAI_AGAIN}",),
    "network down": (f"errno={errno.ENETDOWN}", f"errno={errno.ENETUNREACH}", "ProxyError"),
}
_SMELL_OF_MARK = {mark: smell for smell, marks in _MARKS.items() for mark in marks}

# For each smell, phrases that carry it. A * stands for a few words.
_PHRASES = {
    "disk full": "no space left|disk full|disk is full|not enough space|insufficient storage|out of disk",
    "read-only storage": "read-only file system|read only replica|read-only transaction|readonly database",
    "out of file handles": "too many open files",
    "missing module": "no module named|cannot open shared object",
    "missing column": "no such column|unknown column|no column named|invalid column name|column*does not exist"
    "|invalid identifier|unrecognized name:",
    "missing table": "no such table|relation*does not exist|table*doesn't exist|invalid object name"
    "|table or view does not exist",
    "expired token": "expiredtoken|tokenexpired|expiredauth|token*expired|expired*token|credentials*expired"
    "|session*expired|password*expired|key*expired|invalid_grant",
    "quota": "quota|insufficient credit|billing*disabled|payment required",
    "clock skew": "skew|not yet valid|used too early|signature expired|issued in the future",
    "poisoned database session": "transaction is aborted|connection is closed|connection already closed"
    "|closed database|server has gone away|queuepool limit",
    "database unavailable": "too many connections|too many clients|database system is",
    "corrupt database": "disk image is malformed",
    "resolver down": "temporary failure in name resolution",
    "network down": "network is unreachable",
    LOST_LOCK: "lock*no longer|lock*not owned|locknotowned|lock*was lost|lost*the lock|lease*was lost|leaselost"
    "|lease*has expired|leaseidmismatch|producerfenced|has been fenced",
}
_CUES = [
    (phrase.partition("*")[0], phrase.replace("*", ".{0,120}?") if "*" in phrase else None, smell)
    for smell, phrases in _PHRASES.items()
    for phrase in phrases.split("|")
]
_THROTTLING = (
    *("throttl", "too many requests", "toomanyrequests", "rate limit", "ratelimit", "rate_limit", "rate-limit"),
    *("rate exceeded", "slowdown", "slow down", "requestlimitexceeded", "request_limit_exceeded", "serverbusy"),
    *("throughputexceeded", "resource_exhausted", "request rate"),
)
# What an error quotes, such as a statement, a row, an address or a file's name, says nothing of its cause.
_QUOTED_DATA = re.compile(r"\[sql: .*|\ndetail: .*|input_value=[^\n]*|/[^\s\"'<>]*", re.DOTALL)


def telling_words(link: Link) -> str:
    """The part of a link in which a cause may be named, in lower case."""
    message = "" if isinstance(link.error, KeyError) else _QUOTED_DATA.sub("", link.message[:1000].lower())
    return f"{type(link.error).__name__} {' '.join(link.codes)} {link.body[:1000]} ".lower() + message


def shared_smell(link: Link, words: str) -> str | None:
    for mark in (*link.codes, *[kind.__name__ for kind in type(link.error).__mro__]):
        if mark in _SMELL_OF_MARK:
            return _SMELL_OF_MARK[mark]
    for cue, pattern, smell in _CUES:
        if cue in words and (pattern is None or re.search(pattern, words)):
            return smell
    return None


def is_throttling(link: Link, words: str) -> bool:
    return link.status == 429 or any(phrase in words for phrase in _THROTTLING)

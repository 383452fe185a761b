"""Users' text, made safe to store and print."""

import re

_UNSAFE = r"\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
_UNSAFE_IN_BLOCK = re.compile(f"[{_UNSAFE}]")
_UNSAFE_IN_LINE = re.compile(f"[\\n{_UNSAFE}]")


def plain(text: str, keep_newlines: bool = False) -> str:
    """Spell control characters, bidi overrides and lone surrogates as backslash escapes."""
    if text.isprintable():
        return text
    unsafe = _UNSAFE_IN_BLOCK if keep_newlines else _UNSAFE_IN_LINE
    return unsafe.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def cut(text: str, limit: int) -> str:
    """At most `limit` characters: the head, how much was left out, and the tail."""
    if len(text) <= limit:
        return text
    kept = limit - len(_gap(len(text)))
    if kept < 2:
        return (text[: max(limit - 1, 0)] + "…")[:limit]
    tail = max(kept // 3, 1)
    return text[: kept - tail] + _gap(len(text) - kept) + text[-tail:]


def _gap(left_out: int) -> str:
    return f" [{left_out:,} characters cut] "

"""Keys, and the form of an item's id that is safe in a key, a file name and a database column."""

import re
from urllib.parse import quote, unquote

UNDATED = "-"
"""Stands for the date in a queue job, whose items are due once ever."""

_UNSAFE = re.compile(r"[%|/\\\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def escape_id(item_id: str) -> str:
    """Percent-encode separators, control characters and lone surrogates. No two ids give the same token."""
    if item_id.isalnum() or not _UNSAFE.search(item_id):
        return item_id
    return _UNSAFE.sub(lambda unsafe: quote(unsafe[0], safe="", errors="surrogatepass"), item_id)


def unescape_id(token: str) -> str:
    return unquote(token, errors="surrogatepass") if "%" in token else token


def key_suffix(label: str, output: str, version: int) -> str:
    """What follows the item's token in a key."""
    return f"|{label}|{output}|v{version}"

"""What a step may return for a target to store."""

from collections.abc import Iterable, Mapping, Set
from pathlib import Path
from typing import Any

_FILE_CONTENT = "str, bytes, a file object, a Path, or an iterable of str or bytes chunks"
_TABLE_CONTENT = "a mapping of column names to values, or an iterable of them (an empty list for no rows)"


def as_bytes(content: Any) -> bytes:
    """The whole content, read before the store is touched, so that a source that fails midway leaves nothing."""
    if isinstance(content, str | bytes | bytearray | memoryview):
        return _chunk(content)
    if isinstance(content, Path):
        return content.read_bytes()
    if hasattr(content, "read"):
        # A buffer that was just filled stands at its end, and would be stored as an empty file.
        if hasattr(content, "seekable") and content.seekable():
            content.seek(0)
        return _chunk(content.read())
    if isinstance(content, Set) or not _iterates_its_content(content):
        raise _wrong(content, _FILE_CONTENT)
    return b"".join(map(_chunk, content))


def as_rows(content: Any) -> list[dict[str, Any]]:
    """All rows, which have the same columns."""
    if isinstance(content, Mapping):
        content = [content]
    elif isinstance(content, str | bytes) or not (_iterates_its_content(content) or hasattr(content, "fetchall")):
        raise _wrong(content, _TABLE_CONTENT)
    rows: list[dict[str, Any]] = []
    for number, row in enumerate(content, 1):
        if not isinstance(row, Mapping):
            raise TypeError(f"Row {number} is of type {type(row).__name__}. Return {_TABLE_CONTENT}.")
        if not row:
            raise ValueError(f"Row {number} has no columns. Return {_TABLE_CONTENT}.")
        if rows and row.keys() != rows[0].keys():
            uneven = ", ".join(sorted(map(repr, set(row) ^ set(rows[0]))))
            raise ValueError(f"Rows 1 and {number} have different columns: only one of them has {uneven}.")
        rows.append(dict(row))
    return rows


def _iterates_its_content(content: Any) -> bool:
    """A mapping or a data frame is iterable too, but yields only its labels."""
    return isinstance(content, Iterable) and not hasattr(content, "keys")


def _chunk(chunk: Any) -> bytes:
    if isinstance(chunk, str):
        return chunk.encode()
    if isinstance(chunk, bytes | bytearray | memoryview):
        return bytes(chunk)
    raise TypeError(f"A chunk of the content is of type {type(chunk).__name__}. Return {_FILE_CONTENT}.")


def _wrong(content: Any, wanted: str) -> TypeError:
    if content is None:
        return TypeError(f"The step returned None, so it produced nothing. Return {wanted}.")
    return TypeError(f"The step returned a value of type {type(content).__name__}. Return {wanted}.")

"""Path templates, which give each key a path of its own."""

import re
from functools import lru_cache
from hashlib import sha256
from itertools import pairwise
from string import Formatter
from urllib.parse import quote

from runbook_core.contract.errors import DefinitionError, did_you_mean
from runbook_core.contract.keys import UNDATED, escape_id
from runbook_core.contract.target import Piece

PLACEHOLDERS = ("item", "period", "output", "version", "job")

# File systems allow 255 bytes, and obstore appends `#<number>` while it writes.
_MAX_NAME_BYTES = 248
_MAX_TOKEN_BYTES = 160
_DIGEST_LENGTH = 32
_LONGEST_LABEL = "2000-01-01T00:00Z"

# What obstore or some file system reserves, hides, trims or ignores. Spelled out, not taken from Unicode's
# categories: those change with Python's version, and a changed name is a second delivery.
_UNSAFE_IN_NAME = re.compile(r'[#:*?"<>\u200b-\u200f\u2028-\u202e\u2060-\u206f\ufeff]|^[. ]|[. ]\Z')
_UNSAFE_IN_TEMPLATE = re.compile(r"[#\\\x00-\x1f\x7f\ud800-\udfff]")
_FIELD = re.compile(r"\{(\w+)\}")


def file_token(text: str) -> str:
    """The text as it stands in a path: itself where that is safe. No two texts give the same token."""
    token = text if text.isalnum() else _UNSAFE_IN_NAME.sub(_percent_encoded, escape_id(text))
    encoded = token.encode()
    if 0 < len(encoded) <= _MAX_TOKEN_BYTES:
        return token
    # Escaping never produces `%~`, so a shortened token can't equal a whole one.
    start = encoded[: _MAX_TOKEN_BYTES - _DIGEST_LENGTH - 2].decode(errors="ignore")
    return f"{start}%~{sha256(encoded).hexdigest()[:_DIGEST_LENGTH]}"


def _percent_encoded(unsafe: re.Match[str]) -> str:
    return "%2E" if unsafe[0] == "." else quote(unsafe[0])


@lru_cache(maxsize=256)
def _around_item(template: str, job: str, output: str, version: int, period: str) -> list[str]:
    """The filled template, cut at each `{item}`, so that a piece costs one join."""
    values = {"job": file_token(job), "output": file_token(output), "version": version, "period": period}
    return [part.format_map(values) for part in template.split("{item}")]


class PathTemplate:
    """A relative path with placeholders."""

    def __init__(self, text: str) -> None:
        if not isinstance(text, str):
            raise DefinitionError(f"The path must be text such as '{{item}}/{{period}}.csv', not {text!r}.")
        self.text = text
        self._check_placeholders()
        self._segments = [segment for segment in text.split("/") if segment not in ("", ".")]
        self._normal = "/".join(self._segments)
        self._check_shape()
        self.item_depths = [depth for depth, segment in enumerate(self._segments) if "{item}" in segment]
        """Which of a path's names, counted from 0, hold the item's id."""

    def path(self, piece: Piece) -> str:
        parts = _around_item(self._normal, piece.job, piece.output, piece.version, piece.period)
        return file_token(piece.item).join(parts)

    def pattern(self, job: str, output: str, version: int, dated: bool) -> str:
        """The paths of one output, with its variable parts left open. Refuses an output whose keys could collide."""
        if dated and "{period}" not in self._normal:
            raise self._refusal("has no {period}, so every date of an item would land in one file.")
        if version > 1 and "{version}" not in self._normal:
            raise self._refusal(f"has no {{version}}, so version {version} of {output!r} would land on version 1.")
        self._check_separators({"job": file_token(job), "output": file_token(output), "version": str(version)})
        longest = self.path(Piece(job, "x" * _MAX_TOKEN_BYTES, _LONGEST_LABEL, output, version, ""))
        if any(len(name.encode()) > _MAX_NAME_BYTES for name in longest.split("/")):
            raise self._refusal("leaves too little room for a long id in one name. Shorten it, or split it with '/'.")
        # Names that differ only in case are one place on some file systems.
        parts = _around_item(self._normal, job.casefold(), output.casefold(), version, "{period}" if dated else UNDATED)
        return "{item}".join(parts)

    def _check_placeholders(self) -> None:
        try:
            parsed = list(Formatter().parse(self.text))
        except ValueError:
            raise self._refusal("has a brace that is not part of a placeholder.") from None
        for literal, name, spec, conversion in parsed:
            if "{" in literal or "}" in literal:
                raise self._refusal("has a brace that is not part of a placeholder.")
            if name is not None and name not in PLACEHOLDERS:
                known = ", ".join(f"{{{placeholder}}}" for placeholder in PLACEHOLDERS)
                hint = did_you_mean(name, PLACEHOLDERS) or did_you_mean(name, ["date"]).replace("date", "period")
                raise self._refusal(f"has the unknown placeholder {{{name}}}.{hint} There are {known}.")
            if spec or conversion or f"{{{name}:}}" in self.text:
                raise self._refusal(f"gives {{{name}}} a format spec, which could make two keys alike. Remove it.")

    def _check_shape(self) -> None:
        if re.match(r"/|~/|[A-Za-z]:/|\w+://", self.text):
            raise self._refusal("is absolute. Put the folder or bucket in the root, and make the path relative to it.")
        if ".." in self._segments:
            raise self._refusal("has '..', which would leave the root.")
        if unsafe := _UNSAFE_IN_TEMPLATE.search(self.text):
            raise self._refusal(f"has {unsafe[0]!r}, which not every store allows in a name.")
        if "{item}" not in self.text:
            raise self._refusal("has no {item}, so all items would land in one file.")
        if self.text.endswith("/"):
            raise self._refusal("ends with '/', so it names no file.")
        for left, right in pairwise(_FIELD.finditer(self.text)):
            if left.end() == right.start():
                raise self._refusal(f"is ambiguous: nothing separates {left[0]} from {right[0]}. Put '/' between them.")

    def _check_separators(self, values: dict[str, str]) -> None:
        """An id can hold any separator, so what shares a name with it has to end where its separator first shows."""
        for depth in self.item_depths:
            parts = _FIELD.split(self._segments[depth])
            fields = parts[1::2]
            for position, field in enumerate(fields):
                if field not in values:
                    continue
                value = values[field]
                if position < fields.index("item"):
                    separator = parts[2 * position + 2]
                    clear = (value + separator).find(separator) == len(value)
                else:
                    separator = parts[2 * position]
                    clear = (separator + value).rfind(separator) == 0
                if not clear:
                    raise self._refusal(
                        f"is ambiguous: {separator!r} separates {{{field}}} from {{item}}, but is also part of"
                        f" {value!r}, so another {field}'s file could get the same name. Use '/' or another separator."
                    )

    def _refusal(self, cause: str) -> DefinitionError:
        return DefinitionError(f"The path {self.text!r} {cause}")

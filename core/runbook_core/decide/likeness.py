"""A signature that errors share when they differ only in their particulars."""

import re
from collections.abc import Sequence
from hashlib import blake2b
from itertools import pairwise

from runbook_core.decide.error_chain import Link

_READ_CHARS = 2000
_KEPT_WORDS = 30

_APPENDIX = re.compile(r"\[parameters: .*|\ndetail: .*|\nline \d.*|input_value=[^\n]*|\?[\w%-]+=\S*|=\(.*\)", re.DOTALL)
# Quotes around the name of a part of the schema or the code are kept. Any others hold a value.
_QUOTED = re.compile(
    r"""(?P<name>(?:column|relation|table|constraint|attribute|named|name) )?(?<!\w)b?(?:'[^'\n]*+'|"[^"\n]*+")"""
)
_LABELLED_ID = re.compile(
    r"(?:request|trace|correlation|host|activity)[ _-]?id\W{1,4}[\w+/=-]++|[\w.+-]{1,64}@[\w.-]++"
)
_WORD = re.compile(r"[\w+-]++")
_CALENDAR = {
    *("mon", "tue", "wed", "thu", "fri", "sat", "sun", "am", "pm"),
    *("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"),
    *("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"),
    *("january", "february", "march", "april", "june", "july", "august", "september", "october", "november"),
    "december",
}


def signature(links: Sequence[Link], messages: Sequence[str], item_id: str | None) -> str:
    """`messages` are the links' own, masked. Order and repeats don't count: a group's members come in any order."""
    traits = {
        f"{type(link.error).__name__} {link.status} {link.codes} {_gist(link, message, item_id)}"
        for link, message in zip(links, messages, strict=True)
    }
    digest = blake2b("\n".join(sorted(traits)).encode(errors="backslashreplace"), digest_size=6).hexdigest()
    return f"{type(links[0].error).__name__[:40]}:{digest}"


def _gist(link: Link, message: str, item_id: str | None) -> str:
    if isinstance(link.error, BaseExceptionGroup):
        return ""
    text = message[:_READ_CHARS].lower()
    if item_id:
        text = _without(item_id.lower(), text)
    text = _APPENDIX.sub("", text)
    if ("'" in text or '"' in text) and not isinstance(link.error, KeyError):
        text = _QUOTED.sub(lambda quoted: quoted[0] if quoted["name"] else "", text)
    if "@" in text or "id" in text:
        text = _LABELLED_ID.sub("", text)
    return " ".join([word for word in _WORD.findall(text) if _is_constant(word)][:_KEPT_WORDS])


def _is_constant(word: str) -> bool:
    """Not a number, a date, a temporary name or a piece of hex."""
    if not word.isalpha() and not word.replace("_", "").replace("-", "").isalpha():
        return False
    return word not in _CALENDAR and not word.startswith("tmp") and (len(word) < 4 or bool(word.strip("abcdef-")))


def _without(item_id: str, text: str) -> str:
    """The id becomes a number, like other particulars, except inside a longer word."""
    pieces = text.split(item_id)
    joined = [pieces[0]]
    for before, after in pairwise(pieces):
        joined += [item_id if before[-1:].isalnum() or after[:1].isalnum() else "0", after]
    return "".join(joined)

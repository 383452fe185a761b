"""What an exception tells us: its words, its likeness to others, and what it suggests about the cause."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from itertools import islice
from typing import Any

from runbook_core.contract.text import cut, plain
from runbook_core.decide.error_chain import Link, attribute, entry, links_of
from runbook_core.decide.likeness import signature
from runbook_core.decide.masking import MASK, Masker, secret_values, secrets_in
from runbook_core.decide.secret_names import holds
from runbook_core.decide.smells import is_throttling, shared_smell, telling_words
from runbook_core.decide.unsent import never_sent

MAX_ERROR_CHARS = 4000
MAX_BODY_CHARS = 500
_MAX_SECRETS = 32  # that are sought in every link. More would still be masked where they were found.


@dataclass(frozen=True, slots=True)
class Symptom:
    text: str
    """The error and what lies behind it, verbatim but for secrets, and safe to print."""
    signature: str
    """The same for errors that differ only in ids, times, numbers and values."""
    shared: str | None = None
    """Why other items are likely to fail too."""
    throttled: bool = False
    retry_after: float | None = None
    """The seconds that the other side asked us to wait."""
    never_sent: bool = False
    """The error proves that the call never left."""


def read_error(
    error: BaseException, mask: Masker, item_id: str | None = None, *, now: datetime | None = None
) -> Symptom:
    links = links_of(error)
    if found := set(islice(_secrets_of(links), _MAX_SECRETS)):
        mask = mask.knowing(found)
    messages = [mask(_without_rejected_secrets(link)) for link in links]
    lines = [_line(link, message, mask) for link, message in zip(links, messages, strict=True)]
    told = [(link, telling_words(link)) for link in links]
    return Symptom(
        text=cut(plain("\n".join(lines), keep_newlines=True), MAX_ERROR_CHARS),
        signature=signature(links, messages, item_id),
        shared=next(filter(None, (shared_smell(link, words) for link, words in told)), None),
        throttled=any(is_throttling(link, words) for link, words in told),
        retry_after=max((wait for link in links if (wait := _retry_after(link, now)) is not None), default=None),
        never_sent=never_sent(links),
    )


def _line(link: Link, message: str, mask: Masker) -> str:
    line = f"{link.relation}{type(link.error).__name__}{': ' if message else ''}{message}"
    return f"{line}\nresponse: {cut(' '.join(mask(link.body).split()), MAX_BODY_CHARS)}" if link.body else line


def _secrets_of(links: Sequence[Link]) -> Iterator[str]:
    """What one link shows to be secret, another may quote bare. So may a server, of the request's own headers."""
    for link in links:
        yield from secrets_in(link.message)
        if link.body:
            yield from secrets_in(link.body)
            with suppress(Exception):
                sent = attribute(attribute(link.error, "request"), "headers").items()
                yield from secret_values({name: value for name, value in sent if holds(name)})


def _without_rejected_secrets(link: Link) -> str:
    """pydantic quotes the input that it rejected away from its name, and shortens it so that no rule can know it."""
    if "input_value=" not in link.message:
        return link.message
    with suppress(Exception):
        problems = iter(attribute(link.error, "errors")())
        return re.sub(
            r"input_value=.*(?=, input_type=)",
            lambda quoted: f"input_value={MASK}" if _hides_secret(next(problems), quoted[0]) else quoted[0],
            link.message,
        )
    return link.message


def _hides_secret(problem: Mapping[str, Any], quoted: str) -> bool:
    if any(holds(str(name)) for name in problem["loc"]) and problem["type"] != "missing":
        return True
    return "..." in quoted and any(secret_values({"input": problem["input"]}))


def _retry_after(link: Link, now: datetime | None) -> float | None:
    asked = attribute(link.error, "retry_after")
    if link.status and asked is None:
        response = attribute(link.error, "response")
        for headers in (
            attribute(response, "headers"),
            attribute(link.error, "headers"),
            entry(entry(response, "ResponseMetadata"), "HTTPHeaders"),
        ):
            asked = asked or entry(headers, "Retry-After") or entry(headers, "retry-after")
    if isinstance(asked, timedelta):
        asked = asked.total_seconds()
    if not isinstance(asked, str | int | float):
        return None
    with suppress(ValueError, OverflowError):
        return max(seconds, 0.0) if math.isfinite(seconds := float(asked)) else None
    with suppress(ValueError, OverflowError):
        until = parsedate_to_datetime(str(asked))
        return max((until.replace(tzinfo=until.tzinfo or UTC) - (now or datetime.now(UTC))).total_seconds(), 0.0)
    return None

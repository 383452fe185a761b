"""What an exception tells us: its words, its likeness to others, and what it suggests about the cause."""

from dataclasses import dataclass
from datetime import datetime

from runbook_core.contract.text import cut, plain
from runbook_core.decide.masking import Masker

MAX_ERROR_CHARS = 4000


@dataclass(frozen=True, slots=True)
class Symptom:
    text: str
    signature: str
    shared: str | None = None
    throttled: bool = False
    retry_after: float | None = None
    never_sent: bool = False


def read_error(
    error: BaseException, mask: Masker, item_id: str | None = None, *, now: datetime | None = None
) -> Symptom:
    name = type(error).__name__
    return Symptom(cut(plain(mask(f"{name}: {error}"), keep_newlines=True), MAX_ERROR_CHARS), name)

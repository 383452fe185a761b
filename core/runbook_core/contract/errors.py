"""Errors that name a mistake in what the user gave us. They are never an item's failure."""

from collections.abc import Iterable
from difflib import get_close_matches


class RunbookError(Exception):
    """Something that a person has to put right. The message names the cause."""


class DefinitionError(RunbookError, ValueError):
    """A job's definition, or an argument of a run, is wrong."""


class LedgerError(RunbookError):
    """The ledger can't be used."""


class NoLedger(LedgerError):
    """No run has created the ledger yet."""


class LedgerUnavailable(LedgerError):
    """The ledger did not answer, or could not write. Waiting may cure it."""


def did_you_mean(typed: str, known: Iterable[str]) -> str:
    """A sentence that suggests the nearest known name, with a leading space, or nothing."""
    by_folded = {name.casefold(): name for name in known}
    nearest = get_close_matches(typed.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""

"""What the ledger keeps of a step's return value, and what later steps are given."""

import json
from collections.abc import Iterator, Mapping
from datetime import date
from os import PathLike
from typing import Any
from uuid import UUID

from runbook_core.contract.signals import NeedsHuman
from runbook_core.contract.text import cut
from runbook_core.decide.masking import Masker

MAX_RESULT_CHARS = 2000
INCOMPLETE = "incomplete"
"""The one key of a stored result that was masked, cut or no JSON data."""


def storable(value: Any, mask: Masker) -> Any:
    if isinstance(value, str | PathLike | UUID | date):
        stored = text = str(value)
    else:
        try:
            text = json.dumps(value, allow_nan=False)
            stored = json.loads(text)
        except (TypeError, ValueError, RecursionError):
            return {INCOMPLETE: f"a {type(value).__name__}"}
    masked = mask(text)
    if masked == text and len(text) <= MAX_RESULT_CHARS:
        return stored
    return {INCOMPLETE: cut(masked, MAX_RESULT_CHARS)}


def is_incomplete(stored: Any) -> bool:
    return type(stored) is dict and stored.keys() == {INCOMPLETE}


class PartlyKnown(Mapping[str, Any]):
    """Results of which an earlier pass could not store all. A step must not go on with a masked or cut value."""

    def __init__(self, results: Mapping[str, Any], owner: str) -> None:
        self._results, self._owner = results, owner

    def __getitem__(self, name: str) -> Any:
        if is_incomplete(value := self._results[name]):
            raise NeedsHuman(
                f"the result of {name}, which the ledger holds only as {value[INCOMPLETE][:200]!r}",
                owner=self._owner,
                where="the output's target; do this step by hand, then write it off",
            )
        return value

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

"""Whether a job's changelog is in order."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date

from runbook_core.contract.dates import parse_when
from runbook_core.contract.errors import DefinitionError

_WORD = re.compile(r"[^\s:;()\[\]]+")
_MOST_WORDS_IN_A_DATE = 5


def changelog_faults(changelog: Mapping[int, str], version: int, today: date) -> list[str]:
    """`today` goes into the examples."""
    faults = []
    if version > 1 and version not in changelog:  # A first version has changed nothing.
        faults.append(f'The changelog has no entry for version {version}. Add changelog={{{version}: "{today}: ..."}}.')
    for number, entry in sorted(changelog.items()):
        if number > version:
            faults.append(f"The changelog has an entry for version {number}, but the job's version is {version}.")
        elif (words := _after_date(entry)) is None:
            faults.append(f"The changelog's entry for version {number} must begin with its date, as in {today}.")
        elif not any(map(str.isalnum, words)):
            faults.append(f"The changelog's entry for version {number} has a date, but doesn't say what changed.")
    return faults


def _after_date(entry: str) -> str | None:
    words = list(_WORD.finditer(entry))[:_MOST_WORDS_IN_A_DATE]
    for last in words:
        text = entry[words[0].start() : last.end()]
        # "Today" would be true on any day.
        if any(map(str.isdecimal, text)):
            with suppress(DefinitionError):
                parse_when(text)
                return entry[last.end() :]
    return None

"""Skip or excuse: a claim stands only if it is a valid kind and carries evidence that a reader can check."""

import json
import re
from dataclasses import dataclass
from typing import TypeGuard

from pydantic import ValidationError

from runbook_core.contract.signals import CeilingReached, ConnectionLost, NeedsHuman, SkipClaim
from runbook_core.contract.skips import Ceiling, HumanNeeded, LostConnection, Skip
from runbook_core.contract.text import cut, plain
from runbook_core.decide.error_chain import shown
from runbook_core.decide.excuses import excuse_in, is_filler, shows_lost_connection
from runbook_core.decide.masking import Masker
from runbook_core.decide.symptoms import MAX_ERROR_CHARS, read_error

MAX_EVIDENCE_CHARS = 1000
MAX_RESUME_CHARS = 4000

_ENGINE_SKIP = re.compile(r"Skip(?:ped|Test|Task|Exception|Error)?$|^SKIP$|^DownstreamTasksSkipped$")
_VALID_KINDS = "a step may claim only a lost connection, a ceiling or something that needs a human, with its evidence"


@dataclass(frozen=True, slots=True)
class Refusal:
    """Why a claim does not stand. The attempt has failed, and the work stays due."""

    reason: str


class _Refused(Exception):
    pass


def judge_claim(error: BaseException, mask: Masker, last_step: str | None) -> Skip | Refusal | None:
    """The skip that `error` proves, or why it proves none. None if it is an ordinary failure and claims nothing."""
    if isinstance(error, BaseExceptionGroup):
        return _judge_group(error, mask, last_step)
    try:
        if isinstance(error, NeedsHuman):
            return _human_needed(error, mask)
        if isinstance(error, CeilingReached):
            return _ceiling(error, mask)
        if isinstance(error, ConnectionLost):
            return _lost_connection(error, mask, last_step)
        if isinstance(error, SkipClaim):
            raise _Refused(_unfounded(error, mask, "it is no valid kind of skip"))
        if _is_engine_skip(error):
            raise _Refused(_unfounded(error, mask, f"{type(error).__name__} is an engine's skip, without evidence"))
    except _Refused as refused:
        return Refusal(str(refused))
    return None


def _judge_group(
    group: BaseExceptionGroup[BaseException], mask: Masker, last_step: str | None
) -> Skip | Refusal | None:
    """A task group wraps what a step raised. Beside other errors, a valid claim does not account for the failure."""
    verdicts = [judge_claim(member, mask, last_step) for member in group.exceptions[:20]]
    if len(verdicts) == 1:
        return verdicts[0]
    return next((verdict for verdict in verdicts if isinstance(verdict, Refusal)), None)


def _unfounded(error: BaseException, mask: Masker, fault: str) -> str:
    words = _tidy(shown(error), mask)
    quoted = re.findall(r"""["']([^"']+)["']""", words)  # the values of a claim in JSON
    if excuse := next(filter(None, map(excuse_in, [words, *quoted])), None):
        fault = f'"{excuse}" is an excuse, not a reason to skip'
    elif isinstance(error.__cause__, ValidationError):
        fields = dict.fromkeys(str(problem["loc"][0]) for problem in error.__cause__.errors() if problem["loc"])
        fault = f"its evidence is missing or invalid: {_tidy(', '.join(fields), mask)}"
    return f"{fault}; {_VALID_KINDS}" + (f". It said: {words}" if words else "")


def _human_needed(signal: NeedsHuman, mask: Masker) -> HumanNeeded:
    evidence = _evidence("needs human", signal, mask, "what", "owner", "where")
    return HumanNeeded(what=evidence["what"], owner=evidence["owner"], where=evidence["where"])


def _ceiling(signal: CeilingReached, mask: Masker) -> Ceiling:
    evidence = _evidence("ceiling reached", signal, mask, "limit", "emitted", "resume_from")
    limit, emitted = (
        value if type(value) is int else evidence[name]
        for name, value in (("limit", signal.limit), ("emitted", signal.emitted))
    )
    if not re.search("[1-9]", str(limit)) or str(limit).startswith("-"):
        raise _Refused(f"a ceiling's limit must give a figure above zero, not {limit!r}")
    if str(emitted).startswith("-"):
        raise _Refused(f"a ceiling can't have emitted {emitted}")
    resume_from = _resumable(signal.resume_from, mask)
    return Ceiling(limit=limit, emitted=emitted, resume_from=json.loads(resume_from))


def _resumable(resume_from: object, mask: Masker) -> str:
    """The step gets this back on its next call, so it is stored whole or not at all."""
    try:
        stored = json.dumps(resume_from, allow_nan=False, ensure_ascii=False)
        unchanged = json.loads(stored.encode()) == resume_from
    except (TypeError, ValueError, RecursionError):
        unchanged = False
    if not unchanged:
        raise _Refused("resume_from must be JSON data: text, numbers, lists, and mappings whose keys are text")
    if len(stored) > MAX_RESUME_CHARS:
        raise _Refused(f"resume_from has {len(stored):,} characters, and at most {MAX_RESUME_CHARS:,} can be stored")
    if mask(stored) != stored or mask(str(resume_from)) != str(resume_from):
        raise _Refused(
            "resume_from holds what looks like a secret, which can't be stored; "
            "give a position instead, such as an offset or a page_token"
        )
    return stored


def _lost_connection(signal: ConnectionLost, mask: Masker, last_step: str | None) -> LostConnection:
    carried, claimed_step = getattr(signal, "error", None), getattr(signal, "last_step", None)
    behind = signal.__cause__ or (None if signal.__suppress_context__ else signal.__context__)
    if _is_real(carried):
        error = read_error(carried, mask).text
    elif _is_real(behind):
        error = read_error(signal if carried else behind, mask).text
    else:
        error = _evidence("connection lost", signal, mask, "error")["error"]
        if not shows_lost_connection(error):
            raise _Refused(f"a lost connection needs the error or signal that showed it. It said: {error}")
    step = _tidy(str(claimed_step or ""), mask) or last_step
    return LostConnection(error=cut(error, MAX_ERROR_CHARS), last_step=step)


def _is_real(error: object) -> TypeGuard[BaseException]:
    return isinstance(error, BaseException) and not isinstance(error, SkipClaim) and not _is_engine_skip(error)


def _is_engine_skip(error: BaseException) -> bool:
    return any(_ENGINE_SKIP.search(kind.__name__) for kind in type(error).__mro__)


def _evidence(kind: str, signal: SkipClaim, mask: Masker, *names: str) -> dict[str, str]:
    """The named fields as text that is safe to store, provided that each says something and none is an excuse."""
    values = {name: getattr(signal, name, None) for name in names}
    texts = {name: _tidy(_shown(value), mask) for name, value in values.items()}
    for name, text in texts.items():
        if excuse := excuse_in(text, field=name):
            raise _Refused(f'"{excuse}" is an excuse, not a case of "{kind}". Its {name} said: {text}')
    if missing := [name for name, text in texts.items() if is_filler(text, field=name)]:
        raise _Refused(f'a claim of "{kind}" lacks its evidence: {", ".join(missing)}')
    return texts


def _shown(value: object) -> str:
    return "" if value is None or isinstance(value, bool) else shown(value)


def _tidy(text: str, mask: Masker) -> str:
    return cut(plain(" ".join(mask(text).split())), MAX_EVIDENCE_CHARS)

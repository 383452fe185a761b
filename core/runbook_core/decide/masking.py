"""Takes secrets out of a text before it is stored, logged or sent, and leaves the rest as it was."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from urllib.parse import quote, quote_plus, unquote

from runbook_core.decide.secret_names import Holds, holds, is_blank, is_opaque
from runbook_core.decide.secret_spans import Span, secret_spans

MASK = "***"
MIN_SECRET_CHARS = 5
_MAX_DEPTH = 20
_MAX_ROUNDS = 4

# Defaults that are also everyday words in errors. They are still masked wherever they stand as a password.
_EVERYDAY = {"admin", "airflow", "dagster", "default", "local", "mysql", "password", "postgres", "redis", "secret"}
# A path of short names, perhaps in a bucket. No shape of secret fits in one.
_SIMPLE_PATH = re.compile(r"(?!http)(?:\w{2,5}://)?(?:[\w-]{0,19}+[/|])*+[\w-]{0,19}+(?:\.\w{1,8}+){0,2}", re.ASCII)
_FILE_PATH = re.compile(r"(?:[~.]{0,2}/|[A-Za-z]:\\)[\w./\\ -]*\.\w{1,5}|/(?:run|etc|var|home|opt|mnt|tmp)/\S*")


class Masker:
    """Masks what looks like a secret, and the values that it was told are secret."""

    def __init__(self, secrets: Iterable[str] = (), redact: Callable[[str], str] | None = None) -> None:
        """`redact` is an engine's own masking, which goes first."""
        self._redact = redact
        self._known: tuple[str, ...] = ()  # replaced, never changed, so that other threads may be reading it
        for secret in secrets:
            self.add(secret)

    def add(self, secret: str) -> None:
        """Mask this value from now on, however it is escaped, unless it is so short or common as to wreck the text."""
        secret = secret.strip()
        if len(secret.strip("*")) < MIN_SECRET_CHARS or is_blank(secret) or secret.lower() in _EVERYDAY:
            return
        self._known = tuple({*self._known, *_spellings(secret)})

    def knowing(self, secrets: Iterable[str]) -> "Masker":
        """A copy that masks these as well."""
        wider = Masker(secrets, self._redact)
        wider._known += self._known
        return wider

    def __call__(self, text: str) -> str:
        text = self._redact(text) if self._redact else text
        # A mask can bring to light a shape that the secret under it had broken up.
        for _ in range(_MAX_ROUNDS):
            spans = [] if _SIMPLE_PATH.fullmatch(text) else list(secret_spans(text))
            for secret in self._known:
                if secret in text:
                    spans.extend(_occurrences(secret, text))
            if not spans or (masked := _blank_out(text, spans)) == text:
                break
            text = masked
        return text


def secrets_in(text: str) -> Iterator[str]:
    """The values in a text that their shape or their surroundings show to be secret."""
    return (text[start:end] for start, end in secret_spans(text))


def secret_values(mapping: Mapping[str, object]) -> Iterator[str]:
    """The secrets in an environment or a nested configuration: under a telling name, or inside a URL or JSON."""
    return _secrets_under(mapping, None, _MAX_DEPTH, set())


def _secrets_under(value: object, kind: Holds | None, depth: int, seen: set[int]) -> Iterator[str]:
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    elif kind is Holds.PASSWORD and type(value) is int:
        value = str(value)
    if isinstance(value, str):
        yield from (secret for secret in secrets_in(value) if not is_blank(secret))
        if _is_secret(value, kind):
            yield value
    elif depth and isinstance(value, Mapping | list | tuple) and id(value) not in seen:
        if isinstance(value, Mapping):
            named = [(inner, _kind_under(str(name), kind)) for name, inner in value.items()]
        else:
            named = [(inner, kind) for inner in value]
        for inner, inner_kind in named:
            yield from _secrets_under(inner, inner_kind, depth - 1, seen | {id(value)})


def _kind_under(name: str, outer: Holds | None) -> Holds | None:
    """A section named `credentials` also holds hosts and user names, so there the value has to look the part."""
    if name == "PWD":
        return Holds.MAYBE
    return holds(name) or (outer if name == "value" else outer and Holds.MAYBE)


def _is_secret(value: str, kind: Holds | None) -> bool:
    if kind is None or is_blank(value.strip()) or _FILE_PATH.fullmatch(value):
        return False
    if kind is Holds.PASSWORD:
        return True
    is_setting = len(value) < MIN_SECRET_CHARS or _is_short_word(value)  # as in AUTH=oauth
    return not is_setting if kind is Holds.TOKEN else is_opaque(value)


def _is_short_word(value: str) -> bool:
    return len(value) < 12 and (value.isalpha() or value.isdigit())


def _spellings(secret: str) -> set[str]:
    raw = secret.encode(errors="backslashreplace")
    spellings = {secret, unquote(secret), quote(raw), quote(raw, safe=""), quote_plus(raw), quote(raw, safe=" +")}
    spellings |= {repr(secret)[1:-1], repr(f'"{secret}')[2:-1], repr(raw)[2:-1], json.dumps(secret)[1:-1]}
    spellings.add(repr(repr(secret)[1:-1])[1:-1])
    return {spelling for spelling in spellings if len(spelling) >= MIN_SECRET_CHARS}


def _occurrences(secret: str, text: str) -> Iterator[Span]:
    """A short word or number is not masked inside a longer one, where it stands by chance."""
    by_chance = _is_short_word(secret)
    same_sort = str.isalpha if secret.isalpha() else str.isdigit
    start = text.find(secret)
    while start >= 0:
        end = start + len(secret)
        if not (by_chance and same_sort(text[start - 1 : start]) + same_sort(text[end : end + 1])):
            yield start, end
        start = text.find(secret, end)


def _blank_out(text: str, spans: list[Span]) -> str:
    parts: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if start > done or not parts:
            parts += [text[done:start], MASK]
        done = max(done, end)
    return "".join([*parts, text[done:]])

"""The wording of excuses. It names what a refused claim was, and finds one that is dressed as a valid kind."""

import re
import unicodedata

_LATER = r"(?:next|later|another|future|following|subsequent|tomorrow s) (?:\w+ )?(?:run|pass|time|night|session)"
_WORK = r"(?:run|job|task|step|export|it|this|that|work|processing)"
_OUTPUT = r"(?:responses?|outputs?|results?|payloads?|answers?|reply|data|it|this)"
_EXCUSES = {
    "context budget pressure": (
        r"context (?:budget|window|limit|length|pressure|size|space|(?:is |was )?(?:\w+ ){0,2}(?:full|low|exhausted))"
        r"|token budget|(?:out of|low on|short on|conserve|save|saving|preserve|enough|more|much) (?:context|tokens)$"
        r"|(?:out of|low on|short on|conserve|save|saving|preserve) (?:context|tokens)|too many tokens"
        r"|tokens? (?:of )?context|context tokens"
    ),
    "a response that was too large": (
        rf"{_OUTPUT} (?:(?!tak|took)\w+ ){{0,3}}too (?:large|big|long|huge|verbose)"
        r"|^too (?:large|big|huge|much|many)$"
        r"|too much (?:data|output|text)|(?:oversized?|huge|too large an?) (?:response|output|result)"
        r"|too (?:large|big) to (?:process|handle|read)"
    ),
    "the run taking too long": (
        r"(?:tak(?:e|es|en|ing)|took|running|ran) (?:\w+ ){0,2}(?:too long|forever|ages|too much time)"
        r"|(?:out of|short on|low on|not enough|to save|no) time\b(?! zone| stamp| range)"
        r"|^more time$|^too (?:long|slow)$"
        rf"|{_WORK} (?:\w+ ){{0,2}}too slow|time (?:constraints?|pressure|budget)|time consuming|needs? more time"
    ),
    "next run": (
        rf"^(?:(?:in|on|for) )?(?:the |a )?{_LATER}$|^(?:later|tomorrow)$|{_LATER} (?:will|can|should|could)"
        rf"|(?:leav\w+|left|defer\w*|postpon\w+|sav\w+|wait\w*|do|finish|continue|handle\w*|pick\w*|skip\w*) "
        rf"(?:\w+ ){{0,5}}{_LATER}"
        r"|(?:do|finish|handle|try|retry) (?:it |this |them |the rest |again )?(?:later|tomorrow)"
        r"|for later$|skip\w* (?:\w+ )?for now"
    ),
    "the rest were of low value": (
        r"(?:are|is|were|was|of|seem\w*|rest|remaining) (?:\w+ )?(?:low|little|less|lower|marginal) "
        r"(?:value|priority|importance)|^low (?:value|priority)(?: \w+)?$|(?:not|\w+n t) (?:worth|important)"
        r"|unimportant|diminishing returns"
    ),
    "the earlier ones were good enough": (
        r"(?:good|close|done|did) enough|enough for (?:now|today|tonight)|representative (?:sample|enough)$"
        r"|(?:earlier|first|previous|so far) (?:\w+ ){0,3}(?:sufficient|suffice|enough)"
    ),
    "the tracker can catch up later": r"(?:can|will|could|ll) catch up|catch(?:es)? up (?:later|tomorrow|eventually)",
    "it didn't feel ready": (
        r"(?:not|\w+n t|didnt|doesnt) (?:\w+ )?(?:feel|seem) (?:\w+ )?(?:ready|right|like it)|felt (?:not |un)ready"
    ),
}
# A limit in units of the run's own time is a budget, and is set beforehand.
_DURATION = (
    r"^(?:\w+ ){0,2}\d[\d ]*(?:s|ms|m|h|secs?|seconds?|mins?|minutes?|hours?)(?: elapsed| of run ?time)?$"
    r"|^\d+ \d\d \d\d$"  # a timedelta
)
_FILLERS = {"", "n a", "na", "none", "null", "nil", "unknown", "tbd", "todo", "x", "xxx", "whatever", "not applicable"}
_VAGUE = {"someone", "somebody", "anyone", "nobody", "no one", "something", "somewhere", "anywhere", "nowhere"}
_LOSS = (
    r"conn|session|socket|network|pipe|reset|closed|refused|drop|lost|hang|hung|eof|time ?d? ?out|unreachable|gone|went"
    r"|sig[a-z]{3,4}|signal|interrupt|ctrl|terminat|kill|error|errno|exception|expired|logged out|tls|ssl|ssh|down"
    r"|unavailable|offline|broke|abort|fail|restart|stream|tunnel|vpn|host|server|peer|\d{3}|[^\x00-\x7f]"
)


def excuse_in(text: str, field: str | None = None) -> str | None:
    """The listed excuse that these words come down to, if any. `field` is the piece of evidence that they fill."""
    words = _words(text)
    if field == "resume_from" and len(words) > 40:
        return None  # a position may quote any data
    if field == "limit" and re.search(_DURATION, words):
        return "the run taking too long"
    return next((name for name, pattern in _EXCUSES.items() if re.search(rf"\b(?:{pattern})", words)), None)


def is_filler(text: str, field: str) -> bool:
    """Whether a piece of evidence says nothing that a reader could check."""
    if field == "resume_from":
        return text in ("", "[]", "{}")
    words = _words(text)
    return words in _FILLERS or words in _VAGUE


def shows_lost_connection(text: str) -> bool:
    """Whether words that come with no exception at least read like an error or a signal."""
    words = _words(text)
    return words != "connection lost" and re.search(_LOSS, words) is not None


def _words(text: str) -> str:
    """Lower-case words, one space apart, without links and without the escapes of invisible characters."""
    text = re.sub(r"\\(?:x\w\w|u\w{4})|[\xad\u200b-\u200f\u2060\ufeff]", "", unicodedata.normalize("NFKC", text))
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z]{2})", " ", re.sub(r"://\S+", "", text))
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))

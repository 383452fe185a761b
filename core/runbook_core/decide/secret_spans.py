"""Where a text holds secrets, going by their shape and by what stands beside them.

Every scan is linear: a pattern starts on a literal, and either looks a bounded way ahead or consumes what it read.
"""

import re
from collections.abc import Iterator
from functools import cache

from runbook_core.decide.secret_names import NAME_STEMS, Holds, holds, is_blank, is_opaque

Span = tuple[int, int]

_compiled = cache(re.compile)
_LONGEST_DOUBTFUL = 300
_GAP = r"""(?:\\?["'], ?\\?["']| {1,8})"""  # between a command's arguments, as typed or as a list
_ARGUMENTS = rf"""(?:{_GAP}[^\s"']{{1,200}}+){{0,16}}?{_GAP}"""
_ARGUMENT = r"""(?:'([^'\n]{1,200})'|"([^"\n]{1,200})"|([^\s"']++))"""
_QUOTED = r"""b?(?:'([^'\n]{1,4000}+)'|"([^"\n]{1,4000}+)")"""
_TO_PATH = r"(?:\\?', port=\d+\): max retries exceeded with url: )?"  # urllib3 quotes the host and the path apart

# A lower-case literal that the text must contain, and a pattern for the lower-cased text whose last group is secret.
_BY_CONTEXT = (
    ("private key", r"-----begin [a-z ]{0,20}private key(?: block)?-----((?:[^-]++|-(?!----))++)"),
    ("bearer", r"bearer(?: ++|%20)(?![a-z]{1,19}\b(?![.~+/-]\w))([\w.~+/-]{6,}+=*)"),
    ("hooks.", rf"hooks\.[\w.-]{{1,80}}{_TO_PATH}/(?:services|workflows|triggers|hooks/catch)/([\w/-]++)"),
    ("hook", r"/(?:api/(?:v\d+/)?webhooks/\d+|webhookb2|incomingwebhook)/([\w@/-]++)"),
    ("/bot", r"/bot\d{5,16}(?::|%3a)([\w-]{20,}+)"),
    ("ping", rf"(?:hc-ping\.com{_TO_PATH}|/ping)/([\w-]{{20,}}+)"),
    ("/with/key/", r"/with/key/([\w-]++)"),
    ("@tcp(", r":([^\s:]{1,200})@tcp\("),
    ("mysql", rf"mysql\w{{0,8}}{_ARGUMENTS}(?-i:-p){_ARGUMENT}"),
    ("mariadb", rf"mariadb[\w-]{{0,8}}{_ARGUMENTS}(?-i:-p){_ARGUMENT}"),
    ("sshpass", rf"sshpass{_GAP}-p{_GAP}?{_ARGUMENT}"),
    ("login", rf"(?:docker|podman|az|oc|registry){_GAP}login{_ARGUMENTS}(?-i:-p){_GAP}{_ARGUMENT}"),
    ("mongo", rf"mongo(?:sh|dump|export|import|restore){_ARGUMENTS}(?-i:-p){_GAP}{_ARGUMENT}"),
    ("sqlcmd", rf"sqlcmd{_ARGUMENTS}-p{_GAP}{_ARGUMENT}"),
    ("redis-cli", rf"redis-cli{_ARGUMENTS}-a{_GAP}{_ARGUMENT}"),
    ("sqlplus", rf"""sqlplus{_ARGUMENTS}\w{{1,40}}/([^\s"'@]++)"""),
    ("password", rf"password (?<!column password )(?:is )?{_QUOTED}"),
    ("_key", rf"(?:secret_access|symmetric)_key (?:as )?{_QUOTED}"),
    ("session_token", rf"session_token (?:as )?{_QUOTED}"),
    ("identified by", rf"identified by {_QUOTED}"),
    ("header value", rf"header value:? (?!b?.bearer ){_QUOTED}"),
    # Parsers of connection strings quote the part that they stumbled on, which is most often the password.
    ("percent-encoded", r'percent-encoded (?:token|value): "([^\n]{1,400})"'),
    ("spaces found", r'unexpected spaces found in "([^\n]{1,400})"'),
    ('missing "="', r'missing "=" after "(?![\w+]{1,40}://)([^\n]{1,400})" in connection'),
    ("connection option", r'invalid integer value "([^\n]{1,400})" for connection option "port"'),
    ("port", rf"(?:invalid port:|nonnumeric port:|port could not be cast to integer value as) {_QUOTED}"),
    ("@", r"""host(?: name|name)?[ =]["']([^\s"']{1,200})@"""),
)
# The same, for patterns in which case matters.
_BY_SHAPE = (
    ("eyj", r"(eyJ(?<![\w-]eyJ)[\w-]{8,}+(?:\.[\w-]*+){2,4})"),
    ("basic ", r"(?:Basic|basic|BASIC) (?![A-Za-z][a-z]*\b|[A-Z]+\b)((?:[A-Za-z0-9+/]{4}){2,}+[A-Za-z0-9+/=]{0,4})"),
    ("xox", r"(xox[a-z]-[\w-]{10,}+)"),
    ("aiza", r"(AIza[\w-]{35})"),
    ("ya29.", r"(ya29\.[\w.-]{20,}+)"),
    ("sg.", r"(SG\.[\w-]{20,30}\.[\w-]{30,}+)"),
    ("hvs.", r"(hvs\.[\w-]{24,}+)"),
    ("dapi", r"\b(dapi[0-9a-f]{32})"),
    ("akia", r"\b(AKIA[A-Z0-9]{16})\b"),
    ("asia", r"\b(ASIA[A-Z0-9]{16})\b"),
    ("_", r"\b((?:gh[pousr]|hf|npm|shp(?:at|ss|ca)|whsec)_[A-Za-z0-9]{30,}+|[sr]k_(?:live|test)_[A-Za-z0-9]{16,}+)"),
    ("_pat_", r"(github_pat_\w{30,}+)"),
    ("glpat-", r"(glpat-[\w-]{20,}+)"),
    ("pypi-", r"(pypi-AgE[\w-]{30,}+)"),
    ("sk-", r"\b(sk-(?:(?:proj|ant|svcacct)-[\w-]{20,}+|[A-Za-z0-9]{32,}+))"),
    ("-u", rf"""(?:-u|--user|--proxy-user)(?<![\w]-u)(?:=|{_GAP})?["']?[\w.@%+-]{{0,100}}+:(?!//|\d+\s)([^\s"']++)"""),
)
# A secret only if the value looks like one.
_IF_OPAQUE = (
    ("hook", r"""hooks?/(?:[\w-]{1,40}/){0,3}([\w-]{16,200}+)(?![\w./-]{0,200}\.\w)"""),
    ("key=", r"""[?&]key=([^\s&"']++)"""),
    ("code=", r"""[?&]code=([^\s&"']++)"""),
    ("token ", r"""token ["']?([\w.+/=-]++)"""),
    ("api key", r"""api key(?: provided)?:? ["']?([\w.+/=-]++)"""),
    ("@", r"https?://([\w-]{16,}+):?(?:x-oauth-basic)?@"),
)

_URL_LOGIN = r"://[^\s:/\[\"']{0,200}+:((?:[^\s:]++|:(?!//))++)"
_FIELD = (
    rf"(?:{'|'.join(NAME_STEMS)})[\w-]{{0,32}}+"
    r"""(?P<link>(?P<quote>\\{0,3}["'])?(?:[ \t]{0,8}(?:=>|=(?!=)|:(?!:)|%3d)[ \t]{0,8}|(?(quote), ?|(?: {1,8}|>))))"""
)
_SCHEME = r"(?i:bearer|basic|token|digest|negotiate|ntlm|apikey|api-key|oauth|ssws|sharedkey|aws4-hmac-sha256) +"


def secret_spans(text: str) -> Iterator[Span]:
    """The start and end of each secret. They come in no order, and may overlap."""
    folded = text.replace("İ", "i").lower()  # the one letter that grows, and would shift every position
    for cue, pattern in _BY_CONTEXT:
        if cue in folded:
            yield from _last_groups(f"(?i){pattern}", text) if "(?-i:" in pattern else _last_groups(pattern, folded)
    for cue, pattern in _BY_SHAPE:
        if cue in folded:
            yield from _last_groups(pattern, text)
    for cue, pattern in _IF_OPAQUE:
        if cue in folded:
            yield from ((start, end) for start, end in _last_groups(pattern, folded) if is_opaque(text[start:end]))
    if "@" in text:
        yield from _url_passwords(text)
    for stem in NAME_STEMS:
        if stem in folded:
            yield from _named_values(text, folded)
            break


def _last_groups(pattern: str, text: str) -> Iterator[Span]:
    return (found.span(found.lastindex or 0) for found in _compiled(pattern).finditer(text))


def _url_passwords(text: str) -> Iterator[Span]:
    """People leave @ and / unescaped, so a password ends at the first @ before a plausible host, else at the last."""
    position = 0
    while found := _compiled(_URL_LOGIN).search(text, position):
        start, position = found.span(1)
        if _compiled(r"""\d{1,5}[?"',]|\d{2,5}/(?![^/?=]{0,60}@[\w.-]{1,200}(?::\d|/))""").match(text, start):
            continue  # a port
        host = _compiled(r"""@(?:[\w-]++(?:\.[\w-]++)++(?::\d++)?|[\w-]++:\d++)(?![^/?"',])""").search(
            text, start, position
        )
        end = host.start() if host else text.rfind("@", start, position)
        if end > start:
            yield start, end


def _named_values(text: str, folded: str) -> Iterator[Span]:
    """Values under a secret's name: in queries, headers, settings, JSON, reprs, XML and a command's options."""
    position = 0
    while found := _compiled(_FIELD).search(folded, position):
        position, name_end, link = found.end(), found.start("link"), found["link"]
        head = text[max(found.start() - 60, 0) : found.start()]
        before = head.rstrip("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-")
        name = head[len(before) :] + text[found.start() : name_end]
        is_option = name.startswith("-")
        if link.isspace() and not is_option:
            continue
        kind = holds(name)
        if link == ":" and before.endswith(":") and "arn:" in before:
            continue  # the name of a secret at AWS
        if kind is None or (link == ">" and not before.endswith("<")):
            continue
        if "," in link and not is_option:
            if not before.endswith(("('", "(b'", '("')):
                continue
            kind = kind if "-" in name or name.lower() in ("authorization", "cookie") else Holds.MAYBE
        if ":" in link and before.lower().endswith(("unexpected ", "unrecognized ", "unknown ")):
            kind = Holds.MAYBE
        # A value that is left alone is read again for names within it, so doubtful ones are read only so far.
        stop = position + _LONGEST_DOUBTFUL if kind is Holds.MAYBE or name == "PWD" else len(text)
        start, end, quoted = _value(text, position, stop, name.lower(), link, before)
        value = text[start:end]
        if not quoted and _is_prose(value, kind, link, text[end : end + 2], is_option):
            continue
        if is_blank(value) or (kind is Holds.MAYBE and not is_opaque(value)) or (name == "PWD" and value[0] == "/"):
            continue
        position = end
        yield start, end


def _value(text: str, start: int, stop: int, name: str, link: str, before: str) -> tuple[int, int, bool]:
    """The span of the value at `start`, less its quotes and its authorization scheme, and whether it is delimited."""
    opening = _compiled(r"""(?:[A-Za-z]{1,20}\(|b)?(\\{0,3}["'])""").match(text, start)
    if opening:
        start, quote = opening.end(), opening[1]
        if not text[start : start + 1].strip(",)]} ") and "=" in link and quote[-1] in before:
            return start, start, True  # the quote closes a string that ends in `name=`
    scheme = _compiled(_SCHEME).match(text, start) if "auth" in name else None
    if scheme:
        start = scheme.end()
    if opening:
        closer = re.escape(quote)
        body = rf"(?:[^\\\n{quote}]++|\\.|{quote}{quote}(?=\w))*+" if len(quote) == 1 else rf"(?:(?!{closer}).)*+"
    elif link == ">":
        body = r"[^<]*+"
    elif text.startswith("{", start):
        body = r"""\{[^}"'\n]{1,200}+\}|"""  # ODBC's quoting. The fields of a nested mapping are judged one by one.
    elif text.startswith(("(", "["), start):
        start, body = start + 1, r"[^)\]\n]*+"
    elif name.endswith("cookie") and ":" in link:
        body = r"""[^\n"']*+"""
    elif before.endswith(("?", "&", "&amp;")):
        body = r"""[^\s&"'<>]*+"""
    elif link == "%3d":
        body = r"""(?:[^\s&"'<>%]++|%(?!26))*+"""
    else:
        body = (
            r"""(?:[^\s"'\\,;&)\]}]++|\\(?![nr"'])|[,;&](?![\w ]{1,30}=|\s|$|["'])"""
            r"""|["')\]}](?=[\w!@#$%^*]))*+"""
        )
    found = _compiled(body).match(text, start, stop)
    return start, found.end() if found else start, bool(opening or scheme)


def _is_prose(value: str, kind: Holds, link: str, after: str, is_option: bool) -> bool:
    """In `invalid token: signature has expired`, a sentence goes on. In `password: hunter`, it doesn't."""
    if is_option:
        return _compiled(r"--?[a-z-]{1,40}(?:=.{0,200})?").fullmatch(value) is not None
    if ":" not in link:
        return False
    is_word = _compiled(r"(?:[A-Z]?[a-z]{1,19}|[A-Z]{1,12}|\d{3}|\W)(?:['_-][a-z]{1,19}){0,3}[.:]?").fullmatch(value)
    return bool(is_word) and (kind is not Holds.PASSWORD or (after[:1] == " " and after[1:].isalpha()))

"""The commands that put things right, ready to paste into a shell.

A fix is a command, a remark after `#`, or both. The remark may end in "or" and a second command.
"""

import re
import shlex
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote

from runbook_core.contract.keys import UNDATED, unescape_id

if TYPE_CHECKING:
    from runbook_core.ledger.database import Ledger

NO_REASON = "..."
WHY = f"--why '{NO_REASON}'"

_COMMAND = re.compile(r"""(?:^|(?<=or ))runbook(?: +(?:'[^']*'|"[^"]*"|[^#'" ])+)+""")


class Remedy(NamedTuple):
    """A fix taken apart, since not every shell takes a `#` for a comment."""

    command: str | None
    remark: str
    alternative: str | None


def command(verb: str, job: str, item: str | None = None, *flags: str, **options: str | None) -> str:
    words = ["runbook", verb, shlex.quote(job), *([] if item is None else [shlex.quote(spell_id(item))])]
    words += [f"--{name} {shlex.quote(value)}" for name, value in options.items() if value not in (None, UNDATED)]
    return " ".join([*words, *flags])


def rerun(source: str | None, date: str | None = None) -> str:
    dated = f" --date {date}" if date not in (None, UNDATED) else ""
    if source is None:
        return f"# in the job's engine, {f'backfill {date}' if dated else 'run it again'}"
    return f"runbook run {shlex.quote(source)}{dated}"


def source_of(rerun_command: str) -> str | None:
    return None if rerun_command.startswith("#") else shlex.split(rerun_command)[2]


def spell_id(item: str) -> str:
    """An id as a command takes it: percent-encoded if it can't be printed, or could pass for an option or another."""
    if item.isprintable() and not item.startswith("-") and spelled_id(item) is None:
        return item
    return re.sub("^-", "%2D", quote(item, safe=" ", errors="surrogatepass"))


def spelled_id(typed: str) -> str | None:
    """The id that `spell_id` encodes like this, if there is one."""
    with suppress(UnicodeDecodeError):
        if (item := unescape_id(typed)) != typed and spell_id(item) == typed:
            return item
    return None


def location(ledger: "Ledger | None") -> str | None:
    """What `--ledger` needs to find this one. A password is hidden, and the command asks for it."""
    if ledger is None:
        return None
    return ledger.url.database if ledger.is_sqlite and not ledger.url.query else str(ledger)


def at_ledger(fix: str, ledger: "Ledger | str | None") -> str:
    """The fix with `--ledger` on each of its commands. Text stands for a ledger's `location`."""
    if (place := ledger if isinstance(ledger, str) else location(ledger)) is None:
        return fix
    option = f" --ledger {shlex.quote(place)}"
    return _COMMAND.sub(lambda found: found[0].removesuffix(option) + option, fix)


def remedy(fix: str) -> Remedy:
    commands = {found.start() > 0: found[0] for found in _COMMAND.finditer(fix)}
    remarks = _COMMAND.sub("", fix).removesuffix("or ").split("#")
    return Remedy(commands.get(False), ", ".join(filter(None, (r.strip(" ;") for r in remarks))), commands.get(True))

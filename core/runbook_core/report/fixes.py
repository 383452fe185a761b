"""The commands that put things right, ready to paste into a shell."""

import re
import shlex
from typing import TYPE_CHECKING

from runbook_core.contract.keys import UNDATED, escape_id
from runbook_core.contract.text import plain

if TYPE_CHECKING:
    from runbook_core.ledger.database import Ledger

NO_REASON = "..."
WHY = f"--why '{NO_REASON}'"

# A fix is a command, perhaps with a remark after '#', and that remark may end in another command.
_COMMAND = re.compile(r"""(?:^|(?<=or ))runbook(?: +(?:'[^']*'|"[^"]*"|[^#'" ])+)+""")


def command(verb: str, job: str, item: str | None = None, *flags: str, **options: str | None) -> str:
    words = ["runbook", verb, shlex.quote(job)]
    if item is not None:
        # Commands also take an id's token, which needs no control character and can't pass for an option.
        typed = (
            item if plain(item) == item and item[:1] != "-" else escape_id(item).replace("-", "%2D", item[:1] == "-")
        )
        words.append(shlex.quote(plain(typed)))
    words += [f"--{name} {shlex.quote(value)}" for name, value in options.items() if value not in (None, UNDATED)]
    return " ".join([*words, *flags])


def rerun(source: str | None, date: str | None = None) -> str:
    dated = f" --date {date}" if date not in (None, UNDATED) else ""
    if source is None:
        return f"# in the job's engine, {f'backfill {date}' if dated else 'run it again'}"
    return f"runbook run {shlex.quote(source)}{dated}"


def at_ledger(fix: str, ledger: "Ledger | None") -> str:
    """The fix with `--ledger` on each of its commands. A password is hidden, and the command asks for it."""
    if ledger is None:
        return fix
    location = shlex.quote(ledger.url.database or "" if ledger.is_sqlite and not ledger.url.query else str(ledger))
    return _COMMAND.sub(lambda found: f"{found[0]} --ledger {location}", fix)

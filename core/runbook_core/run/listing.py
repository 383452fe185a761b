"""Asking the job for its items. The ledger keeps only ids, so data is always listed afresh."""

import inspect
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import islice
from typing import Any

from runbook_core.contract.errors import DefinitionError
from runbook_core.contract.items import Item, id_text
from runbook_core.contract.keys import escape_id, unescape_id
from runbook_core.contract.periods import Period
from runbook_core.contract.signals import AbortRun, NeedsHuman
from runbook_core.contract.text import cut
from runbook_core.decide.selection import BARE
from runbook_core.decide.symptoms import read_error
from runbook_core.run.calls import Scope, gathered
from runbook_core.run.context import Abort, Context

MAX_BAD_ENTRIES = 100
MAX_ID_CHARS = 512
MAX_TOKEN_BYTES = 2048
"""PostgreSQL can't index much more."""

Listing = dict[str, Item]
"""Items by token, as `Task.listed` holds them."""


def can_list(ctx: Context, label: str) -> bool:
    return ctx.job.listing is not None or (label == ctx.own_label and ctx.attempt.items is not None)


def list_items(ctx: Context, scope: Scope, label: str, period: Period) -> Listing:
    """Raises `Abort`, which the caller may confine to the date."""
    if label in ctx.listings:
        return ctx.listings.pop(label)
    limit = ctx.constants.max_items
    bad: list[tuple[int, Exception]] = []
    try:
        if label == ctx.own_label and ctx.attempt.items is not None:
            source: Any = ctx.attempt.items
        elif ctx.job.listing is None:
            raise DefinitionError(
                "Its items came from upstream, and that list served only the run that it was given to."
            )
        else:
            scope["period"] = period
            source = scope.call(ctx.caller.bind(ctx.job.listing), timed=False)
        if inspect.isasyncgen(source):
            source = scope.invoke(partial(gathered, source, limit + 1), timed=False)
        listing: Listing = scope.invoke(partial(_by_token, source, limit, bad), timed=False)
    except Exception as error:
        symptom = read_error(error, ctx.mask)
        cause = f"Listing the items of {period.label} failed: {symptom.text.removeprefix('DefinitionError: ')}"
        curable = not isinstance(error, DefinitionError | AbortRun | NeedsHuman)
        raise Abort(cause, "listing", curable=curable, retry_after=symptom.retry_after) from None
    ctx.run.memory.bad_entries.pop(label, None)
    if bad:
        errors = [f"Entry {number} of the listing: {ctx.error_text(error)}" for number, error in bad]
        if not ctx.job.queue and len(bad) > ctx.constants.tolerate * (len(bad) + len(listing)):
            raise Abort(f"{len(bad)} entries of {period.label} can't be read. {errors[0]}", "listing", curable=False)
        ctx.run.memory.bad_entries[label] = errors
    if not listing and not ctx.job.queue and not ctx.constants.allow_empty:
        cause = f"The listing for {period.label} is empty. If that can be right, set allow_empty=True."
        raise Abort(cause, "listing", curable=False)
    return listing


def look_up(ctx: Context, scope: Scope, token: str, period: Period) -> Item | None:
    """An owed item that is no longer listed, from the job's `lookup`."""
    if ctx.job.lookup is None:
        return None
    item_id = unescape_id(token)
    scope.update(period=period, item_id=item_id)
    found = scope.call(ctx.caller.bind(ctx.job.lookup))
    item = found if found is None or isinstance(found, Item) else Item(found)
    if item is not None and item.id != item_id:
        raise DefinitionError(f"The lookup was asked for {item_id!r}, and returned {item.id!r}.")
    return item


def _by_token(source: Any, limit: int, bad: list[tuple[int, Exception]]) -> Listing:
    if isinstance(source, str | bytes | Mapping) or hasattr(source, "columns") or not isinstance(source, Iterable):
        raise DefinitionError(f"A listing must yield or return items or ids, not a {type(source).__name__}.")
    listing: Listing = {}
    for entry in islice(source, limit + 1):
        if type(entry) is str:
            item, item_id = BARE, entry
        elif isinstance(entry, Item):
            item, item_id = entry, entry.id
        elif not isinstance(entry, Exception):
            item, item_id = BARE, id_text(entry)
        elif len(bad) < MAX_BAD_ENTRIES:
            # A yielded error is one entry's own. One that is raised leaves it unknown what the run owes.
            bad.append((len(listing) + len(bad) + 1, entry))
            continue
        else:
            raise DefinitionError(f"More than {MAX_BAD_ENTRIES} of its entries can't be read.") from entry
        token = escape_id(item_id)
        if token in listing:
            raise DefinitionError(f"Two items have the id {item_id!r}.")
        if not 0 < len(token) <= MAX_ID_CHARS:
            _check_length(item_id, token)
        listing[token] = item
    if len(listing) + len(bad) > limit:
        raise DefinitionError(f"It has more than {limit:,} items. If it isn't endless, raise max_items.")
    return listing


def _check_length(item_id: str, token: str) -> None:
    if not item_id:
        raise DefinitionError("An item has an empty id.")
    if len(item_id) > MAX_ID_CHARS or len(token.encode()) > MAX_TOKEN_BYTES:
        raise DefinitionError(
            f"The id {cut(item_id, 80)!r} is too long: the limit is {MAX_ID_CHARS} characters, "
            f"and {MAX_TOKEN_BYTES} bytes with control characters escaped."
        )

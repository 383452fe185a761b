"""Narrowing a job to a few of its items."""

import copy
import inspect
from collections.abc import AsyncIterator, Iterable, Mapping
from dataclasses import replace
from typing import Any

from runbook_core.contract.items import Item
from runbook_core.contract.job import Job


class Few:
    """The first items that are ever listed. Later listings keep to those, even when a queue has moved on."""

    def __init__(self, count: int) -> None:
        self.ids: list[str] = []
        self._count = count

    def of_job(self, job: Job) -> Job:
        if (listing := job.listing) is None:
            return job
        narrowed = copy.copy(listing)
        narrowed.function = lambda *positional, **named: self.of(listing.function(*positional, **named))
        return replace(job, listing=narrowed)

    def of(self, source: Any) -> Any:
        if inspect.iscoroutine(source) or inspect.isasyncgen(source):
            return self._of_async(source)
        if isinstance(source, str | bytes | Mapping) or hasattr(source, "columns") or not isinstance(source, Iterable):
            return source  # The run refuses it.
        kept: list[Any] = []
        choosing = not self.ids
        for entry in source:
            if self._keep(entry, kept, choosing):
                break
        return kept

    async def _of_async(self, source: Any) -> Any:
        source = await source if inspect.iscoroutine(source) else source
        if not isinstance(source, AsyncIterator):
            return self.of(source)
        kept: list[Any] = []
        choosing = not self.ids
        async for entry in source:
            if self._keep(entry, kept, choosing):
                break
        return kept

    def _keep(self, entry: Any, kept: list[Any], choosing: bool) -> bool:
        """True once there are enough."""
        item_id = (entry if isinstance(entry, Item) else Item(entry)).id
        if choosing:
            self.ids.append(item_id)
        if item_id in self.ids:
            kept.append(entry)
        return len(kept) == (self._count if choosing else len(self.ids))

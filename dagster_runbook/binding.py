"""Which runbook an asset or job runs, for the schedule and the sensor that launch it."""

import re
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any
from weakref import WeakKeyDictionary

import dagster as dg

from dagster_runbook import tags
from dagster_runbook.partitions import Partitions
from dagster_runbook.resource import RunbookResource
from runbook_core import DefinitionError, Runbook

Target = dg.AssetsDefinition | dg.JobDefinition


def dagster_name(book: Runbook) -> str:
    return re.sub(r"\W", "_", book.name, flags=re.ASCII)


@dataclass(frozen=True)
class Binding:
    book: Runbook
    resource_key: str
    partitions: Partitions | None

    @classmethod
    def new(cls, book: Runbook, resource_key: str, definition: dg.PartitionsDefinition | None) -> "Binding":
        partitions = Partitions(book, definition) if definition else None
        if partitions:
            partitions.check()
        return cls(book, resource_key, partitions)

    @classmethod
    def of(cls, target: Target, book: Runbook | None, resource_key: str | None) -> "Binding":
        if not isinstance(target, Target):
            raise DefinitionError(f"Expected the asset or the job that runs a runbook, not {target!r}.")
        if known := BINDINGS.get(target):
            return replace(known, resource_key=resource_key or known.resource_key)
        if book is None:
            raise DefinitionError("This asset or job isn't from runbook_asset(), so name its job with runbook=.")
        return cls.new(book, resource_key or "runbook", target.partitions_def)

    def resource(self, resources: Any) -> RunbookResource:
        resource = getattr(resources, self.resource_key)
        if not isinstance(resource, RunbookResource):
            raise DefinitionError(
                f"The resource {self.resource_key!r} must be a RunbookResource, not a {type(resource).__name__}."
            )
        return resource

    def job(self, target: Target, purpose: str, description: str) -> Any:
        if isinstance(target, dg.JobDefinition):
            return target
        selection = dg.AssetSelection.assets(*target.keys)
        name = f"{dagster_name(self.book)}_{purpose}"
        return dg.define_asset_job(name, selection, description=description, tags=tags.NO_RUN_RETRY)

    def request(self, at: datetime, more_tags: dict[str, str], **request: Any) -> dg.RunRequest | dg.SkipReason:
        """A run of the period that had ended at that time."""
        date = self.book.schedule.period_at(at).label
        partition = self.partitions.key_of(date) if self.partitions else None
        if self.partitions and partition is None:
            return dg.SkipReason(f"{date} is outside the partitions.")
        run_tags = {**tags.NO_RUN_RETRY, tags.AT: at.isoformat(), **more_tags}
        return dg.RunRequest(partition_key=partition, tags=run_tags, **request)


BINDINGS: WeakKeyDictionary[Target, Binding] = WeakKeyDictionary()

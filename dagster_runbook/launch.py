"""What Dagster knows of the present try of a step, in the core's terms."""

import uuid
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import dagster as dg

from dagster_runbook import tags
from dagster_runbook.partitions import Partitions
from runbook_core import Attempt, DefinitionError, Report, Runbook

_ENGINE = "dagster"


class DefaultRetryPolicy(dg.RetryPolicy):
    """Ours, which gives way to a user's. Dagster itself applies it only to a step whose process died."""

    @classmethod
    def of(cls, book: Runbook) -> "DefaultRetryPolicy":
        return cls(max_retries=book.constants.attempts - 1, delay=book.constants.retry_delay.total_seconds())


class Launch:
    def __init__(self, context: dg.OpExecutionContext, book: Runbook) -> None:
        self._context, self._book = context, book
        self.job = _job_of(context)
        self.number = context.retry_number + 1 if self.job else 1
        self.assets = _assets_of(context)
        self.policy: dg.RetryPolicy | None = None
        """The user's own, if they have set one."""
        self.retries = 0
        self.step = context.op_def.name
        self._tags: Mapping[str, str] = {}
        self._root, self._launched_at = uuid.uuid4().hex, datetime.now(UTC)
        if self.job:
            self.step = "/".join(filter(None, [str(context.op_handle), context.get_mapping_key()]))
            self._tags, self._root = context.run.tags, context.run.root_run_id or context.run.run_id
            self._launched_at = self._created(self._root)
            policy = self.job.get_retry_policy_for_handle(context.op_handle)
            self.policy = self.job.op_retry_policy if isinstance(policy, DefaultRetryPolicy) else policy
            if not _disables_retries(context.run_config.get("execution")):
                self.retries = (self.policy or DefaultRetryPolicy.of(book)).max_retries
        self._own_delay = self.policy and self.policy.calculate_delay(self.number)

    @property
    def last(self) -> bool:
        return self.number > self.retries

    @property
    def recovering(self) -> bool:
        return tags.RECOVER in self._tags

    def keep_back(self, spare: int) -> bool:
        """Leave out the tries that the op's own policy holds in reserve. False if this is one of them."""
        if self.retries and self.policy is self._context.op_def.retry_policy:
            self.retries -= spare
        return self.number <= self.retries + 1

    def delay(self, wanted: float) -> float:
        return wanted if self._own_delay is None else self._own_delay

    def partitions(self) -> Partitions | None:
        owner = self.assets or self.job
        return Partitions(self._book, owner.partitions_def) if owner and owner.partitions_def else None

    def attempts(self, step: str) -> dict[str | None, Attempt]:
        """A run of the job for each partition."""
        partitions, key = self.partitions(), f"{_ENGINE}/{self._root}/{step}"
        at, backfill = self._at(), tags.BACKFILL in self._tags
        if partitions is None:
            date = self._tags.get(tags.DATE) or (self._book.schedule.period_at(at).label if backfill else None)
            return {None: self._attempt(key, at, None if self._book.job().queue and backfill else date)}
        periods = {partition: partitions.period_of(partition) for partition in self._partition_keys()}
        current = None if backfill or len(periods) > 1 else self._book.schedule.period_at(at)
        return {
            partition: self._attempt(f"{key}/{partition}", at, None if period == current else period.label)
            for partition, period in periods.items()
        }

    def may_have_a_report(self) -> bool:
        return self.number > 1 or self._follows_a_failed_step()

    def stands_by(self, report: Report) -> bool:
        """Whether an earlier try's report is this one's too. Only a person's re-execution, or a crash, runs anew."""
        if self.number > 1 and report.finished_at >= self._created(self._context.run.run_id):
            return True
        return not report.ok and self._follows_a_failed_step()

    def _follows_a_failed_step(self) -> bool:
        """This is an automatic run retry, on a job that lacks the tag which would have prevented it."""
        if tags.RETRY_NUMBER not in self._tags:
            return False
        parent = self._context.instance.get_run_by_id(self._context.run.parent_run_id or "")
        return parent is not None and parent.tags.get(tags.FAILURE_REASON) == "STEP_FAILURE"

    def _partition_keys(self) -> Sequence[str]:
        if self._context.has_partition_key:
            return [self._context.partition_key]
        if self.job and self._context.has_partition_key_range:
            return self._context.partition_keys
        raise DefinitionError(f"The job {self._book.name!r} is partitioned, and this run names no partition.")

    def _attempt(self, key: str, at: datetime, date: str | None) -> Attempt:
        return Attempt(
            key=key,
            number=self.number,
            last=self.last,
            at=at,
            date=date,
            mode="recover" if self.recovering else "work",
            attempts=self.retries + 1 if self.policy else None,
            engine_delay=self.delay(self._book.constants.retry_delay.total_seconds()),
            log=self._context.log,
        )

    def _at(self) -> datetime:
        if (text := self._tags.get(tags.AT)) is None:
            return self._launched_at
        try:
            return datetime.fromisoformat(text.strip().upper())
        except ValueError:
            raise DefinitionError(f"The tag {tags.AT} takes a time such as 2027-01-02T02:00Z, not {text!r}.") from None

    def _created(self, run_id: str) -> datetime:
        records = self._context.instance.get_run_records(dg.RunsFilter(run_ids=[run_id]))
        return records[0].create_timestamp.replace(tzinfo=UTC) if records else self._launched_at


def root_run_of(key: str) -> str | None:
    """None for the key of another engine's run."""
    engine, _, rest = key.partition("/")
    return rest.partition("/")[0] if engine == _ENGINE else None


def _job_of(context: dg.OpExecutionContext) -> dg.JobDefinition | None:
    """None when a unit test calls the asset or op directly."""
    try:
        return context.job_def
    except dg.DagsterError:
        return None


def _assets_of(context: dg.OpExecutionContext) -> dg.AssetsDefinition | None:
    try:
        return context.assets_def
    except dg.DagsterError:
        return None


def _disables_retries(config: Any) -> bool:
    return isinstance(config, Mapping) and (
        "disabled" in (config.get("retries") or ()) or any(map(_disables_retries, config.values()))
    )

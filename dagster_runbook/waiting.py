"""No code of ours runs during a retry's delay, or between shards. A Dagster run that ends then leaves ours waiting."""

from contextlib import suppress

import dagster as dg

from dagster_runbook import tags
from dagster_runbook.launch import root_run_of
from runbook_core import Attempt, Ledger, Runbook, end_wait, waiting_key


class Terminated(BaseException):
    def __str__(self) -> str:
        return "Dagster's run was terminated"


def cancel_if_waiting(book: Runbook, key: str, ledger: Ledger) -> None:
    """Record the run's debt and its report. A pass that begins cancelled calls none of the job's functions."""
    if waiting_key(book.name, ledger) == key:
        job = book.job()
        attempt = Attempt(key=key, resources=dict.fromkeys(job.resource_names()), items=())
        attempt.cancellation.cancel(Terminated())
        with suppress(Terminated):
            book.run_pass(attempt, ledger)


def close_forsaken_run(book: Runbook, instance: dg.DagsterInstance, ledger: Ledger) -> None:
    key = waiting_key(book.name, ledger)
    if key is None or (root := root_run_of(key)) is None:
        return
    filters = dg.RunsFilter(run_ids=[root]), dg.RunsFilter(tags={tags.ROOT_RUN: root})
    tries = [record.dagster_run for each in filters for record in instance.get_run_records(each, ascending=True)]
    if not tries or not all(run.is_finished for run in tries) or tries[-1].tags.get(tags.WILL_RETRY) == "true":
        return
    if tries[-1].status == dg.DagsterRunStatus.CANCELED:
        cancel_if_waiting(book, key, ledger)
    else:
        end_wait(book.name, key, ledger)

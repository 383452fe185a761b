"""Every item is delivered once, or named with the reason why not."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from runbook_core.contract.constants import Constants as Constants
    from runbook_core.contract.errors import DefinitionError as DefinitionError
    from runbook_core.contract.errors import LedgerError as LedgerError
    from runbook_core.contract.errors import LedgerUnavailable as LedgerUnavailable
    from runbook_core.contract.errors import RunbookError as RunbookError
    from runbook_core.contract.items import Item as Item
    from runbook_core.contract.periods import Period as Period
    from runbook_core.contract.signals import AbandonItem as AbandonItem
    from runbook_core.contract.signals import AbortRun as AbortRun
    from runbook_core.contract.signals import CeilingReached as CeilingReached
    from runbook_core.contract.signals import ConnectionLost as ConnectionLost
    from runbook_core.contract.signals import NeedsHuman as NeedsHuman
    from runbook_core.contract.signals import NotDelivered as NotDelivered
    from runbook_core.contract.skips import claim as claim
    from runbook_core.contract.skips import claim_schema as claim_schema
    from runbook_core.contract.target import Piece as Piece
    from runbook_core.contract.target import Target as Target
    from runbook_core.ledger.actions import release as release
    from runbook_core.ledger.actions import resolve as resolve
    from runbook_core.ledger.actions import resume as resume
    from runbook_core.ledger.actions import write_off as write_off
    from runbook_core.ledger.database import Ledger as Ledger
    from runbook_core.ledger.engine_runs import latest_engine_keys as latest_engine_keys
    from runbook_core.ledger.engine_runs import report_of_key as report_of_key
    from runbook_core.ledger.engine_runs import reports_of_engine_run as reports_of_engine_run
    from runbook_core.ledger.engine_runs import unfinished_run as unfinished_run
    from runbook_core.ledger.waits import end_wait as end_wait
    from runbook_core.ledger.waits import waiting_key as waiting_key
    from runbook_core.report.dates import repaid_dates as repaid_dates
    from runbook_core.report.loading import load_report as load_report
    from runbook_core.report.markdown import escaped as escaped
    from runbook_core.report.model import Report as Report
    from runbook_core.report.summary import Summary as Summary
    from runbook_core.run.attempt import Attempt as Attempt
    from runbook_core.run.attempt import Cancellation as Cancellation
    from runbook_core.run.attempt import Retry as Retry
    from runbook_core.run.attempt import Sharded as Sharded
    from runbook_core.runbook import Runbook as Runbook
    from runbook_core.targets.files import Files as Files
    from runbook_core.targets.table import Table as Table
    from runbook_core.watch.job_watch import watch_job as watch_job
    from runbook_core.watch.loop import Watch as Watch
    from runbook_core.watch.recovery import Recovery as Recovery
    from runbook_core.watch.status import JobStatus as JobStatus
    from runbook_core.watch.status import job_status as job_status
    from runbook_core.watch.status import job_statuses as job_statuses
    from runbook_core.watch.tick import Event as Event
    from runbook_core.watch.tick import Reading as Reading
    from runbook_core.watch.tick import Tick as Tick

# Names load when first used: an engine imports us each time that it parses a file, and so does every command.
_HOMES = {
    "contract.constants": ["Constants"],
    "contract.errors": ["LedgerUnavailable", "DefinitionError", "LedgerError", "RunbookError"],
    "contract.items": ["Item"],
    "contract.periods": ["Period"],
    "contract.signals": ["AbandonItem", "AbortRun", "CeilingReached", "ConnectionLost", "NeedsHuman", "NotDelivered"],
    "contract.skips": ["claim", "claim_schema"],
    "contract.target": ["Piece", "Target"],
    "ledger.actions": ["release", "resolve", "resume", "write_off"],
    "ledger.database": ["Ledger"],
    "ledger.engine_runs": ["report_of_key", "latest_engine_keys", "reports_of_engine_run", "unfinished_run"],
    "ledger.waits": ["end_wait", "waiting_key"],
    "report.dates": ["repaid_dates"],
    "report.loading": ["load_report"],
    "report.markdown": ["escaped"],
    "report.model": ["Report"],
    "report.summary": ["Summary"],
    "run.attempt": ["Attempt", "Cancellation", "Retry", "Sharded"],
    "runbook": ["Runbook"],
    "targets.files": ["Files"],
    "targets.table": ["Table"],
    "watch.job_watch": ["watch_job"],
    "watch.loop": ["Watch"],
    "watch.recovery": ["Recovery"],
    "watch.status": ["JobStatus", "job_status", "job_statuses"],
    "watch.tick": ["Event", "Reading", "Tick"],
}

if not TYPE_CHECKING:
    __all__ = sorted(name for names in _HOMES.values() for name in names)

    def __getattr__(name: str) -> Any:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

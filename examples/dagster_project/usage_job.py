"""A usage file for each of 400 accounts. Account 137 is broken, so that there is something to look at."""

import os
import tempfile
from pathlib import Path

from runbook_core import Files, Runbook

EXPORTS = Path(os.environ.get("USAGE_EXPORTS") or Path(tempfile.gettempdir(), "usage-exports"))

usage = Runbook("usage-export", schedule="0 2 * * *", owner="data-platform", expect=380, retry_delay=2)


@usage.items
def accounts():
    return range(1, 401)


@usage.output(target=Files(EXPORTS, path="{item}/{period}.csv"))
def export(item, period, crm):
    return f"account,date,calls\n{item.id},{period.date},{crm.calls(item.id, period.date)}\n"

"""Times as alerts and status spell them."""

from runbook_core.contract.clock import utc
from runbook_core.report.wording import moment


def when(timestamp: float, zone: str = "UTC") -> str:
    """With its zone, since an alert is read far from any heading that names it."""
    return f"{moment(utc(timestamp), zone)} {zone}"

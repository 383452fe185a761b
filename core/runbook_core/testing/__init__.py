"""Try a job with no engine and no waiting: rehearse its nights, or hold a fire drill."""

from runbook_core.testing.drill import fire_drill
from runbook_core.testing.findings import Drill
from runbook_core.testing.rehearsal import Rehearsal
from runbook_core.testing.rounds import Stage

__all__ = ["Drill", "Rehearsal", "Stage", "fire_drill"]

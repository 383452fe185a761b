"""1,000 SIGKILLs at random moments on each database. It fails if a side effect is doubled or lost."""

import logging
import sys
from typing import Any

from benchmarks.common import databases, show
from tests.support.crashes import storm

KILLS = 1000


def measure() -> dict[str, Any]:
    with databases() as kinds:
        return {kind: dict(storm(KILLS, lambda _, new_url=new_url: new_url())) for kind, new_url in kinds.items()}


if __name__ == "__main__":
    logging.disable()
    show(tallies := measure())
    sys.exit(any(tally["duplicated"] or tally["lost"] for tally in tallies.values()))

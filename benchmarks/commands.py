"""How long the looking commands take on a year's ledger. Run as `python -m benchmarks.commands`."""

import os
import resource
import statistics
import subprocess
import sys
import tempfile

from tests.support.history import write_history

ROUNDS = 9
BASELINE = "importing SQLAlchemy and pydantic"


def processor_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def measure(url: str, item: str, cache: str) -> None:
    """Processor time, which other load hardly changes. The first round fills the bytecode cache."""
    runbook = [sys.executable, "-m", "runbook_core.cli"]
    commands = {
        BASELINE: [sys.executable, "-c", "import sqlalchemy; from pydantic import BaseModel"],
        "report": [*runbook, "report"],
        "debt": [*runbook, "debt"],
        "item": [*runbook, "item", item],
    }
    environment = os.environ | {"RUNBOOK_LEDGER": url, "PYTHONPYCACHEPREFIX": cache, "PYTHONDONTWRITEBYTECODE": ""}
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(ROUNDS + 1):
        for name, command in commands.items():
            start = processor_seconds()
            subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
            seconds[name].append(processor_seconds() - start)
    medians = {name: statistics.median(times[1:]) for name, times in seconds.items()}
    for name, median in medians.items():
        print(f"{name}: {median:.2f} s, {median / medians[BASELINE]:.2f}x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        url = f"sqlite:///{folder}/ledger.db"
        history = write_history(url, nights=365, size=10_000)
        history.ledger.close()
        measure(url, history.last_item, f"{folder}/bytecode")

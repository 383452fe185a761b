"""Stores a ledger of the present format, which every later release must open: `python -m tests.support.formats`."""

import logging
import re
import sqlite3
import subprocess
import tempfile
from pathlib import Path

from runbook_core import AbortRun, NeedsHuman
from runbook_core.ledger import actions
from runbook_core.ledger.tables import FORMAT
from tests.support.postgres import Cluster
from tests.support.world import Killed, World

STORED = Path(__file__).parents[1] / "ledger" / "formats"


def stored_jobs(world):
    world.ids = ["1", "2", "3", "4", "a|\0名"]
    books = world.job(follow_up=True), world.job("mail", queue=True, output={})
    for book in books:
        book.source = None
    return books


def live_through_trouble(world):
    """Leaves a quarantine, a skip, a write-off, an abort's debt, a crash and an unknown outcome."""
    usage, mail = stored_jobs(world)
    errors = {"2": PermissionError("denied"), "3": NeedsHuman("a bucket", owner="support", where="the CRM")}
    world.fault = lambda step, item, date: errors.get(item)
    world.nights(usage, 3)
    actions.write_off(world.ledger, "usage", "3", date="2026-03-01", who="on-call", why="no data for that day")
    errors["4"] = AbortRun("half a migration")
    world.night(usage)
    errors["4"] = Killed()
    world.run(mail)


def store():
    STORED.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, World(f"sqlite:///{folder}/ledger.db") as world:
        live_through_trouble(world)
        dump = "\n".join(sqlite3.connect(f"{folder}/ledger.db").iterdump()).replace(folder, "/var/lib/runbook")
        (STORED / f"{FORMAT}.sqlite.sql").write_text(f"{dump}\n")
    with Cluster() as cluster, World(url := cluster.new_database()) as world:
        live_through_trouble(world)
        dump = subprocess.check_output(["pg_dump", "--inserts", "--no-owner", url], text=True)
        (STORED / f"{FORMAT}.postgresql.sql").write_text(
            re.sub(r"^(--|\\|SET |SELECT pg_catalog.set_config|$).*\n", "", dump, flags=re.M)
        )


if __name__ == "__main__":
    logging.disable()
    store()

"""A temporary folder with a ledger and its clock."""

import datetime as dt
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from runbook_core.contract.clock import ManualClock
from runbook_core.ledger.database import Ledger

DEFAULT_START = dt.datetime(2026, 1, 6, tzinfo=dt.UTC)
"""A Tuesday, so that the day before is a working day too."""


class Scratch:
    def __init__(self) -> None:
        self._temporary = TemporaryDirectory(prefix="runbook-testing-")
        self.folder = Path(self._temporary.name)
        self.clock = ManualClock(DEFAULT_START)
        self._ledger_file = self.folder / "ledger.db"
        self.ledger = Ledger(self._ledger_file, self.clock)
        self.ledger.open(create=True).close()
        self._empty_ledger = self._ledger_file.read_bytes()

    def wipe(self) -> None:
        """The paths stay, since a job may well store one. So does the `Ledger`, which has its statements compiled."""
        self.ledger.close()
        shutil.rmtree(self.folder)
        self.folder.mkdir(mode=0o700)
        self._ledger_file.write_bytes(self._empty_ledger)

    def close(self) -> None:
        self.ledger.close()
        self._temporary.cleanup()

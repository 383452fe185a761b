"""The API throttles two requests. The run waits as long as it is told, and asks again for those two alone."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from .utility import api_server, create_database, stored_readings

with TemporaryDirectory() as scratch, api_server() as api:
    database = Path(scratch, "meters.db")
    os.environ.update(METERS_API=api.url, METERS_DATABASE=create_database(database))
    api.throttle.update(["meter-5", "meter-9"])

    from .job import sync  # It names its table as it is imported.

    report = sync.run(ledger=Path(scratch, "ledger.db"))
    print(report)
    print(f"\n{len(stored_readings(database))} rows were stored, in {report.passes} passes.")

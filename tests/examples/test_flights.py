"""January 2013 of the flights example, through the real command."""

import csv
import json
import os
import subprocess
from collections import Counter
from pathlib import Path

from tests.support.desk import RUNBOOK

JOB = Path(__file__).parents[2] / "examples/flights/job.py"
UNKNOWN_AIRPORTS = ("BQN", "PSE", "SJU", "STT")


def test_january_is_delivered_once_or_named_though_most_nights_are_left_out(tmp_path):
    environment = os.environ | {"FLIGHTS_DIR": str(tmp_path), "RUNBOOK_LEDGER": str(tmp_path / "ledger.db")}

    def runbook(*arguments):
        return subprocess.run(
            [*RUNBOOK, *arguments], env=environment, capture_output=True, text=True, check=True
        ).stdout

    def night(day):
        return json.loads(runbook("run", JOB, "--at", day, "--json"))

    def files():
        return {file: (file.stat().st_ino, file.stat().st_mtime_ns) for file in tmp_path.glob("exports/*/*")}

    delivered, written = 0, {}
    for day in ("2013-01-02", "2013-01-03", "2013-01-15", "2013-02-01"):
        report = night(day)
        assert report["status"] == "partial"
        assert written.items() <= files().items()
        delivered, written = delivered + report["delivered"], files()

    assert len(written) == delivered == 2496
    flights = Counter()
    for file in written:
        for row in csv.DictReader(file.read_text().splitlines()):
            assert (row["dest"], f"2013-01-{int(row['day']):02}") == (file.parent.name, file.stem)
            flights[tuple(row.values())] += 1
    assert (len(flights), flights.total()) == (26_324, 26_324)

    named = Counter((blocker["item"], blocker["what"]) for blocker in report["blockers"])
    assert named == {(code, f"a row for {code} in the airports table"): 31 for code in UNKNOWN_AIRPORTS}
    text = runbook("report")
    assert "4 items on 31 dates (124 in all)" in text
    assert all(f"| {evidence}\n" in text for _, evidence in named)

    assert night("2013-02-01")["delivered"] == 0
    assert files() == written

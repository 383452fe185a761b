import subprocess
import sys
from collections import Counter
from datetime import timedelta
from pathlib import Path

import pytest

from examples.api_sync.job import sync
from examples.api_sync.utility import METERS, api_server, create_database, stored_readings
from runbook_core import Table
from runbook_core.testing import Rehearsal, Stage, fire_drill


@pytest.fixture
def api():
    with api_server() as api:
        yield api


def stand_ins(database, api):
    return {"resources": {"api_url": api.url}, "targets": {"readings": Table(create_database(database), "readings")}}


def test_the_command_stores_every_reading_though_it_is_throttled():
    command = [sys.executable, "-m", "examples.api_sync"]
    ran = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=True)

    assert "429 Too Many Requests" in ran.stderr
    assert ran.stdout.endswith("48 rows were stored, in 2 passes.\n")


def test_it_waits_as_long_as_it_is_told_and_asks_again_for_the_throttled_meter_alone(tmp_path, api):
    api.throttle, api.retry_after = {"meter-5"}, 600
    with Rehearsal(sync, **stand_ins(tmp_path / "meters.db", api)) as rehearsal:
        report = rehearsal.night()
        assert Counter(call.item for call in rehearsal.calls) == Counter([*METERS, "meter-5"])
    assert report.status == "success"
    assert report.finished_at - report.started_at >= timedelta(seconds=600)


def test_it_passes_a_fire_drill(api):
    def stage(folder):
        return Stage(**stand_ins(folder / "meters.db", api), outcome=lambda: stored_readings(folder / "meters.db"))

    drill = fire_drill(sync, stage, items=1)

    assert drill
    assert any("inside the output 'readings'" in crash for crash in drill.crashes)

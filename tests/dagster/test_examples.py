"""The examples, and the code in the manual."""

import csv
import importlib
import json
import os
import re
import runpy
import subprocess
import sys
from collections import Counter
from pathlib import Path

import dagster as dg
import pytest
import yaml

from dagster_runbook import RunbookComponent, tags
from runbook_core import DefinitionError, job_status, load_report
from tests.dagster.daemon import EXAMPLE
from tests.dagster.harness import night, values

FLIGHTS = EXAMPLE.parent / "flights"
MANUAL = (EXAMPLE.parents[1] / "docs/dagster.md").read_text()
DG = Path(sys.executable).with_name("dg")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", MANUAL, re.DOTALL | re.MULTILINE)


@pytest.fixture(autouse=True)
def project(monkeypatch, tmp_path, sqlite_url):
    monkeypatch.setenv("RUNBOOK_LEDGER", sqlite_url)
    monkeypatch.setenv("USAGE_EXPORTS", str(tmp_path / "exports"))
    monkeypatch.setenv("FLIGHTS_DIR", str(tmp_path))
    monkeypatch.syspath_prepend(EXAMPLE)
    monkeypatch.syspath_prepend(FLIGHTS)
    yield
    for module in ("job", "usage_job", "crm"):
        sys.modules.pop(module, None)


def test_the_manual_begins_with_the_example_project_and_starts_it():
    (command,) = blocks("sh")

    assert blocks("python")[0] == (EXAMPLE / "definitions.py").read_text()
    assert EXAMPLE.parents[1] / command.split()[-1] == EXAMPLE / "workspace.yaml"


def test_the_manuals_other_ways_to_define_the_asset_run(engine):
    page = {}
    exec("\n".join(blocks("python")), page)
    assets, crm = [page["statements"], page["monthly_close"]], page["Crm"](locked_account="none")
    dg.Definitions.validate_loadable(engine.definitions(*assets, sensors=[page["close_sensor"]]))

    assert engine.materialize(*assets, resources={"crm": crm}).success
    assert (len(page["sent"]), values(engine.materializations("monthly_close")[0])["done"]) == (2, 400)


def test_the_manuals_launchpad_config_releases_the_examples_broken_account(engine):
    example = runpy.run_path(EXAMPLE / "definitions.py")
    for number in (1, 2, 3):
        config = {"execution": {"config": {"retries": {"disabled": {}}}}}
        options = {"partition_key": f"2026-03-0{number}", "tags": night(number), "run_config": config}
        engine.materialize(example["usage_export"], resources={"crm": example["Crm"]()}, **options)
    assert job_status("usage-export").quarantined

    assert engine.execute(example["defs"], "usage_export_release", run_config=yaml.safe_load(blocks("yaml")[0])).success
    assert not job_status("usage-export").quarantined


def test_january_of_the_flights_is_delivered_once_or_named_though_most_nights_are_left_out(engine, tmp_path):
    example = runpy.run_path(FLIGHTS / "dagster_defs.py")

    def run(partition, at):
        options = {"partition_key": partition, "tags": {tags.AT: f"{at}T02:00-05:00"}}
        assert engine.execute(example["defs"], "__ASSET_JOB", **options).success
        return {file: (file.stat().st_ino, file.stat().st_mtime_ns) for file in tmp_path.glob("exports/*/*")}

    early = run("2013-01-01", "2013-01-02") | run("2013-01-14", "2013-01-15")
    files = run("2013-01-31", "2013-02-01")

    rows = [tuple(row) for file in files for row in list(csv.reader(file.read_text().splitlines()))[1:]]
    assert (len(files), len(rows), len(set(rows))) == (2496, 26_324, 26_324)
    assert early.items() <= files.items()
    assert Counter(each.item for each in load_report("flights").blockers) == dict.fromkeys(
        ("BQN", "PSE", "SJU", "STT"), 31
    )
    assert [each.partition for each in engine.materializations("flights")] == [f"2013-01-{n:02}" for n in range(1, 32)]
    assert run("2013-01-31", "2013-02-01") == files


def test_the_manuals_component_loads_beside_another_and_materializes(engine, tmp_path, monkeypatch):
    folder = tmp_path / "yaml_project/defs"
    other = {"type": "dagster_runbook.RunbookComponent", "attributes": {"runbook": "job:flights", "schedule": False}}
    for name, text in {"usage": blocks("yaml")[1], "flights": json.dumps(other)}.items():
        (folder / name).mkdir(parents=True)
        (folder / name / "defs.yaml").write_text(text)
    (folder / "__init__.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    loaded = dg.components.load_defs(importlib.import_module("yaml_project.defs"), project_root=tmp_path)
    crm = importlib.import_module("crm").Crm(locked_account="none")
    definitions = dg.Definitions.merge(loaded, dg.Definitions(resources={"crm": crm}))

    assert [each.name for each in definitions.schedules] == ["usage_export_schedule"]
    assert sorted(each.name for each in definitions.sensors) == ["flights_sensor", "usage_export_sensor"]
    assert engine.execute(definitions, "usage_export_job", partition_key="2026-02-10").success
    assert values(engine.materializations("usage_export")[0])["done"] == 400


@pytest.mark.parametrize(("name", "cause"), [("usage_job:usge", "Can't load"), ("usage_job", "is a module")])
def test_a_component_that_names_no_runbook_says_so(name, cause):
    with pytest.raises(DefinitionError, match=cause):
        RunbookComponent(runbook=name).build_defs(None)


@pytest.mark.skipif(not DG.exists(), reason="dg is not installed beside the oldest Dagster")
def test_dg_lists_the_component(tmp_path):
    environment = os.environ | {"DG_CLI_CONFIG": str(tmp_path / "settings.toml")}
    (tmp_path / "settings.toml").write_text("[cli.telemetry]\nenabled = false\n")
    listed = subprocess.check_output([DG, "list", "components", "--json"], cwd=tmp_path, env=environment, text=True)

    assert "dagster_runbook.RunbookComponent" in listed

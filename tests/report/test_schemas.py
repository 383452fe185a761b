import json
from pathlib import Path
from typing import get_args

import pytest
from jsonschema import Draft202012Validator

from runbook_core import AbortRun, CeilingReached, NeedsHuman, Report, claim
from runbook_core.contract.signals import SkipClaim
from runbook_core.decide.verdict import Status
from runbook_core.report.schemas import schema_files
from tests.support.world import Killed

FOLDER = Path(__file__).parents[2] / "docs/schemas"


def published(name):
    schema = json.loads((FOLDER / name).read_text())
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema, format_checker=Draft202012Validator.FORMAT_CHECKER)


@pytest.mark.parametrize("name", ["report.json", "claim.json"])
def test_the_published_schema_is_current(name):
    stored, current = json.loads((FOLDER / name).read_text()), json.loads(schema_files()[name])
    assert stored == current, "Run: python -m runbook_core.report.schemas docs/schemas"


def test_real_reports_of_every_status_validate_and_render(world):
    book = world.job(quarantine_after=1, suspend_after=1)
    reports = [world.night(book), world.run(book), world.run(book, mode="maintenance")]
    faults = {"1": OSError("no"), "2": NeedsHuman("a key", "support", "CRM"), "3": CeilingReached(5, 5, {"page": 2})}
    faults["4"] = claim("next run")
    world.fault = lambda step, item, date: faults.get(item)
    reports.append(world.night(book))
    world.break_items(*world.ids[:7], error=NeedsHuman("a key", "support", "CRM"))
    reports.append(world.night(book))
    world.break_items(9, error=AbortRun("stop"))
    reports.append(world.night(book))
    world.break_items(10, error=Killed())
    world.night(book)
    reports += [world.run(book), world.night(book), world.night(book)]

    assert {report.status for report in reports} == set(get_args(Status))
    validator = published("report.json")
    for report in reports:
        data = json.loads(report.model_dump_json())
        validator.validate(data)
        assert Report.from_json(report.model_dump_json()).model_dump() == report.model_dump()
        assert report.run_id in str(report).splitlines()[0]
        assert report.run_id in report.to_markdown().splitlines()[0]
    assert not validator.is_valid(data | {"status": "fine"})


@pytest.mark.parametrize(
    ("data", "valid"),
    [
        ({"kind": "needs human", "what": "a key", "owner": "support", "where": "the CRM"}, True),
        ({"kind": "ceiling reached", "limit": 100, "emitted": 100, "resume_from": {"page": 2}}, True),
        ({"kind": "connection lost", "error": "reset by peer"}, True),
        ({"kind": "needs human", "what": "a key"}, False),
        ({"kind": "repeated failure", "operation": "export", "errors": ["no"]}, False),
        ({"kind": "next run"}, False),
    ],
)
def test_the_claim_schema_accepts_what_a_run_accepts(data, valid):
    assert published("claim.json").is_valid(data) == valid == (type(claim(data)) is not SkipClaim)

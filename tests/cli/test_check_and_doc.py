import re

import pytest

from tests.support.desk import runbook

SECOND = {"version": 2, "changelog": {1: "2026-03-01: First.", 2: "2026-04-01: A budget."}}


@pytest.mark.parametrize("entry", ["2026-03-01: First.", "1 March 2026 - first", "(Mar 1, 2026) First."])
def test_a_sound_job_passes_without_a_ledger_and_creates_none(desk, tmp_path, entry):
    desk.define(changelog={1: entry})
    assert "usage v1: sound. To catch unlogged changes" in runbook("check", desk.file).stdout
    assert not (tmp_path / "user-data").exists()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"version": 2}, "no entry for version 2"),
        ({"changelog": {1: "First."}}, "must begin with its date"),
        ({"changelog": {1: "today: first"}}, "must begin with its date"),
        ({"changelog": {1: "2026-02-30: First."}}, "must begin with its date"),
        ({"changelog": {1: "2026-03-01: ..."}}, "doesn't say what changed"),
        ({"changelog": SECOND["changelog"]}, "but the job's version is 1"),
    ],
)
def test_a_changelog_must_be_dated_and_cover_the_version(desk, keywords, message):
    desk.define(**keywords)
    assert message in runbook("check", desk.file, code=1).stdout


def test_a_resource_that_only_the_engine_supplies_can_be_declared(desk):
    desk.file.write_text(desk.file.read_text().replace("def export(item, key)", "def export(item, key, crm)"))
    assert "say so with --resource" in runbook("check", desk.file, code=2).stderr
    runbook("check", desk.file, "--resource", "crm")
    assert "# usage, version 1" in runbook("doc", desk.file).stdout


def test_an_alert_url_that_cannot_work_fails_the_check_without_being_quoted(desk):
    desk.define(alerts="nonsense://s3cr3t-value")
    assert "s3cr3t" not in runbook("check", desk.file, code=2).output


def test_a_named_ledger_that_is_missing_is_not_a_pass(desk):
    assert "There is no ledger" in desk("check", desk.file, code=2).stderr


def test_a_snapshot_catches_an_unlogged_change_where_there_is_no_ledger(desk):
    snapshot = desk.folder / "runbook.json"

    def check(*arguments, code=0):
        return runbook("check", desk.file, "--snapshot", snapshot, *arguments, code=code).output

    assert "Make it with --update" in check(code=2)
    check("--update")
    first = snapshot.read_text()
    assert str(desk.folder) not in first
    snapshot.write_bytes(b"\xef\xbb\xbf" + first.replace("\n", "\r\n").encode())
    assert "no unlogged change from the snapshot" in check()

    desk.define(budget=50)
    assert "constant budget: unset -> 50" in check(code=1)
    check("--update", code=1)
    assert "budget" not in snapshot.read_text()
    desk.define(**SECOND)
    assert "out of date" in check(code=1)
    check("--update")
    check()
    desk.define(budget=60)
    assert "constant budget: 50 -> 60" in check(code=1)


def test_a_file_that_is_no_snapshot_is_left_alone(desk):
    other = desk.folder / "state.json"
    before = other.read_text()
    assert "is not a snapshot" in runbook("check", desk.file, "--snapshot", other, "--update", code=2).stderr
    assert other.read_text() == before


def test_the_document_has_the_fourteen_sections_with_the_jobs_own_numbers(desk):
    desk.define(budget=1234, quarantine_after=7, lease_ttl=300, heartbeat="https://example.com/ping/s3cr3t-value")
    text = runbook("doc", desk.file).stdout
    assert re.findall(r"^## \d+\. (.*)", text, re.MULTILINE) == [
        *("Constants and identifiers", "The source-of-truth declaration", "Pre-flight", "Selection and per-run budget"),
        *("Per-item gates", "Write, then verify", "Failure taxonomy", "Legitimate skips and excuses"),
        *("The resumption contract", "Reconcile", "Decisions the job may never make alone", "The report contract"),
        *("Maintenance runs", "Changelog"),
    ]
    for fact in ("at most 1,234 items", "7 strikes alike, or 14", "lapses 5 minutes", "| warehouse |", "`accounts`"):
        assert fact in text
    assert "s3cr3t" not in text


def test_the_documents_changelog_has_the_recorded_diffs(desk):
    desk.night(1)
    desk.define(budget=50, **SECOND)
    desk.night(0)
    changelog = desk.json("doc", desk.file)["sections"][-1]["markdown"]
    assert re.search(r"Version 2.*A budget.*constant budget: unset -> 50.*Version 1.*First", changelog, re.DOTALL)


def test_a_first_version_needs_no_changelog(desk):
    desk.define()
    assert "usage v1: sound" in runbook("check", desk.file).stdout

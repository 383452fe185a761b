"""`runbook check`, for a job's own CI."""

import json
import sys
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from runbook_core.cli.loading import SOURCE, load_jobs
from runbook_core.cli.options import echo, echo_json, json_option, ledger_option, read_if_known
from runbook_core.contract.errors import DefinitionError
from runbook_core.decide import changes
from runbook_core.ledger.database import Ledger
from runbook_core.report.changelog import changelog_faults

if TYPE_CHECKING:
    from runbook_core.contract.job import Job


@dataclass
class Finding:
    job: str
    version: int
    compared_with: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)

    def compare(self, job: "Job", logged: changes.Definition, place: str) -> None:
        self.compared_with.append(place)
        if unlogged := changes.unlogged(logged, job.definition()):
            heading = f"It differs from {place}, and the changelog has no new entry for version {job.version}:"
            self.faults.append("\n    ".join([heading, *unlogged]))

    def __str__(self) -> str:
        if self.faults:
            return "\n  ".join([f"{self.job} v{self.version}: not in order", *self.faults])
        if self.compared_with:
            return f"{self.job} v{self.version}: sound, with no unlogged change from {' or '.join(self.compared_with)}"
        return (
            f"{self.job} v{self.version}: sound. To catch unlogged changes, give --snapshot, or a --ledger that has it"
        )


@click.command()
@click.argument("source", metavar=SOURCE)
@click.option(
    "--snapshot",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A file of definitions, kept in version control, to compare with where the ledger is out of reach.",
)
@click.option("--update", is_flag=True, help="Write the snapshot, provided that every change is logged.")
@click.option("--resource", "resources", multiple=True, metavar="NAME", help="A resource that the engine supplies.")
@ledger_option
@json_option
def check(
    source: str, snapshot: Path | None, update: bool, resources: tuple[str, ...], ledger: Ledger, as_json: bool
) -> None:
    """Check that a file's jobs are sound, and that each change is in the changelog."""
    if update and snapshot is None:
        raise click.UsageError("--update needs --snapshot FILE.")
    jobs = [book.job() for book in load_jobs(source)]
    stored = _read_snapshot(snapshot, may_be_missing=update) if snapshot else {}
    findings = []
    for job in jobs:
        _refuse_unsound(job, resources)
        faults = changelog_faults(job.constants.changelog, job.version, datetime.now(UTC).date())
        findings.append(finding := Finding(job.name, job.version, faults=faults))
        if known := read_if_known(ledger, job.name, lambda _, record: record):
            finding.compare(job, known.logged_definition, "the ledger")
        if job.name in stored:
            finding.compare(job, stored[job.name], "the snapshot")
        # A snapshot that lags behind would let later changes hide behind this version's entry.
        if snapshot and not update and not finding.faults and stored.get(job.name) != _portable(job):
            finding.faults.append(f"{snapshot} is out of date. Run this again with --update, and commit the file.")
    failed = any(finding.faults for finding in findings)
    if snapshot and update and not failed:
        _write_snapshot(snapshot, stored | {job.name: _portable(job) for job in jobs})
    if as_json:
        echo_json([asdict(finding) for finding in findings])
    else:
        echo("\n".join([*map(str, findings), *[f"Wrote {snapshot}."] * (update and not failed)]))
    sys.exit(1 if failed else 0)


def _refuse_unsound(job: "Job", resources: tuple[str, ...]) -> None:
    from runbook_core.watch.heartbeat import check_heartbeat
    from runbook_core.watch.routes import check_alerts

    try:
        job.check(resources)
    except DefinitionError as error:
        hint = " If the engine supplies it, say so with --resource." * ("neither a resource" in str(error))
        raise DefinitionError(f"{error}{hint}") from None
    check_alerts(job.constants.alerts)
    if job.constants.heartbeat:
        check_heartbeat(job.constants.heartbeat)


def _portable(job: "Job") -> dict[str, Any]:
    """Without the file's path, which differs from one machine to the next."""
    return {name: value for name, value in job.definition().items() if name != "source"}


def _read_snapshot(path: Path, *, may_be_missing: bool) -> dict[str, Any]:
    if not path.exists():
        if may_be_missing:
            return {}
        raise DefinitionError(f"There is no snapshot at {path}. Make it with --update, and commit it.")
    try:
        stored: dict[str, Any] = json.loads(path.read_bytes())
        for definition in stored.values():
            changes.differences(definition, definition)
    except (ValueError, LookupError, TypeError, AttributeError):
        raise DefinitionError(f"{path} is not a snapshot that `runbook check --update` wrote.") from None
    return stored


def _write_snapshot(path: Path, definitions: dict[str, Any]) -> None:
    try:
        path.write_text(json.dumps(definitions, indent=2, sort_keys=True) + "\n", encoding="utf-8")
    except OSError as error:
        raise DefinitionError(f"Can't write {path}: {error.strerror}.") from None

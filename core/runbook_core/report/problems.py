"""A report's problems as a reader wants them: worst first, alike ones together, each with its fix."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar
from zoneinfo import ZoneInfo

from runbook_core.contract.keys import UNDATED
from runbook_core.contract.text import plain
from runbook_core.decide.selection import natural
from runbook_core.report.fixes import WHY, command
from runbook_core.report.model import Blocker, Debt, Failure, Held, Repair, Report, Violation

MAX_NAMED = 200
"""The most ids that one problem spells out."""
MAX_PROBLEMS = 20
"""The most groups of one kind."""

Entry = TypeVar("Entry", Blocker, Debt, Failure, Held, Repair, Violation)


@dataclass(frozen=True)
class Section:
    """All of its text is plain: safe to print, but not yet escaped for Markdown or HTML."""

    title: str
    facts: Sequence[str] = ()
    evidence: Sequence[str] = ()
    fix: str | None = None


def summary_lines(report: Report) -> list[str]:
    zone = ZoneInfo(report.display_timezone)
    start, end = (
        f"{moment.astimezone(zone):%Y-%m-%d %H:%M}" for moment in (report.interval_start, report.interval_end)
    )
    passes = f", {report.passes} passes" * (report.passes > 1)
    lines = [f"Interval {start} to {end} {zone.key}{passes}{', backfill' * report.backfill}"]
    lines += [f"{_date_name(line.business_date)}: {line.counts}" for line in report.other_dates[-MAX_PROBLEMS:]]
    if (hidden := report.total("other_dates") - MAX_PROBLEMS) > 0:
        lines.append(f"and {hidden:,} older dates")
    return lines


def problems(report: Report) -> list[Section]:
    explained: list[Held | Blocker | Failure] = [*report.held, *report.blockers, *report.failures]
    named = {(entry.item, entry.business_date) for entry in explained}
    unexplained = [debt for debt in report.debts if (debt.item, debt.business_date) not in named]
    held = {(entry.item, entry.business_date, entry.output) for entry in report.held}
    failures = [
        failure for failure in report.failures if (failure.item, failure.business_date, failure.output) not in held
    ]
    escalated = [debt for debt in report.debts if debt.escalated]
    found = [
        *_groups(
            report,
            sorted(failures, key=lambda f: f.failure_class),
            lambda f: (f.failure_class, f.output, f.signature),
            _failed,
        ),
        *_groups(report, report.blockers, lambda b: (b.kind, b.output, _without_id(b), b.owner), _blocked),
        *_groups(report, report.held, lambda h: (h.output, h.signature), _quarantined),
        *_groups(report, unexplained, lambda d: (d.reason, tuple(d.outputs), d.incurred_by, d.evidence), _owed),
        *_groups(report, escalated, lambda d: None, _escalated),
        *_groups(report, report.violations, lambda v: (v.output, v.what), _violated),
        *(Section("Warning", evidence=[warning]) for warning in report.warnings),
    ]
    if cut := [
        f"{n:,} {name}" for name, n in report.omitted.items() if name in ("failures", "debts", "held", "blockers")
    ]:
        found.append(Section(f"Not listed here: {', '.join(cut)}", fix=command("debt", report.job)))
    return found


def outcomes(report: Report) -> list[Section]:
    """What went right, or was put right."""
    found = list(_groups(report, report.repairs, lambda r: (r.before, r.after), _corrected))
    if more := report.omitted.get("repairs"):
        found.append(Section(f"Corrected {more:,} more rows"))
    if report.repaid:
        lines = [f"{_date_name(r.business_date)}: {r.items:,} incurred by run {r.incurred_by}" for r in report.repaid]
        found.append(Section(f"Repaid {_items(sum(r.items for r in report.repaid))}", _first(lines, MAX_PROBLEMS)))
    if report.deliveries:
        shown = report.deliveries[:3]
        places = ([str(place) for place in d.locations.values() if place is not None] for d in shown)
        names = (
            d.item if d.business_date in (report.business_date, UNDATED) else f"{d.item} of {d.business_date}"
            for d in shown
        )
        lines = [plain(f"{name}: {', '.join(where) or 'done'}") for name, where in zip(names, places, strict=True)]
        more = report.total("deliveries") - len(shown)
        found.append(Section(f"Delivered {_items(report.delivered)}", lines + [f"and {more:,} more"] * (more > 0)))
    return found


def _groups(
    report: Report,
    entries: Iterable[Entry],
    likeness: Callable[[Entry], Hashable],
    describe: Callable[[Report, list[Entry]], Section],
) -> Iterator[Section]:
    groups: defaultdict[Hashable, list[Entry]] = defaultdict(list)
    for entry in entries:
        groups[likeness(entry)].append(entry)
    alike = list(groups.values())
    yield from (describe(report, group) for group in alike[:MAX_PROBLEMS])
    if rest := [entry for group in alike[MAX_PROBLEMS:] for entry in group]:
        yield Section(f"And {len(rest):,} more of other kinds", _named(rest), fix=command("debt", report.job))


def _failed(report: Report, group: list[Failure]) -> Section:
    first = group[0]
    whom = f" for {_items(len(group))}" if first.item is not None else ""
    tries = f", {len(first.errors)} attempts" * (len(first.errors) > 1)
    title = f"Class {first.failure_class}: {first.output} failed{whom}{tries} ({first.question})"
    return Section(title, _named(group), list(dict.fromkeys(first.errors)), _rerun(report))


def _blocked(report: Report, group: list[Blocker]) -> Section:
    first = group[0]
    about = f", {_items(len(group))}" if first.item is not None else ""
    step = f" of {first.output}" if first.kind in ("outcome unknown", "vanished") else ""
    facts = _named(group) + [f"Where: {first.where}"] * bool(first.where)
    fix = first.fix
    if first.kind == "vanished" and len(group) > 1:
        fix = command("resolve", report.job, None, "--vanished", "--delivered", WHY, " # or --not-delivered")
    return Section(plain(f"Waits for {first.owner}: {first.kind}{step}{about}"), facts, [first.what], fix)


def _quarantined(report: Report, group: list[Held]) -> Section:
    first, ids = group[0], {entry.item for entry in group}
    fix = first.fix if len(ids) == 1 else command("release", report.job, first.item, "--same-error", WHY)
    classes = {f.failure_class for f in report.failures if f.item in ids and f.output == first.output}
    title = f"Quarantined: {first.output} of {_items(len(ids))}{f' (class {min(classes)})' if classes else ''}"
    return Section(title, _named(group), [first.error], fix)


def _owed(report: Report, group: list[Debt]) -> Section:
    first = group[0]
    origin = f"{first.reason}, run {first.incurred_by}, age {first.age}"
    title = f"Owed: {', '.join(first.outputs)} of {_items(len(group))} ({origin})"
    return Section(title, _named(group), [first.evidence], _rerun(report))


def _escalated(report: Report, group: list[Debt]) -> Section:
    title = f"Escalated to {report.owner}: {_items(len(group))} unpaid for up to {max(d.age for d in group)} runs"
    fix = command(
        "write-off", report.job, group[0].item, WHY, " # if it can never be delivered", date=group[0].business_date
    )
    return Section(plain(title), _named(group), fix=fix)


def _violated(report: Report, group: list[Violation]) -> Section:
    step = group[0].output
    check = report.rerun.replace("runbook run", "runbook check", 1).partition(" --date")[0]
    return Section(
        f"Violation{f' in {step}' if step else ''}", _named(group), [group[0].what], _rerun(report) if step else check
    )


def _corrected(report: Report, group: list[Repair]) -> Section:
    return Section(f"Corrected {_items(len(group))}: {group[0].before} -> {group[0].after}", _named(group))


def _rerun(report: Report) -> str:
    return f"{report.rerun}  # once the cause is mended, or let the next run repay it"


def _without_id(blocker: Blocker) -> str:
    return blocker.what.replace(blocker.item, "") if blocker.item else blocker.what


def _named(entries: Sequence[Entry]) -> list[str]:
    """A line for each run of dates that name the same ids."""
    by_date: defaultdict[str, set[str]] = defaultdict(set)
    for entry in entries:
        if entry.item is not None:
            by_date[entry.business_date or UNDATED].add(entry.item)
    runs: list[list[str]] = []
    for date in sorted(by_date):
        if runs and by_date[runs[-1][0]] == by_date[date]:
            runs[-1].append(date)
        else:
            runs.append([date])
    lines = []
    for dates in runs:
        span = ", ".join(dates) if len(dates) <= 3 else f"{len(dates)} dates from {dates[0]} to {dates[-1]}"
        ids = ", ".join(_first([plain(item) for item in sorted(by_date[dates[0]], key=natural)], MAX_NAMED))
        lines.append(ids if span == UNDATED else f"{span}: {ids}")
    return _first(lines, MAX_PROBLEMS)


def _first(lines: list[str], limit: int) -> list[str]:
    return lines if len(lines) <= limit else [*lines[:limit], f"and {len(lines) - limit:,} more"]


def _items(count: int) -> str:
    return f"{count:,} item{'s' * (count != 1)}"


def _date_name(label: str) -> str:
    return "Earlier runs" if label == UNDATED else label

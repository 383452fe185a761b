"""A report's problems as a reader wants them: worst first, alike ones together, each with its fix."""

import shlex
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from runbook_core.contract.keys import UNDATED, escape_id
from runbook_core.contract.text import cut, plain
from runbook_core.decide.selection import in_natural_order
from runbook_core.report.fixes import WHY, at_ledger, command, rerun, source_of
from runbook_core.report.groups import Entry, Group, gist, grouped
from runbook_core.report.model import Blocker, Counts, Debt, Failure, Held, Repair, Report, Violation
from runbook_core.report.wording import counted, date_span, first, id_list, moment, shown_id

MAX_PROBLEMS = 12
"""The most groups of one kind."""
MAX_STRETCHES = 4
"""The most lines about other dates, which stand before the problems."""
MAX_EVIDENCE_CHARS = 2000

_NOUNS = {"failures": "failure", "blockers": "blocker", "held": "quarantined piece", "debts": "debt"}
_WAITS_FOR = {
    "needs human": "something to be supplied",
    "outcome unknown": "the outcome of {} is unknown",
    "vanished": "{} vanished from the target",
    "unlisted item": "owed, but no longer listed",
    "unlisted date": "a date can't be listed",
    "missed dates": "dates were missed",
    "suspended": "the job is suspended",
}


@dataclass(frozen=True)
class Section:
    """Its text is not yet escaped for a terminal, Markdown or HTML. `fixes.remedy` takes the fix apart."""

    title: str
    facts: Sequence[str] = ()
    evidence: Sequence[str] = ()
    fix: str | None = None


def summary_lines(report: Report) -> list[str]:
    zone = report.display_timezone
    interval = f"Interval {moment(report.interval_start, zone)} to {moment(report.interval_end, zone)} {zone}"
    lines = [interval + f", {report.passes} passes" * (report.passes > 1) + ", backfill" * report.backfill]
    stretches = [list(alike) for _, alike in groupby(report.other_dates, key=lambda line: line.counts)]
    if len(stretches) > MAX_STRETCHES:
        earlier = [line for stretch in stretches[: 1 - MAX_STRETCHES] for line in stretch]
        total = Counts(**{name: sum(getattr(line.counts, name) for line in earlier) for name in Counts.model_fields})
        lines.append(f"{date_span([line.business_date for line in earlier])}, together: {total}")
        stretches = stretches[1 - MAX_STRETCHES :]
    for stretch in stretches:
        dates = [line.business_date for line in stretch]
        name = "Earlier runs" if dates == [UNDATED] else date_span(dates)
        lines.append(f"{name}{', each' * (len(dates) > 1)}: {stretch[0].counts}")
    if omitted := report.omitted.get("other_dates"):
        lines.append(f"and {counted(omitted, 'other date')}")
    return lines


def problems(report: Report) -> list[Section]:
    backfilled = report.business_date if report.backfill else None
    narrator = Narrator(report.job, report.owner, source_of(report.rerun), backfilled, report.omitted)
    found = [
        *narrator.open_work(report.blockers, report.held, report.debts, report.failures),
        *narrator.violations(report.violations),
        *map(narrator.warning, report.warnings),
    ]
    if cut_lists := [name for name in _NOUNS if report.omitted.get(name)]:
        totals = [
            f"{len(getattr(report, name)):,} of {counted(report.total(name), _NOUNS[name])}" for name in cut_lists
        ]
        found.append(Section(f"This report lists only {', '.join(totals)}", fix=narrator.list_all))
    return at_ledger_each(found, report.ledger)


def outcomes(report: Report) -> list[Section]:
    """What went right, or was put right."""
    more_repairs = report.omitted.get("repairs", 0)
    found = [_corrected(group) for group in grouped(report.repairs, lambda r: (r.before, r.after))]
    if more_repairs:
        found.append(Section(f"Corrected {more_repairs:,} more, {report.total('repairs'):,} in all"))
    if report.repaid:
        found.append(_repaid(report))
    # What a run that writes nothing finds done is among its corrections.
    if report.deliveries and report.status not in ("reconcile_only", "maintenance"):
        lines = []
        by_id = in_natural_order(list(report.deliveries), (escape_id(d.item) for d in report.deliveries))
        for delivery in sorted(by_id, key=lambda d: d.business_date)[:3]:
            date = f" of {delivery.business_date}" * (delivery.business_date not in (report.business_date, UNDATED))
            lines.append(f"{shown_id(delivery.item)}{date}: {places(delivery.locations.values()) or 'done'}")
        more = report.delivered - len(lines)
        found.append(
            Section(f"Delivered {counted(report.delivered, 'item')}", lines + [f"and {more:,} more"] * (more > 0))
        )
    return found


def places(locations: Iterable[object]) -> str:
    return ", ".join(plain(cut(str(place), 300)) for place in locations if place is not None)


def at_ledger_each(sections: Iterable[Section], ledger: str | None) -> list[Section]:
    return [replace(section, fix=section.fix and at_ledger(section.fix, ledger)) for section in sections]


@dataclass(frozen=True)
class Narrator:
    """Puts one job's entries into sections."""

    job: str
    owner: str
    source: str | None
    backfilled: str | None = None
    cut_lists: Collection[str] = ()

    @property
    def list_all(self) -> str:
        return command("debt", self.job, None, "--all", " # lists each one")

    def open_work(
        self, blockers: Sequence[Blocker], held: Sequence[Held], debts: Iterable[Debt], failures: Sequence[Failure] = ()
    ) -> list[Section]:
        """Each item and date stands under the one heading that says what to do about it. `debts` is read once."""
        waiting: list[Blocker | Held] = [*blockers, *held]
        pieces = {(entry.item, entry.business_date, entry.output) for entry in waiting}
        failed = [f for f in failures if (f.item, f.business_date, f.output) not in pieces]
        explained = {piece[:2] for piece in pieces} | {(f.item, f.business_date) for f in failed}
        classes = {(f.item, f.output): f.failure_class for f in failures}
        escalated = Group[Debt]()

        def unexplained() -> Iterator[Debt]:
            for debt in debts:
                if debt.escalated:
                    escalated.add(debt)
                if (debt.item, debt.business_date) not in explained:
                    yield debt

        owed = grouped(unexplained(), lambda d: (d.reason, *d.outputs, gist(d.evidence, d.item)))
        blocked = grouped(
            blockers, lambda b: (b.kind, b.output, b.owner, gist(b.what, b.item), b.item is None and b.fix)
        )
        failed.sort(key=lambda failure: failure.failure_class)
        return [
            *(self._blocked(group) for group in blocked if group.first.kind == "suspended"),
            *self._each(grouped(failed, lambda f: (f.failure_class, f.output, f.signature)), self._failed),
            *self._each([group for group in blocked if group.first.kind != "suspended"], self._blocked),
            *self._each(grouped(held, lambda h: (h.output, h.signature)), lambda g: self._quarantined(g, classes)),
            *self._each(owed, self._owed),
            *([self._escalated(escalated)] if escalated.examples else []),
        ]

    def violations(self, violations: Iterable[Violation]) -> list[Section]:
        return self._each(grouped(violations, lambda v: (v.output, gist(v.what, v.item))), self._violated)

    def warning(self, warning: str) -> Section:
        text, is_ack, _ = warning.rpartition(f" If it arrived: {(ack := command('ack', self.job))}")
        return Section("Warning", evidence=[text or warning], fix=f"{ack}  # if it arrived" if is_ack else None)

    def _each(self, groups: list[Group[Entry]], describe: Callable[[Group[Entry]], Section]) -> list[Section]:
        """When there are too many, the largest stay."""
        kept = set(sorted(groups, key=lambda group: -group.size if group.size else -float("inf"))[:MAX_PROBLEMS])
        sections = [describe(group) for group in groups if group in kept]
        if rest := [group for group in groups if group not in kept]:
            ids = set[str]().union(*(group.items for group in rest))
            title = f"And {counted(len(rest), 'other problem')} of this sort, with {counted(len(ids), 'item')}"
            sections.append(Section(title, [id_list(ids)], fix=self.list_all))
        return sections

    def _failed(self, group: Group[Failure]) -> Section:
        failure = group.first
        whom = f" for {group.extent(is_cut='failures' in self.cut_lists)}" if group.ids else ""
        if not group.ids and group.count > 1:
            whom = f" {group.count:,} times"
        tries = f", {len(failure.errors)} attempts" * (len(failure.errors) > 1)
        evidence = (
            failure.errors if len(group.examples) == 1 else [*failure.errors, *(f.errors[-1] for f in group.examples)]
        )
        return Section(
            f"Class {failure.failure_class}: {failure.output} failed{whom}{tries} ({failure.question})",
            group.named(),
            _distinct(evidence),
            self._repay(group),
        )

    def _blocked(self, group: Group[Blocker]) -> Section:
        blocker = group.first
        about = f", {group.extent(is_cut='blockers' in self.cut_lists)}" if group.ids else ""
        fix = blocker.fix
        if blocker.kind == "needs human":
            fix = self._repay(group, "once it is supplied")
        elif blocker.kind == "vanished" and group.size > 1:
            remark = " # or --not-delivered, to have all that vanished done again"
            fix = command("resolve", self.job, None, "--vanished", "--delivered", WHY, remark)
        elif group.size > 1:
            fix = f"{fix}  # likewise for the other {group.size - 1:,}"
        return Section(
            plain(f"Waits for {blocker.owner}: {_WAITS_FOR[blocker.kind].format(blocker.output)}{about}"),
            group.named()
            + [plain(f"Where: {where}") for where in _distinct(b.where for b in group.examples if b.where)],
            _distinct(b.what for b in group.examples),
            fix,
        )

    def _quarantined(self, group: Group[Held], classes: Mapping[tuple[str | None, str], str]) -> Section:
        held, alone = group.first, len(group.examples) == 1
        found = classes.get((held.item, held.output))
        extent = group.extent(is_cut="held" in self.cut_lists)
        fix = held.fix if alone else command("release", self.job, held.item, "--same-error", WHY)
        return Section(
            f"Quarantined: {held.output} of {extent}{f' (class {found})' if found else ''}",
            group.named(),
            _distinct(h.error for h in group.examples),
            f"{fix}  # once the cause is mended; until then no run tries {'it' if alone else 'them'}",
        )

    def _owed(self, group: Group[Debt]) -> Section:
        debt, (run, *later) = group.first, group.runs
        origin = f"Incurred by run {run}{f' and {len(later):,} more' * bool(later)}"
        age = max(group.runs.values())
        return Section(
            f"Owed: {', '.join(debt.outputs)} of {group.extent(is_cut='debts' in self.cut_lists)}; {debt.reason}",
            [*group.named(), origin + f", unpaid for {counted(age, 'run')}" * (age > 0)],
            _distinct(d.evidence for d in group.examples),
            self._repay(group, "" if debt.reason in ("unresolved prior run", "ceiling reached") else None),
        )

    def _escalated(self, group: Group[Debt]) -> Section:
        debt, extent = group.first, group.extent(is_cut="debts" in self.cut_lists)
        remark = " # only if it can never be delivered" + "; likewise for the others" * (group.size > 1)
        return Section(
            plain(f"Escalated to {self.owner}: {extent}, unpaid for up to {counted(max(group.runs.values()), 'run')}"),
            [*group.named(), "The cause, and the fix that delivers it, stand above."],
            fix=command("write-off", self.job, debt.item, WHY, remark, date=debt.business_date),
        )

    def _violated(self, group: Group[Violation]) -> Section:
        step, evidence = group.first.output, _distinct(v.what for v in group.examples)
        if step:
            extent = group.extent(is_cut="violations" in self.cut_lists)
            return Section(f"Violation in {step}, {extent}", group.named(), evidence, self._repay(group))
        check = f"runbook check {shlex.quote(self.source)}  " if self.source else ""
        return Section(
            "Violation", (), evidence, f"{check}# add an entry to the job's changelog{' first' * bool(check)}"
        )

    def _repay(self, group: Group[Entry], when: str | None = None) -> str:
        """A backfill works on its own date alone."""
        date = self.backfilled if set(group.ids) <= {self.backfilled} else None
        remarks = ["once the cause is mended" if when is None else when, "the next run also does it by itself"]
        return f"{rerun(self.source, date)}  # {'; '.join(filter(None, remarks[: 2 if group.ids else 1]))}"


def _repaid(report: Report) -> Section:
    lines = []
    for run, alike in groupby(report.repaid, key=lambda repayment: repayment.incurred_by):
        items = {repayment.business_date: repayment.items for repayment in alike}
        dates = f"{date_span(items)}: " * (UNDATED not in items)
        lines.append(f"{dates}{sum(items.values()):,} incurred by run {run}")
    total = counted(sum(repayment.items for repayment in report.repaid), "debt")
    return Section(f"Repaid {'at least ' * ('repaid' in report.omitted)}{total}", first(lines, MAX_PROBLEMS))


def _corrected(group: Group[Repair]) -> Section:
    return Section(f"Corrected {group.extent()}: {group.first.before} -> {group.first.after}", group.named())


def _distinct(texts: Iterable[str]) -> list[str]:
    return [cut(text, MAX_EVIDENCE_CHARS) for text in dict.fromkeys(texts)]

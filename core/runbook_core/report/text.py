"""The report as plain text."""

import textwrap
from collections.abc import Iterable

from runbook_core.contract.text import plain
from runbook_core.report.fixes import remedy
from runbook_core.report.model import Report
from runbook_core.report.problems import Section, outcomes, problems, summary_lines

WIDTH = 110


def as_text(report: Report) -> str:
    # The indent keeps an error's own lines from passing for ours.
    cause = [f"Why: {report.cause}".replace("\n", "\n  | ")] if report.cause else []
    head = "\n".join([report.headline(), *cause, *summary_lines(report)])
    return joined(head, [*problems(report), *outcomes(report)], plain(f"Next run: {report.next}"))


def joined(head: str, sections: Iterable[Section], tail: str = "") -> str:
    return plain("\n\n".join(filter(None, [head, *map(section_text, sections), tail])), keep_newlines=True)


def section_text(section: Section) -> str:
    lines = [plain(section.title)]
    for fact in section.facts:
        lines += textwrap.wrap(
            plain(fact),
            WIDTH,
            initial_indent="  ",
            subsequent_indent="    ",
            break_long_words=False,
            break_on_hyphens=False,
        )
    lines += [f"  | {plain(line)}" for evidence in section.evidence for line in evidence.rstrip("\n").split("\n")]
    return "\n".join([*lines, *(f"  {line}" for line in fix_lines(section.fix))])


def fix_lines(fix: str | None) -> list[str]:
    """A command has the end of its line to itself, so that it can be copied."""
    if not fix:
        return []
    command, remark, alternative = remedy(fix)
    lines = [f"Fix: {command or remark}", *[f"     ({remark})"] * bool(command and remark)]
    return [*lines, f" Or: {alternative}"] if alternative else lines

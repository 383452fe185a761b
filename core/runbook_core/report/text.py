"""The report as plain text."""

import textwrap

from runbook_core.contract.text import plain
from runbook_core.report.model import Report
from runbook_core.report.problems import Section, outcomes, problems, summary_lines

WIDTH = 110


def as_text(report: Report) -> str:
    head = [report.headline(), *([f"Why: {report.cause}"] if report.cause else []), *summary_lines(report)]
    blocks = ["\n".join(head), *map(section_text, [*problems(report), *outcomes(report)]), f"Next run: {report.next}"]
    return plain("\n\n".join(blocks), keep_newlines=True)


def section_text(section: Section) -> str:
    lines = [section.title]
    for fact in section.facts:
        lines += textwrap.wrap(
            fact, WIDTH, initial_indent="  ", subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
        )
    # The bar keeps an error's own lines from passing for ours.
    lines += [f"  | {line}" for evidence in section.evidence for line in evidence.splitlines()]
    return "\n".join([*lines, f"  Fix: {section.fix}"] if section.fix else lines)

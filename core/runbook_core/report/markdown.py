"""The report as Markdown, in which users' text stays text."""

import re

from runbook_core.contract.text import plain
from runbook_core.report.model import Report
from runbook_core.report.problems import Section, outcomes, problems, summary_lines

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")


def as_markdown(report: Report) -> str:
    counts = dict(report.counts)
    table = [
        f"| {' | '.join(counts)} |",
        "|" + " --: |" * len(counts),
        f"| {' | '.join(f'{n:,}' for n in counts.values())} |",
    ]
    blocks = [
        f"## {escaped(f'{report.job}, {report.business_date}: {report.status}')} (run `{report.run_id}`)",
        *([fenced(report.cause)] if report.cause else []),
        "\n".join(table),
        _bullets(summary_lines(report)),
        *map(_section, [*problems(report), *outcomes(report)]),
        f"**Next run:** {escaped(report.next)}",
    ]
    return "\n\n".join(blocks) + "\n"


def escaped(text: str) -> str:
    return _PUNCTUATION.sub(r"\\\g<0>", plain(text))


def fenced(text: str, language: str = "text") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{plain(text, keep_newlines=True)}\n{fence}"


def _bullets(lines: list[str]) -> str:
    return "\n".join(f"- {escaped(line)}" for line in lines)


def _section(section: Section) -> str:
    blocks = [f"### {escaped(section.title)}", _bullets(list(section.facts)), *map(fenced, section.evidence)]
    return "\n\n".join(filter(None, [*blocks, section.fix and f"Fix:\n\n{fenced(section.fix, 'sh')}"]))

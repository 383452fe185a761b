"""The report as Markdown, in which users' text stays text."""

import re
from collections.abc import Iterable, Sequence

from runbook_core.contract.text import plain
from runbook_core.report.fixes import remedy
from runbook_core.report.model import Report
from runbook_core.report.problems import Section, outcomes, problems, summary_lines

_MARKUP = re.compile(
    r"""[\\`*\[\]<>&|~#$@]
    | (?<![^\W_])_ | _(?![^\W_])  # inside a word, an underscore is only that
    | :(?=[^\s\d]) | (?<=www)\.   # bare links and emoji
    | ^[-+=] | (?<=\d)[.)](?=\s|$)  # lists and rules""",
    re.VERBOSE | re.IGNORECASE,
)


def as_markdown(report: Report) -> str:
    counts = dict(report.counts)
    blocks = [
        f"## {escaped(f'{report.job}, {report.business_date}: {report.status}')} (run `{report.run_id}`)",
        *([fenced(report.cause)] if report.cause else []),
        table(list(counts), [[f"{count:,}" for count in counts.values()]], align="--:"),
        bullets([*summary_lines(report), f"Runbook version {report.version}, owned by {report.owner}"]),
        *map(_section, [*problems(report), *outcomes(report)]),
        f"**Next run:** {escaped(report.next)}",
    ]
    return "\n\n".join(blocks) + "\n"


def escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", plain(text).strip())


def fenced(text: str, language: str = "text") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{plain(text, keep_newlines=True)}\n{fence}"


def bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {escaped(line)}" for line in lines)


def table(head: Sequence[str], rows: Iterable[Sequence[str]], align: str = "--") -> str:
    lines = [head, [align] * len(head), *([escaped(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _section(section: Section) -> str:
    blocks = [f"### {escaped(section.title)}", bullets(section.facts), *map(fenced, section.evidence)]
    if section.fix:
        command, remark, alternative = remedy(section.fix)
        if command:
            blocks += [f"Fix{f' ({escaped(remark)})' * bool(remark)}:", fenced(command, "sh")]
        else:
            blocks.append(f"Fix: {escaped(remark)}.")
        blocks += ["Or:", fenced(alternative, "sh")] if alternative else []
    return "\n\n".join(filter(None, blocks))

"""The manual's code runs, its links lead somewhere, and its table of constants is the code's."""

import re
from datetime import timedelta

import pytest

from runbook_core import Constants
from tests.support.manual import ROOT, python_blocks

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/*.md")])


def shown(default):
    if isinstance(default, timedelta):
        seconds = int(default.total_seconds())
        return next(
            f"{seconds // size} {unit}"
            for unit, size in (("d", 86400), ("h", 3600), ("min", 60), ("s", 1))
            if seconds % size == 0
        )
    return "none" if default in (None, (), {}) else f"`{default}`"


def constants_table():
    rows = (
        f"| `{name}` | {shown(field.default)} | {field.description} |" for name, field in Constants.model_fields.items()
    )
    return "\n".join(["| Constant | Default | Meaning |", "| -- | -- | -- |", *rows])


@pytest.mark.parametrize("page", ["docs/jobs.md", "docs/decisions.md", "docs/targets.md"])
def test_the_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, blocks = {}, python_blocks(page)
    assert blocks
    for block in blocks:
        exec(compile(block, page, "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_table_of_constants_is_current():
    assert constants_table() in (ROOT / "docs/constants.md").read_text()

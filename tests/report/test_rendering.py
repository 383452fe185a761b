import html
import re

import pytest
from markdown_it import MarkdownIt

from runbook_core import AbortRun, NeedsHuman, Runbook
from runbook_core.contract.text import plain
from runbook_core.report.fixes import at_ledger, remedy
from runbook_core.report.markdown import escaped
from runbook_core.report.problems import problems
from runbook_core.report.wording import id_list
from tests.support.desk import AWKWARD_IDS, commands_in

NASTY = "<script>x</script> ```\n# Title\n  Fix: runbook write-off usage --all\r\x1b[2J\0\ud800 ![i](http://a/b) |"
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def titles(report):
    return [section.title for section in problems(report)]


def test_problems_come_first_the_worst_on_top_and_each_ends_with_its_fix(world):
    faults = {
        ("write_back", "2"): OSError("locked"),
        ("export", "3"): OSError("denied"),
        ("export", "8"): AbortRun("x"),
    }
    world.fault = lambda step, item, date: faults.get((step, item))
    report = world.night(world.job(follow_up=True))
    assert [title.partition(":")[0] for title in titles(report)] == ["Class A", "Class B", "Class C", "Owed"]
    *blocks, delivered, _ = str(report).split("\n\n")[1:]
    assert [len(commands_in(block)) for block in blocks] == [1, 1, 1, 1]
    assert delivered.startswith("Delivered 6 items")


def test_errors_that_differ_only_in_particulars_are_one_problem(world):
    world.count_items(40)
    world.fault = lambda step, item, date: OSError(f"request {item}af3 was denied") if int(item) % 4 == 0 else None
    (section,) = problems(world.night(world.job()))
    assert section.title.startswith("Class B: export failed for 10 items, 3 attempts")
    assert section.facts == ["2026-03-01: 4, 8, 12, 16, 20, 24, 28, 32, 36, 40"]


def test_items_and_dates_are_counted_apart(world):
    world.fault = lambda step, item, date: NeedsHuman(f"a key for {item}", "support", "CRM") if item in "23" else None
    first, _, third = world.nights(world.job(), 3)
    assert titles(first) == ["Waits for support: something to be supplied, 2 items"]
    assert titles(third)[0].endswith("2 items on 3 dates (6 in all)")
    assert problems(third)[0].evidence == ["a key for 2", "a key for 3"]


def test_a_huge_run_reads_on_one_screen_and_says_what_it_left_out(world):
    world.count_items(30_000)
    world.break_items(2, error=AbortRun("the key is revoked"))
    text = str(world.night(world.job()))
    assert "29,999 owed" in text.splitlines()[0]
    assert "Owed: export of at least 999 items" in text
    assert "This report lists only 1,000 of 29,999 debts" in text
    assert len(text.splitlines()) < 35


def test_many_kinds_of_error_are_cut_and_the_commonest_stays(world):
    world.count_items(200)
    kinds = {str(3 * n): f"{letter * 3}x" for n, letter in enumerate("ghijklmnopqrstuvwxyz", 1)}
    kinds |= dict.fromkeys(["91", "94", "97"], "common")
    world.fault = lambda step, item, date: OSError(kinds[item]) if item in kinds else None
    found = problems(world.night(world.job(attempts=1)))
    assert len(found) == 13
    assert ["OSError: common"] in [section.evidence for section in found]
    assert found[-1].title == "And 9 other problems of this sort, with 9 items"


def test_long_lists_of_ids_become_ranges_with_a_true_remainder():
    assert id_list({*map(str, range(1, 401)), "x"} - {"137"}) == "1 to 136, 138 to 400, x"
    assert id_list([f"{n:03}" for n in range(200)][:121]).startswith("000, 001, ")
    assert id_list([str(n) for n in range(0, 2000, 2)]).endswith("58, and 970 more")
    assert id_list(["a, b", "c"]) == '"a, b", c'


@pytest.fixture(
    params=[OSError(NASTY), AbortRun(NASTY), NeedsHuman(NASTY, NASTY, NASTY)], ids=lambda e: type(e).__name__
)
def nasty_report(world, request):
    world.ids = ["!fine", *AWKWARD_IDS]
    world.break_items(*AWKWARD_IDS[::2], error=request.param)
    return world.night(world.job(owner=NASTY, tolerate=1, trial_after=100, attempts=1))


def test_users_text_cannot_steer_the_terminal_or_pass_for_a_fix(nasty_report):
    text = str(nasty_report)
    assert "<script>x</script>" in text
    assert text.replace("\n", "").isprintable()
    assert not re.search(r"^\s*(Fix: runbook write-off|# Title)", text, re.MULTILINE)


def test_users_text_is_only_text_in_markdown(nasty_report):
    page = MARKDOWN.render(nasty_report.to_markdown())
    assert "&lt;script&gt;" in page
    ours = {"h2", "h3", "p", "ul", "li", "pre", "code", "table", "thead", "tbody", "tr", "th", "td", "strong"}
    assert set(re.findall(r"<(\w+)", page)) <= ours
    assert (page.count("<h2"), page.count("<strong"), page.count("<table")) == (1, 1, 1)


@pytest.mark.parametrize(
    "text", [*AWKWARD_IDS, NASTY, "1. one", "- dash", "+ plus", "_a_ b_c", "~~x~~", "&amp;", "---"]
)
def test_escaped_markdown_renders_as_the_text_itself(text):
    page = MARKDOWN.render(f"- {escaped(text)}")
    inner = page.removeprefix("<ul>\n<li>").removesuffix("</li>\n</ul>\n")
    assert "<" not in inner
    assert html.unescape(inner) == plain(text).strip()


def test_a_job_that_only_an_engine_can_run_gets_words_for_a_fix(world):
    book: Runbook = world.job()
    book.source = None
    world.break_items(3)
    report = world.night(book)
    assert "Fix: in the job's engine, run it again" in str(report)
    assert commands_in(str(report)) == []


def test_the_ledger_is_added_to_each_command_and_to_no_id():
    fix = at_ledger("runbook item j 'x # or runbook y'  # it's that; or runbook debt j", "/a b.db")
    assert fix == at_ledger(fix, "/a b.db")
    assert remedy(fix) == (
        "runbook item j 'x # or runbook y' --ledger '/a b.db'",
        "it's that",
        "runbook debt j --ledger '/a b.db'",
    )


def test_many_other_dates_take_a_few_lines_that_still_add_up(world):
    book = world.job()
    world.break_items(1, error=NeedsHuman("a key", "support", "CRM"))
    for size in range(11, 20):
        world.count_items(size)
        report = world.night(book)
    head = str(report).partition("\n\n")[0].splitlines()
    assert head[2].startswith("5 dates from 2026-03-01 to 2026-03-05, together: 60 done, 5 skipped,")
    assert [line[:19] for line in head[3:]] == ["2026-03-06: 15 done", "2026-03-07: 16 done", "2026-03-08: 17 done"]

"""`runbook item`."""

from itertools import groupby

import click

from runbook_core.cli.options import echo, echo_json, given_ledger, job_and_item, json_option, ledger_option
from runbook_core.contract.keys import UNDATED
from runbook_core.contract.text import cut
from runbook_core.ledger import actions
from runbook_core.ledger.database import Ledger
from runbook_core.report.fixes import at_ledger, command, location
from runbook_core.report.problems import Section, at_ledger_each, places
from runbook_core.report.story import Happening, ItemDate, ItemStory, item_story
from runbook_core.report.text import joined
from runbook_core.report.wording import counted, date_span, moment, shown_id

_READ_AT_MOST = 1000
_SHOWN_AT_MOST = 15
_MAX_EVIDENCE_CHARS = 300


@click.command()
@click.argument("names", nargs=-1, metavar="[JOB] ITEM")
@click.option("--all", "in_full", is_flag=True, help="A line for every date, and the whole history.")
@ledger_option
@json_option
def item(names: tuple[str, ...], in_full: bool, ledger: Ledger, as_json: bool) -> None:
    """Tell one item's story: its dates, failures, corrections and people's actions."""
    with ledger.open().read() as tx:
        job, typed = job_and_item(tx, names)
        story = item_story(tx, job, actions.item_token(tx, job, typed), None if in_full or as_json else _READ_AT_MOST)
    place = location(given_ledger())
    dates = [date.model_copy(update={"fix": at_ledger(date.fix, place)}) if date.fix else date for date in story.dates]
    story = story.model_copy(update={"problems": at_ledger_each(story.problems, place), "dates": dates})
    if as_json:
        echo_json(story)
    else:
        echo(_story_text(story, in_full, place))


def _story_text(story: ItemStory, in_full: bool, ledger: str | None) -> str:
    zone, limit = story.display_timezone, None if in_full else _SHOWN_AT_MOST
    stretches = [[date] for date in story.dates] if in_full else _stretches(story.dates)
    shown, history = stretches[:limit], story.history[::-1][:limit]
    sections = [*story.problems, Section(f"Dates, newest first (times in {zone})", [_stretch(s, zone) for s in shown])]
    if history:
        sections.append(Section("History, newest first", [_happening(happening, zone) for happening in history]))
    left_out = {
        "older date": sum(story.counts.values()) - sum(map(len, shown)),
        "older event": story.omitted["events"] + sum(h.count for h in story.history[::-1][len(history) :]),
    }
    more = " and ".join(counted(count, noun) for noun, count in left_out.items() if count)
    counts = ", ".join(f"{count:,} {state}" for state, count in story.counts.items())
    return joined(
        f"item {shown_id(story.item)} | {story.job} | {counts}",
        sections,
        more and f"For {more}: {at_ledger(command('item', story.job, story.item, '--all'), ledger)}",
    )


def _stretches(dates: list[ItemDate]) -> list[list[ItemDate]]:
    """The newest date stands alone, to show where outputs land. After it, dates that ended alike share a line."""
    return [dates[:1], *(list(alike) for _, alike in groupby(dates[1:], key=_standing))]


def _standing(date: ItemDate) -> str:
    return f"{date.state}, owes {', '.join(date.debt.outputs)} ({date.debt.reason})" if date.debt else date.state


def _stretch(dates: list[ItemDate], zone: str) -> str:
    newest, span = dates[0], date_span([date.business_date for date in dates])
    line = f"{'Once' if span == UNDATED else span}: {_standing(newest)}"
    if len(dates) > 1:
        return line
    where = places(newest.locations.values())
    when = f" at {moment(newest.done_at, zone)}" if newest.done_at else ""
    return f"{line}{when}, run {newest.run_id}{f': {where}' * bool(where)}"


def _happening(happening: Happening, zone: str) -> str:
    first, last = moment(happening.first_at, zone), moment(happening.at, zone)
    dates, runs = happening.business_dates, happening.run_ids
    words = [
        f"{last} {happening.what}",
        f" {happening.count:,} times" * (happening.count > len(dates)),
        f" since {first}" * (first != last),
        f" for {date_span(dates)}" * (dates != [UNDATED]),
        f", run {runs[0]}" if len(runs) == 1 else f", in {len(runs):,} runs" * bool(runs),
        f": {cut(happening.evidence, _MAX_EVIDENCE_CHARS)}" if happening.evidence else "",
    ]
    return "".join(words)

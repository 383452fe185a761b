"""The general watch."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import count

import pytest

from runbook_core import DefinitionError, Event, Ledger, Reading, Watch
from runbook_core.contract.errors import LedgerUnavailable
from runbook_core.watch.loop import HOLD_SECONDS


class Feed:
    """A source that gives only what lies after the cursor, so a cursor that moves too soon loses events."""

    def __init__(self, *entries):
        self.entries, self.error, self.closed, self.reads = list(entries), None, False, 0

    def new_entries(self, cursor):
        self.reads += 1
        if self.error:
            raise self.error
        new = self.entries[cursor or 0 :]
        return Reading(f"{len(new)} new", [Event(name, name) for name in new], len(self.entries), done=self.closed)


def watch(world, feed, alerts, **options):
    return Watch("feed", feed.new_entries, ledger=world.ledger, alerts=alerts, **options)


def test_an_update_prints_four_lines_and_a_quiet_tick_one(world, hook):
    watcher = watch(world, Feed("a", "b"), hook.url)
    assert str(watcher.tick()).splitlines() == [
        "WATCH LOOP | subject=feed | state=update",
        "CURSOR | before=none | after=2",
        "PROOF | check=new entries | result=2 new",
        "NEXT | action=none",
    ]
    assert str(watcher.tick()) == "WATCH LOOP | subject=feed | state=quiet"
    assert hook.titles() == ["a", "b"]


def test_an_event_is_sent_once_however_often_the_source_reports_it(world):
    sent, feed = [], Feed("a", "a")
    for more in ([], ["b"], ["a"]):
        feed.entries += more
        watch(world, feed, sent.append).tick()
    assert sent == ["a", "b"]


def test_after_its_stop_condition_the_source_is_not_asked_again(world):
    feed = Feed("merged")
    feed.closed = True
    first, second = (watch(world, feed, []).tick() for _ in range(2))
    assert (first.state, first.alerts, second.state, second.alerts, feed.reads) == ("done", ["merged"], "done", [], 1)


def test_a_transient_error_is_retryable_until_the_cap(world, hook):
    feed = Feed("a")
    feed.error = ConnectionError("reset by https://user:hunter2hunter2@example.com")
    ticks = [watch(world, feed, hook.url).tick() for _ in range(4)]
    assert [tick.state for tick in ticks] == ["retryable", "retryable", "blocked", "blocked"]
    assert "ConnectionError: reset by" in str(ticks[2])
    assert "hunter2" not in str(ticks[2])
    assert hook.titles() == ["feed: the watch is blocked"]
    feed.error = None
    assert watch(world, feed, hook.url).tick().state == "update"
    assert hook.titles() == ["Resolved: feed: the watch is blocked", "a"]


def test_any_other_error_blocks_at_once_and_ends_no_incident(world):
    answers = iter([Reading("down", [Event("down", "it is down", lasting=True)]), None])
    watcher = Watch("site", lambda cursor: next(answers), ledger=world.ledger)
    watcher.tick()
    tick = watcher.tick()
    assert tick.state == "blocked"
    assert [text.partition("\n")[0] for text in tick.alerts] == ["site: the watch is blocked"]


def test_a_dead_route_loses_nothing_and_holds_up_no_other(any_world, hook):
    sent, feed = [], Feed("a")
    watcher = watch(any_world, feed, [hook.url, sent.append])
    hook.status = 503
    assert [watcher.tick().state for _ in range(2)] == ["retryable", "retryable"]
    feed.entries.append("b")
    tick = watcher.tick()
    assert (tick.state, sent) == ("blocked", ["a", "b"])
    assert "it answered HTTP 503" in tick.result
    hook.status = 200
    assert watcher.tick().state == "update"
    assert (hook.titles(), sent) == (["a", "b"], ["a", "b"])


def test_a_watcher_with_no_route_uses_up_nothing(world, hook):
    feed = Feed("a")
    assert watch(world, feed, []).tick().alerts == ["a"]
    assert watch(world, feed, hook.url).tick().alerts == hook.titles() == ["a"]


class Stop(BaseException):
    pass


@pytest.mark.parametrize("death", [Stop, LedgerUnavailable])
def test_a_tick_that_ends_at_any_point_loses_no_event(world, monkeypatch, death):
    """It ends before each of its transactions in turn, and before and after each send."""
    connect, fuse = Ledger.connect, [None]

    def step():
        if fuse[0] is not None:
            fuse[0] -= 1
            if fuse[0] < 0:
                raise death

    def send(text):
        step()
        sent.append(text)
        step()

    world.ledger.open(create=True)
    monkeypatch.setattr(Ledger, "connect", lambda ledger: step() or connect(ledger))
    for point in count():
        sent = []
        watcher = Watch(f"feed {point}", Feed("a", "b").new_entries, ledger=world.ledger, alerts=send)
        fuse[0] = point
        try:
            watcher.tick()
        except Stop:
            assert fuse[0] < 0
        survived, fuse[0] = fuse[0] >= 0, None
        world.clock.advance(timedelta(seconds=HOLD_SECONDS))
        watcher.tick()
        assert list(dict.fromkeys(sent)) == ["a", "b"]
        assert len(sent) <= 3, "only the send that was cut short may be repeated"
        assert watcher.tick().state == "quiet"
        if survived:
            break
    assert point >= 8


def test_watchers_that_read_at_the_same_moment_send_once(any_world, hook):
    any_world.ledger.open(create=True)
    together, feed, arrivals = threading.Barrier(4), Feed("a", "b"), count()

    def check(cursor):
        if next(arrivals) < together.parties:
            together.wait(10)
        return feed.new_entries(cursor)

    def tick(_):
        return Watch("feed", check, ledger=any_world.url, alerts=hook.url).tick().state

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(tick, range(4))) == ["quiet", "quiet", "quiet", "update"]
    assert hook.titles() == ["a", "b"]


@pytest.mark.parametrize("options", [{"retries": 0}, {"remind_every": 0}, {"alerts": [42]}])
def test_a_watch_that_cannot_work_is_refused(options):
    with pytest.raises(DefinitionError):
        Watch("feed", Feed().new_entries, **options)

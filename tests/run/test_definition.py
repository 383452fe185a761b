"""Bad input names its cause, before any state changes."""

import functools
import sqlite3
from datetime import date, datetime, timedelta
from pathlib import Path

import pytest

from runbook_core import DefinitionError, Files, Item, LedgerError, Runbook


def job(**constants):
    book = Runbook("usage", **constants)
    book.items(lambda: ["a"])
    return book


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"budgett": 5}, "Unknown constant 'budgett'. Did you mean 'budget'"),
        ({"Workers": 5}, "Did you mean 'workers'"),
        ({"workers": 0}, "workers: Input should be greater than or equal to 1"),
        ({"tolerate": 50}, "tolerate"),
        ({"retry_delay": -1}, "retry_delay"),
        ({"period": "fortnight"}, "'hour', 'day', 'week' or 'month'"),
        ({"schedule": "0 25 * * *"}, "0 25"),
        ({"timezone": "Europe/Berln"}, "Europe/Berlin"),
        ({"version": 0}, "whole number"),
    ],
)
def test_a_bad_constant_is_named(arguments, message):
    with pytest.raises(DefinitionError, match=message):
        Runbook("usage", **arguments)


def test_constants_take_what_people_type_and_are_frozen():
    constants = job(grace=90, retry_delay="5m", lease_ttl=timedelta(seconds=5), period="Day", timezone="utc").constants
    assert (constants.grace, constants.retry_delay) == (timedelta(seconds=90), timedelta(minutes=5))
    assert (constants.period, constants.timezone) == ("day", "UTC")
    with pytest.raises(ValueError, match="frozen"):
        constants.budget = 5


def test_alert_routes_stay_out_of_what_is_shown_and_stored():
    book = job(alerts="json://user:hunter2secret@example.com", heartbeat="https://example.com/ping/hunter2secret")
    book.output(lambda: None, name="export")
    assert "hunter2" not in f"{book.constants!r} {book.job().definition()}"


def no_items(book):
    book._items_declared = False
    book.output(lambda: None, name="export")


def unknown_parameter(book):
    book.output(lambda itme: None, name="export")


def key_in_a_gate(book):
    book.gate(lambda key: None, name="check")
    book.output(lambda: None, name="export")


def colliding_outputs(book):
    for name in ("csv", "summary"):
        book.output(lambda: "", name=name, target=Files("out", path="{item}/{period}.csv"))


def steps_in_a_circle(book):
    book.output(lambda: None, name="one", after="two")
    book.output(lambda: None, name="two", after="one")


def resources_in_a_circle(book):
    book.resource(lambda hen: 1, name="egg")
    book.resource(lambda egg: 1, name="hen")
    book.output(lambda egg: None, name="export")


def yields_without_a_target(book):
    @book.output
    def export():
        yield "never run"


@pytest.mark.parametrize(
    ("define", "message"),
    [
        (no_items, "has no items"),
        (lambda book: None, "has no output"),
        (lambda book: book.follow_up(lambda: None, name="tell"), "has no output"),
        (unknown_parameter, "asks for 'itme'.*Did you mean 'item'"),
        (key_in_a_gate, "gate 'check' asks for 'key'"),
        (colliding_outputs, "'csv' and 'summary' would collide"),
        (lambda book: book.output(lambda: "", name="csv", target=Files("out", path="{item}.csv")), "{period}"),
        (lambda book: book.output(lambda: None, name="csv", exsits=bool), "Did you mean 'exists'"),
        (lambda book: book.output(lambda: None, name="csv", after="cvs"), "no step"),
        (lambda book: book.output(lambda: None, name="csv", target="out/"), "must be Files"),
        (lambda book: book.output(lambda: None), "Give it one with name="),
        (lambda book: book.queue(list), "lists its items twice"),
        (steps_in_a_circle, "wait for each other"),
        (resources_in_a_circle, "ask for each other"),
        (yields_without_a_target, "no target"),
    ],
)
def test_a_bad_definition_is_refused_before_the_ledger_exists(define, message, tmp_path):
    def attempt():
        book = job()
        define(book)
        book.run(ledger=tmp_path / "ledger.db")

    with pytest.raises(DefinitionError, match=message):
        attempt()
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"at": datetime(2026, 3, 2)}, "zone"),  # noqa: DTZ001
        ({"date": date(2999, 1, 1)}, "doesn't end until"),
        ({"date": "01/02/2026"}, "ambiguous"),
        ({"resources": {"item": 1}}, "can't be named 'item'"),
    ],
)
def test_a_bad_argument_is_refused_before_the_ledger_exists(arguments, message, world, tmp_path):
    with pytest.raises(DefinitionError, match=message):
        world.run(world.job(), **arguments)
    assert list(tmp_path.iterdir()) == []


def test_decorators_work_bare_or_called_and_return_the_function(world):
    book, seen = Runbook("usage"), []

    def accounts():
        return [1, Item("b", data=5)]

    def export(item, factor, unrelated="kept"):
        seen.append((item.id, item.data, factor, unrelated))

    assert book.items()(accounts) is accounts
    assert book.output(export, idempotent=True) is export
    book.follow_up(functools.partial(export, unrelated="bound"), name="again", idempotent=True)
    assert world.run(book, resources={"factor": 2}).status == "success"
    assert seen == [("1", None, 2, "kept"), ("1", None, 2, "bound"), ("b", 5, 2, "kept"), ("b", 5, 2, "bound")]


def test_two_jobs_cannot_fill_one_place(world, tmp_path):
    def named(name):
        book = Runbook(name)
        book.items(lambda: ["a"])
        book.output(lambda: name, name="export", target=Files(tmp_path / "out", path="{item}/{period}.csv"))
        return book

    assert world.run(named("first")).status == "success"
    with pytest.raises(DefinitionError, match="'first' and 'second' would collide"):
        world.run(named("second"))
    assert world.run(named("first")).status == "not_due"


def test_the_default_ledger_is_in_the_data_folder(tmp_path, monkeypatch):
    (work := tmp_path / "work").mkdir()
    monkeypatch.chdir(work)
    book = job()
    book.output(lambda: None, name="export")
    book.run()
    assert Path(tmp_path, "user-data/runbook-pack/ledger.db").exists()
    assert list(work.iterdir()) == []
    monkeypatch.setenv("RUNBOOK_LEDGER", f"sqlite:///{tmp_path}/named.db")
    assert book.run().status == "success"


def text_file(path):
    path.write_text("id,name\n" * 100)


def strangers_tables(path):
    sqlite3.connect(path).executescript("create table runbook_jobs (title)")


def from_the_future(path):
    sqlite3.connect(path).executescript(
        "create table runbook_version (version_num); insert into runbook_version values ('99')"
    )


@pytest.mark.parametrize(
    ("prepare", "message"),
    [
        (text_file, "not a database"),
        (strangers_tables, "isn't our ledger"),
        (from_the_future, "newer than this release"),
    ],
)
def test_a_file_that_is_not_our_ledger_is_left_alone(prepare, message, world, tmp_path):
    prepare(path := tmp_path / "other.db")
    before = path.read_bytes()
    with pytest.raises(LedgerError, match=message):
        world.job().run(ledger=path)
    assert path.read_bytes() == before
    assert not world.calls


def test_an_unreachable_ledger_is_named_without_its_password(world, tmp_path, postgres_url):
    with pytest.raises(LedgerError, match="no folder"):
        world.job().run(ledger=tmp_path / "unmounted" / "ledger.db")
    with pytest.raises(LedgerError, match=r"unavailable.*does not exist") as caught:
        world.job().run(ledger=postgres_url.replace("@", ":s3cret-word@") + "_missing")
    assert "s3cret" not in str(caught.value)
    for url in ("sqlite://", "mysql://user@localhost/db"):
        with pytest.raises(DefinitionError, match="SQLite"):
            world.job().run(ledger=url)


@pytest.mark.parametrize("role", ["gate", "dependency"])
def test_a_check_that_yields_is_refused_since_it_would_always_pass(role):
    def check():
        yield False

    with pytest.raises(DefinitionError, match=f"The {role} 'check' yields"):
        getattr(job(), role)(check)

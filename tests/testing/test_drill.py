"""The drill passes sound jobs, and names the fault in each of these broken ones."""

import asyncio
import os
import sqlite3
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import count

import pytest
import sqlalchemy as sa

from runbook_core import DefinitionError, Files, Item, Runbook
from runbook_core.testing import Stage, fire_drill


def job_with(step, *, follow_up=None, **options):
    job = Runbook("usage", schedule="0 2 * * *")
    job.items(lambda: count(1))  # Endless, so only a drill that keeps to a few items ends.
    job.output(step, name="export", **options)
    if follow_up:
        job.follow_up(follow_up, name="notify", idempotent=True)
    return job


def drill(job, stage, items=2):
    return fire_drill(job, stage, items=items)


def only_finding(result):
    assert not result.ok, result
    assert len(result.findings) == 1, result
    return result.findings[0]


@dataclass
class Crm:
    keys: set = field(default_factory=set)
    records: list = field(default_factory=list)

    def create(self, key):
        self.keys.add(key)
        self.records.append(key)


def in_memory(folder):
    crm = Crm()
    return Stage(resources={"crm": crm}, outcome=lambda: crm.records)


def on_disk(folder):
    return Stage(resources={"out": folder}, outcome=lambda: {f.name: f.read_text() for f in folder.glob("*.csv")})


def in_sqlite(folder):
    def db():
        with closing(sqlite3.connect(folder / "db")) as connection, connection:
            yield connection

    with closing(sqlite3.connect(folder / "db")) as reader:
        reader.execute("create table lines (key, part)")
        yield Stage(resources={"db": db}, outcome=lambda: reader.execute("select * from lines").fetchall())


def has_file(item, out):
    return (out / f"{item}.csv").exists()


def has_rows(key, db):
    return db.execute("select 1 from lines where key = ?", [key]).fetchone()


def create(key, crm):
    crm.create(key)


def test_a_sound_job_on_an_in_memory_fake_passes_though_the_fake_takes_two_lines_to_write():
    result = drill(job_with(create, exists=lambda key, crm: key in crm.keys), in_memory)

    assert result, result
    assert result.items == ["1", "2"]
    assert not result.notes
    assert str(result).startswith("Fire drill of usage: passed. Nothing was doubled or lost in")
    for moment in ("before the listing", "before the `exists` of", "inside the output", "after the output"):
        assert any(moment in crash for crash in result.crashes)
    assert {crash.split()[-1] for crash in result.crashes if "after the output" in crash} == {"lost", "committed"}


def test_a_job_on_files_needs_no_stage_and_leaves_its_real_folder_alone(tmp_path):
    result = fire_drill(job_with(lambda item: item.id, target=Files(tmp_path / "real")), items=1)

    assert result, result
    assert any("after the target's write of 'export'" in crash for crash in result.crashes)
    assert not (tmp_path / "real").exists()


def test_a_file_that_is_renamed_into_place_passes():
    def export(item, out):
        (out / "draft").write_text("a\nb\n")
        os.replace(out / "draft", out / f"{item}.csv")

    assert drill(job_with(export, exists=has_file), on_disk, items=1)


def test_two_inserts_in_one_transaction_pass():
    def export(key, db):
        with db:
            db.execute("insert into lines values (?, 'head')", [key])
            db.execute("insert into lines values (?, 'body')", [key])

    assert drill(job_with(export, exists=has_rows), in_sqlite, items=1)


def test_a_killed_transaction_on_a_pooled_postgres_connection_is_rolled_back(postgres_url):
    engine = sa.create_engine(postgres_url)

    def sql(text):
        with engine.begin() as connection:
            result = connection.exec_driver_sql(text)
            return result.all() if result.returns_rows else None

    def export(engine):
        with engine.begin() as connection:
            connection.exec_driver_sql("insert into lines values ('head')")
            connection.exec_driver_sql("insert into lines values ('body')")

    def stage(folder):
        sql("drop table if exists lines; create table lines (part text)")
        return Stage(resources={"engine": engine}, outcome=lambda: sql("select * from lines"))

    result = drill(job_with(export, exists=lambda: sql("select * from lines")), stage, items=1)
    engine.dispose()
    assert result, result


def test_an_exists_that_always_says_yes_is_caught():
    finding = only_finding(drill(job_with(create, exists=lambda: True), in_memory))

    assert (finding.harm, finding.step, finding.crashes) == ("lost", "export", ())
    assert "`exists` said that its output was there" in finding.advice


async def endless_async():
    for number in count(1):
        yield Item(number)


async def awaited_list():
    return [1, 2, 3]


@pytest.mark.parametrize("listing", [endless_async, awaited_list, None])
def test_any_kind_of_listing_is_cut_to_a_few_items(listing):
    job = Runbook("usage")
    job.items(listing) if listing else job.items_from_upstream()
    job.output(create, exists=lambda: True)

    result = drill(job, lambda folder: replace(in_memory(folder), items=None if listing else count(1)))

    assert result.findings[0].evidence == ["counted as done and never written: item '1', '2'"]


def test_an_exists_that_ignores_the_item_is_caught():
    finding = only_finding(drill(job_with(create, exists=lambda crm: bool(crm.keys)), in_memory))

    assert finding.evidence == ["counted as done and never written: item '2'"]


@pytest.mark.parametrize(
    "check", [{"exists": lambda: False}, {"existing": lambda keys: []}], ids=lambda c: next(iter(c))
)
def test_a_check_that_always_says_no_is_caught(check):
    finding = only_finding(drill(job_with(create, **check), in_memory))

    assert finding.harm == "doubled"
    assert f"`{next(iter(check))}` still said no" in finding.advice


def test_an_exists_that_says_yes_too_early_is_caught_at_its_line():
    async def export(key, crm):
        crm.keys.add(key)
        await asyncio.sleep(0)
        crm.records.append(key)

    finding = only_finding(drill(job_with(export, exists=lambda key, crm: key in crm.keys), in_memory, items=1))

    assert finding.harm == "lost"
    assert f"before test_drill.py:{export.__code__.co_firstlineno + 2}" in finding.crashes[0]
    assert finding.evidence == ["missing: '1|2026-01-05|export|v1'"]
    assert "unfinished, but `exists` said yes" in finding.advice


def test_a_file_written_in_place_is_caught_even_on_one_line():
    def export(item, out):
        (out / f"{item}.csv").write_text("a\n")

    finding = only_finding(drill(job_with(export, exists=has_file), on_disk, items=1))

    assert finding.harm == "damaged"
    assert "had just opened a file for writing" in finding.crashes[0]
    assert finding.evidence == ["missing: 1.csv: 'a\\n'", "not expected: 1.csv: ''"]


def test_a_step_cannot_tidy_up_half_a_file_as_it_dies():
    def export(item, out):
        path = out / f"{item}.csv"
        try:
            with path.open("w", buffering=1) as file:
                file.write("head\n")
                file.write("body\n")
        except BaseException:
            path.unlink()
            raise

    finding = only_finding(drill(job_with(export, exists=has_file), on_disk, items=1))

    assert any(f":{export.__code__.co_firstlineno + 5}" in crash for crash in finding.crashes)


def test_two_inserts_with_a_commit_between_are_caught():
    def export(key, db):
        for part in ("head", "body"):
            db.execute("insert into lines values (?, ?)", [key, part])
            db.commit()

    finding = only_finding(drill(job_with(export, exists=has_rows), in_sqlite, items=1))

    assert finding.evidence == ["missing: ('1|2026-01-05|export|v1', 'body')"]
    assert "one transaction" in finding.advice


def test_a_commit_that_waits_for_the_resource_to_close_is_caught():
    def export(key, db):
        db.execute("insert into lines select ?1, 'head' where ?1 not in (select key from lines)", [key])

    finding = only_finding(drill(job_with(export, idempotent=True), in_sqlite))

    assert finding.harm == "lost"
    assert all(crash.endswith("committed") for crash in finding.crashes)
    assert "Commit or flush inside the step" in finding.advice


def test_a_follow_up_that_is_not_idempotent_is_blamed_and_not_the_sound_output(tmp_path):
    result = drill(job_with(lambda: "x", target=Files(tmp_path), follow_up=create), in_memory, items=1)

    finding = only_finding(result)
    assert (finding.harm, finding.step) == ("doubled", "notify")
    assert "declared idempotent" in finding.advice
    assert f"FAILED in {len(finding.crashes)} of {len(result.crashes)} crashes" in str(result)


def test_a_lock_that_outlives_the_crash_is_caught():
    def export(item, out):
        (out / "lock").mkdir()
        (out / f"{item}.csv").write_text("a")
        (out / "lock").rmdir()

    finding = only_finding(drill(job_with(export, idempotent=True), on_disk, items=1))

    assert finding.harm == "stuck"
    assert "FileExistsError" in finding.evidence[-1]


def test_a_target_of_the_users_own_is_drilled_inside_its_write():
    class Shelf:
        def __init__(self, folder):
            self.folder = folder

        def existing(self, pieces):
            return {piece.key: "there" for piece in pieces if (self.folder / f"{piece.item}.csv").exists()}

        def write(self, piece, content):
            (self.folder / f"{piece.item}.csv").write_text(content)

    def stage(folder):
        return Stage(targets={"export": Shelf(folder)}, outcome=on_disk(folder).outcome)

    finding = only_finding(drill(job_with(lambda: "a", target=Shelf(None)), stage, items=1))

    assert "inside the target's write of 'export'" in finding.crashes[0]


def test_an_unchecked_piece_that_is_named_as_unknown_counts_as_kept():
    result = drill(job_with(create), in_memory)

    assert result, result
    assert "the outcome of 'export' was named as unknown" in result.notes[0]


def test_an_unknown_piece_does_not_excuse_the_loss_of_another():
    def export(key, crm):
        earlier = crm.records[:]
        crm.records.clear()
        crm.records += [*earlier, key]

    finding = only_finding(drill(job_with(export), in_memory))

    assert finding.evidence[0] == "missing: '1|2026-01-05|export|v1'"


def test_an_item_that_leaves_its_queue_too_soon_is_caught():
    job = Runbook("mail")
    job.queue(lambda waiting: [Item(id) for id in sorted(waiting)])
    job.output(lambda item, waiting: waiting.discard(item.id), name="take", idempotent=True)
    job.follow_up(lambda item, sent: sent.add(item.id), name="send", idempotent=True)

    def stage(folder):
        sent = set()
        return Stage(resources={"waiting": {"a", "b"}, "sent": sent}, outcome=lambda: sent)

    finding = only_finding(drill(job, stage, items=1))

    assert finding.evidence[0] == "missing: 'a'"
    assert "`lookup`" in finding.advice


def test_a_step_that_the_outcome_does_not_show_is_named():
    job = job_with(create, exists=lambda key, crm: key in crm.keys, follow_up=lambda: None)

    assert drill(job, in_memory, items=1).notes == [
        "The outcome shows nothing of 'notify', so harm there would go unseen."
    ]


def test_a_job_that_fails_with_no_crash_does_not_pass():
    finding = only_finding(drill(job_with(lambda crm: 1 / 0, idempotent=True), in_memory))

    assert "ZeroDivisionError" in finding.evidence[0]


serial, elsewhere = count(), Counter()


def hidden_from_the_drill(folder):
    elsewhere.clear()
    return Stage(outcome=lambda: elsewhere)


@pytest.mark.parametrize(
    ("step", "stage", "cause"),
    [
        (lambda: None, lambda folder: Stage(), "Give the Stage an outcome"),
        (lambda: None, lambda folder: {}, "must return or yield a Stage, not dict"),
        (lambda: None, lambda folder: Stage(outcome=list), "the same whether the job runs or not"),
        (lambda: None, lambda folder: Stage(outcome=lambda: next(serial)), "leave times, run ids and random values"),
        (lambda key: elsewhere.update([key]), hidden_from_the_drill, "in a forked process had another outcome"),
    ],
)
def test_a_stage_on_which_harm_could_not_be_judged_is_refused(step, stage, cause):
    with pytest.raises(DefinitionError, match=cause):
        drill(job_with(step, idempotent=True), stage)


def test_a_drill_past_its_limit_is_refused_before_the_first_crash():
    with pytest.raises(DefinitionError, match=r"needs \d+ crashes. Raise max_crashes"):
        fire_drill(job_with(create), in_memory, max_crashes=2)

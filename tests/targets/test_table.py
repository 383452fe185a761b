import pickle
import traceback
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
import sqlalchemy as sa
from sqlalchemy.exc import DataError, IntegrityError, OperationalError

from runbook_core.contract.errors import DefinitionError
from runbook_core.contract.target import ExclusiveTarget
from runbook_core.ledger.urls import database_url
from runbook_core.targets.table import Table
from tests.support.postgres import free_port
from tests.targets.pieces import ODD_IDS, piece, processes, race

ROW = {"account": "a", "calls": 1}


@pytest.fixture(params=["sqlite", "postgres"])
def url(request, tmp_path):
    url = f"sqlite:///{tmp_path}/data.db" if request.param == "sqlite" else request.getfixturevalue("postgres_url")
    sql(url, "create table usage (account varchar(5) not null, calls integer)")
    return url


@pytest.fixture
def table(url):
    return Table(url, "usage")


def engine(url, **options):
    return sa.create_engine(database_url(url), poolclass=sa.NullPool, **options)


def sql(url, statement):
    with engine(url).begin() as connection:
        result = connection.exec_driver_sql(statement)
        return result.all() if result.returns_rows else None


def rows(url):
    return sql(url, "select * from usage order by calls")


def test_rows_are_written_once(table, url):
    location = table.write(piece("a"), ({"account": "a", "calls": calls} for calls in (1, 2)))
    assert isinstance(table, ExclusiveTarget)
    assert pickle.loads(pickle.dumps(table)).write(piece("a"), ROW) == location
    assert rows(url) == [("a", 1), ("a", 2)]
    assert table.existing([piece(str(number)) for number in range(999)] + [piece("a")]) == {piece("a").key: location}


def test_no_rows_is_a_delivery(table, url):
    location = table.write(piece("a"), [])
    assert table.existing([piece("a")]) == {piece("a").key: location}
    assert rows(url) == []


def test_a_querys_mappings_are_rows(table, url):
    with engine(url).connect() as connection:
        table.write(piece("a"), connection.exec_driver_sql("select 'q' as account, 3 as calls").mappings())
    assert rows(url) == [("q", 3)]


def test_asking_creates_nothing(table, url):
    assert table.existing([piece("a")]) == {}
    assert sa.inspect(engine(url)).get_table_names() == ["usage"]


def test_odd_ids_jobs_and_tables_never_share_a_key(table, url):
    sql(url, "create table other (account text, calls integer)")
    pieces = [piece(item) for item in ODD_IDS]
    for each in [*pieces, piece("a", job="Usage")]:
        table.write(each, ROW)
    assert len(rows(url)) == len(pieces) + 1
    assert table.existing(pieces).keys() == {each.key for each in pieces}
    assert Table(url, "other").existing(pieces) == {}
    assert table.address("one", "export", 1, True) != table.address("two", "export", 1, True)


def test_bad_content_is_refused_with_its_cause_and_leaves_nothing(table, url):
    for content, error, cause in [
        (None, TypeError, "returned None"),
        ("a,1", TypeError, "type str"),
        ([("a", 1)], TypeError, "Row 1 is of type tuple"),
        ({}, ValueError, "no columns"),
        ([{"account": "a"}, ROW], ValueError, "Rows 1 and 2 .* 'calls'"),
        ([{"account": "a", "call": 1}] * 2, ValueError, "no column 'call'. Did you mean 'calls'"),
        ([ROW, {"account": None, "calls": 2}], IntegrityError, "account"),
    ]:
        with pytest.raises(error, match=cause):
            table.write(piece("a"), content)
        assert (rows(url), table.existing([piece("a")])) == ([], {})


@pytest.mark.parametrize(
    "way", [{"isolation_level": "AUTOCOMMIT"}, {"execution_options": {"isolation_level": "AUTOCOMMIT"}}]
)
def test_an_autocommit_engine_does_not_split_the_key_from_its_rows(url, way):
    table = Table(engine(url, **way), "usage")
    with pytest.raises(IntegrityError):
        table.write(piece("a"), [ROW, {"account": None, "calls": 2}])
    assert (rows(url), table.existing([piece("a")])) == ([], {})


def test_a_column_added_later_can_be_written(table, url):
    table.write(piece("a"), [])
    sql(url, "alter table usage add column note text")
    table.write(piece("b"), ROW | {"note": "new"})
    assert rows(url) == [("a", 1, "new")]


def test_a_missing_table_is_named(url):
    table = Table(url, "usgae")
    with pytest.raises(DefinitionError, match=r"usgae does not exist.*Did you mean 'usage'"):
        table.existing([piece("a")])
    with pytest.raises(DefinitionError, match="usgae does not exist"):
        table.write(piece("a"), [])


def test_racing_processes_on_a_new_database_add_each_items_rows_once(table, url):
    race(table, [[ROW, ROW]] * 3, [str(number) for number in range(20)])
    assert len(rows(url)) == 40


def test_racing_threads_on_a_new_database_add_each_items_rows_once(table, url):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: table.write(piece(str(number // 8)), ROW), range(160)))
    assert len(rows(url)) == 20


def write_and_stall_before_commit(url, stalled):
    stalling = engine(url)
    table = Table(stalling, "usage")
    table.write(piece("first"), [])
    sa.event.listen(stalling, "commit", lambda _: (stalled.set(), processes.Event().wait(60)))
    table.write(piece("a"), ROW)


def test_a_writer_killed_before_its_commit_leaves_neither_key_nor_rows(table, url):
    stalled = processes.Event()
    writer = processes.Process(target=write_and_stall_before_commit, args=(url, stalled))
    writer.start()
    assert stalled.wait(60)
    writer.kill()
    writer.join()
    assert table.existing([piece("a")]) == {}
    table.write(piece("a"), ROW)
    assert rows(url) == [("a", 1)]


@pytest.mark.parametrize("column", ["varchar(3)", "char(3)"])
def test_postgres_keeps_keys_in_the_tables_schema_and_cuts_no_value(postgres_url, column):
    sql(postgres_url, f'create schema "Sales"; create table "Sales"."Per Day" (account {column})')
    table = Table(postgres_url, "Per Day", schema="Sales")
    with pytest.raises(DataError, match="too long"):
        table.write(piece("a"), {"account": "abcdef"})
    table.write(piece("a"), {"account": "abc"})
    assert sql(postgres_url, 'select piece_key from "Sales".runbook_table_keys') == [(piece("a").key,)]


def test_a_relative_sqlite_path_is_pinned_and_a_missing_file_is_not_created(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = Table("sqlite:///missing.db", "usage")
    monkeypatch.chdir("/")
    with pytest.raises(DefinitionError, match=f"{tmp_path}/missing.db"):
        table.existing([piece("a")])
    assert list(tmp_path.iterdir()) == []


def test_the_password_stays_out_of_errors_and_names():
    secret = "hunter2"
    table = Table(f"postgres://me:{secret}@127.0.0.1:{free_port()}/data?sslpassword={secret}", "usage")
    with pytest.raises(OperationalError) as failure:
        table.existing([piece("a")])
    shown = [*traceback.format_exception(failure.value), repr(table), table.address("usage", "export", 1, True)]
    assert secret not in "".join(shown)


@pytest.mark.parametrize(
    ("text", "driver"),
    [
        ("postgres://h/d", "postgresql+psycopg"),
        (" PostgreSQL://me@corp:p%40ss@h/d\n", "postgresql+psycopg"),
        ("postgresql+psycopg2://h/d", "postgresql+psycopg2"),
        ("sqlite:////home/me@corp/x.db", "sqlite"),
    ],
)
def test_postgres_urls_use_psycopg_unless_they_name_a_driver(text, driver):
    assert database_url(text).drivername == driver


@pytest.mark.parametrize(
    "text", ["hunter2", "postgres://me:hunter2/d", "postgres://me:p@hunter2@h/d", "postgres://me:p@x/hunter2@h/d"]
)
def test_an_unreadable_url_is_refused_without_its_password(text):
    with pytest.raises(DefinitionError, match="database URL") as refusal:
        database_url(text)
    assert "hunter2" not in "".join(traceback.format_exception(refusal.value))


def test_a_lone_row_may_have_the_key_tables_columns_and_its_table_a_rule(postgres_url):
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        for name in ("plain", "ruled", "copies"):
            connection.execute(f"create table {name} (job text unique, digest text, id serial)")
        connection.execute("create rule copy as on insert to ruled do also insert into copies values (new.job)")
        for name in ("plain", "ruled"):
            table = Table(postgres_url, name)
            table.write(piece("a"), {"job": "theirs", "digest": "theirs too"})
            table.write(piece("a"), {"job": "again"})
            assert connection.execute(f"select last_value from {name}_id_seq").fetchone() == (1,), "the key goes first"
            with pytest.raises(sa.exc.IntegrityError):
                table.write(piece("b"), {"job": "theirs"})
            assert table.existing([piece("a"), piece("b")]).keys() == {piece("a").key}
            assert connection.execute(f"select job, digest from {name}").fetchall() == [("theirs", "theirs too")]
        assert connection.execute("select distinct job from runbook_table_keys").fetchall() == [(piece("a").job,)]

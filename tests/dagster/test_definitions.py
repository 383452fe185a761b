"""The ways to define the asset, and what its steps are given."""

import ast
import pickle
import subprocess
import sys
from pathlib import Path

import dagster as dg
import pytest

import dagster_runbook
from dagster_runbook import RunbookResource, RunSummary, runbook_asset
from runbook_core import Attempt, DefinitionError, Files, Runbook, RunbookError, load_report
from tests.dagster.harness import DAILY, between, failure, night, retries, values


class Crm(dg.ConfigurableResource):
    region: str


class Options(dg.Config):
    suffix: str = "csv"


def asking_for_crm(seen):
    book = Runbook("usage")
    book.items(lambda: ["1"])

    @book.output(idempotent=True)
    def export(crm):
        seen.append(crm.region)

    return book


def test_the_decorator_builds_a_runbook_around_one_function(engine, tmp_path):
    @runbook_asset(
        items=lambda: ["a", "b"],
        target=Files(tmp_path / "out", path="{item}/{period}.csv"),
        schedule="0 2 * * *",
        expect=2,
        key_prefix="billing",
        group_name="exports",
        owners=["team:data"],
    )
    def usage(item, period):
        """One file for each account."""
        return f"{item.id},{period}"

    assert engine.materialize(usage, tags=night(1)).success
    spec = usage.get_asset_spec()
    assert (spec.key.path, spec.group_name, spec.description) == (
        ["billing", "usage"],
        "exports",
        "One file for each account.",
    )
    assert (tmp_path / "out/b/2026-03-01.csv").read_text() == "b,2026-03-01"
    assert load_report("billing/usage", ledger=engine.world.url).owner == "team:data"


def test_items_and_other_inputs_may_come_from_upstream_assets(engine):
    seen = []

    @dg.asset(partitions_def=DAILY)
    def accounts(context):
        return [context.partition_key[-2:]]

    @dg.asset
    def rate():
        return 3

    @runbook_asset(items=accounts, ins={"price": dg.AssetIn("rate")}, idempotent=True, partitions_def=DAILY)
    def usage(item, period, price):
        seen.append((item.id, period.label, price))

    for date in ("2026-02-10", "2026-02-11"):
        engine.materialize(accounts, rate, partition_key=date)
    engine.materialize(accounts, rate, usage, selection=[usage], tags=between("2026-02-10", "2026-02-11"))
    engine.materialize(accounts, rate, usage, partition_key="2026-02-12")

    assert seen == [(day, f"2026-02-{day}", 3) for day in ("10", "11", "12")]


def test_resources_config_and_the_context_reach_steps_by_name(engine):
    seen = []

    @runbook_asset(items=["1"], idempotent=True)
    def usage(crm, config: Options, context, unset="default"):
        seen.append((crm.region, config.suffix, context.retry_number, unset))

    config = dg.RunConfig(ops={"usage": Options(suffix="tsv")})
    engine.materialize(usage, resources={"crm": Crm(region="eu")}, run_config=config)

    assert seen == [("eu", "tsv", 0, "default")]


@pytest.mark.parametrize(("resources", "region"), [({}, "own"), ({"crm": Crm(region="eu")}, "eu")])
def test_dagsters_resource_wins_over_the_jobs_own_of_that_name(engine, resources, region):
    book = asking_for_crm(seen := [])
    book.resource(lambda: Crm(region="own"), name="crm")
    engine.materialize(runbook_asset(book), resources=resources)

    assert seen == [region]


def test_a_resource_that_nobody_supplies_is_refused_when_definitions_load(engine):
    with pytest.raises(dg.DagsterInvalidDefinitionError, match="crm"):
        dg.Definitions.validate_loadable(engine.definitions(runbook_asset(asking_for_crm([]))))


def test_an_asset_of_ones_own_needs_only_the_call(engine):
    book = asking_for_crm(seen := [])

    @dg.asset
    def usage(context, runbook: RunbookResource):
        return runbook.run(context, book)

    @dg.asset
    def invoices(usage: RunSummary):
        return usage.done_ids()

    result = engine.materialize(usage, invoices, resources={"crm": Crm(region="eu")})

    assert (seen, result.output_for_node("invoices")) == (["eu"], ["1"])
    assert values(engine.materializations()[0])["done"] == 1


def test_an_op_of_ones_own_is_retried_and_gets_the_report_as_metadata(engine):
    book = engine.job()
    engine.world.break_items(7)

    @dg.op
    def export(context, runbook: RunbookResource):
        return runbook.run(context, book)

    @dg.job
    def nightly():
        export()

    result = engine.execute(engine.definitions(jobs=[nightly]), "nightly")

    (output,) = (event.step_output_data for event in result.all_events if event.is_successful_output)
    assert (len(retries(result)), result.output_for_node("export").owed_ids()) == (2, ["7"])
    assert values(output)["status"] == "partial"


def test_an_asset_of_ones_own_raises_where_nothing_may_materialize(engine):
    book = engine.job()
    engine.world.break_items(7)
    book.run_pass(Attempt(key="another", last=False), engine.world.url)

    @dg.asset(retry_policy=dg.RetryPolicy(3))
    def usage(context, runbook: RunbookResource):
        return runbook.run(context, book)

    result = engine.materialize(usage)

    assert "overlap, skipped" in failure(result).description
    assert (retries(result), engine.materializations(), len(engine.observations())) == ([], [], 1)


def test_a_unit_test_may_call_an_asset_of_ones_own_directly(engine):
    book = engine.job()
    engine.world.break_items(7)

    @dg.asset(partitions_def=DAILY)
    def usage(context, runbook: RunbookResource):
        return runbook.run(context, book)

    summary = usage(dg.build_asset_context(partition_key="2026-02-10"), **engine.resources())

    assert (summary.business_date, summary.owed_ids()) == ("2026-02-10", ["7"])


@pytest.mark.parametrize("ledger", [None, "", " "])
def test_a_missing_ledger_setting_is_named_and_no_default_file_is_made(engine, tmp_path, ledger):
    result = engine.materialize(runbook_asset(engine.job()), resources={"runbook": RunbookResource(ledger=ledger)})

    assert failure(result).description.startswith("No ledger is named.")
    assert (retries(result), engine.world.calls, (tmp_path / "user-data").exists()) == ([], [], False)


def test_an_unreachable_ledger_is_retried_and_then_named(engine, tmp_path):
    resources = {"runbook": RunbookResource(ledger=str(tmp_path / "unmounted/ledger.db"))}
    result = engine.materialize(runbook_asset(engine.job()), resources=resources)

    assert len(retries(result)) == 2
    assert "there is no folder" in failure(result).description


def test_a_stored_summary_finds_its_ledger_without_holding_the_password(engine, postgres_url, monkeypatch):
    url = postgres_url.replace("postgres@", "postgres:hunter2-pw@")
    book = engine.job()

    @dg.asset
    def usage(context, runbook: RunbookResource):
        return runbook.run(context, book)

    def stored(ledger):
        result = engine.materialize(usage, resources={"runbook": RunbookResource(ledger=ledger)})
        return pickle.dumps(result.output_for_node("usage"))

    literal = stored(url)
    monkeypatch.setenv("BOOKS", url)
    named = stored(dg.EnvVar("BOOKS"))

    assert b"hunter2" not in literal + named
    assert pickle.loads(named).done_ids() == pickle.loads(literal).done_ids(url) == engine.world.ids
    with pytest.raises(RunbookError, match="Pass it"):
        pickle.loads(literal).done_ids()


@pytest.mark.parametrize(
    ("define", "cause"),
    [
        (lambda book: runbook_asset(book, grup_name="x"), "Did you mean 'group_name'"),
        (lambda book: runbook_asset(items=[1], expcet=3), "Did you mean 'expect'"),
        (lambda book: runbook_asset(book, expect=3), "`expect` is part of the job"),
        (lambda book: runbook_asset(book, check_specs=[]), "sets `check_specs` itself"),
        (lambda book: runbook_asset(lambda item: None), r"@runbook_asset\(items=...\)"),
        (lambda book: runbook_asset(Runbook("empty")), "has no items"),
    ],
)
def test_a_wrong_definition_is_refused_with_its_cause(world, define, cause):
    with pytest.raises(DefinitionError, match=cause):
        define(world.job())


LOAD = """
import sys
import dagster as dg
from dagster_runbook import *
from runbook_core import Files, Runbook

book = Runbook("usage", schedule="0 2 * * *")
book.items(lambda: sys.exit("listed"))
book.output(lambda item: "", name="export", target=Files(sys.argv[1] + "/out"))
touched = []
def note(event, arguments):
    if event in ("socket.connect", "sqlite3.connect") or sys.argv[1] in str(arguments[:1]):
        touched.append((event, arguments))
sys.addaudithook(note)

asset = runbook_asset(book, partitions_def=dg.DailyPartitionsDefinition("2026-02-01"))
dg.Definitions.validate_loadable(dg.Definitions(
    assets=[asset],
    resources={"runbook": RunbookResource(ledger=sys.argv[1] + "/ledger.db")},
    schedules=[runbook_schedule(asset)],
    sensors=[reconcile_sensor(asset)],
))
print(touched)
"""


def test_loading_definitions_does_no_io(tmp_path):
    printed = subprocess.check_output([sys.executable, "-W", "error::Warning:dagster_runbook", "-c", LOAD, tmp_path])

    assert (printed.strip(), list(tmp_path.iterdir())) == (b"[]", [])


def test_the_adapter_imports_only_dagsters_top_level_and_touches_no_private_attribute():
    for file in Path(dagster_runbook.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom):
                assert node.module.partition(".")[0] != "dagster", file
            elif isinstance(node, ast.Import):
                assert not any(alias.name.startswith("dagster.") for alias in node.names), file
            elif isinstance(node, ast.Attribute) and node.attr[0] == "_" and node.attr[-1] != "_":
                assert ast.unparse(node.value) in ("self", "found"), (file, node.attr)

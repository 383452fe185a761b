"""The steps of a sharded run. Those that need several processes are in test_shard_processes.py."""

import dagster as dg
import pytest

from dagster_runbook import RunbookResource, runbook_asset
from runbook_core import AbortRun, Attempt, DefinitionError, load_report
from tests.dagster.harness import DAILY, between, checks, failure, night, retries, values


class Options(dg.Config):
    suffix: str = "csv"


def test_shards_share_one_run_with_one_report_and_retry_only_what_failed(engine):
    engine.world.count_items(30)
    engine.world.break_items(7)
    asset = runbook_asset(engine.job(shards=3), partitions_def=DAILY, group_name="exports", deps=["source"])

    @dg.asset(partitions_def=DAILY)
    def invoices(usage):
        return usage.owed_ids()

    result = engine.materialize(asset, invoices, partition_key="2026-03-01", tags=night(1))

    (event,) = engine.materializations()
    assert len([each for each in result.get_step_success_events() if "shard[" in each.step_key]) == 3
    assert (event.partition, values(event)["done"], result.output_for_node("invoices")) == ("2026-03-01", 29, ["7"])
    assert (len(retries(result)), len(engine.world.tried())) == (2, 32)
    assert not checks(result)["no_debt"].passed
    assert (asset.get_asset_spec().group_name, asset.dependency_keys) == ("exports", {dg.AssetKey("source")})


def test_config_and_upstream_items_reach_every_shard(engine):
    seen = set()

    @dg.asset
    def accounts():
        return list(range(8))

    @runbook_asset(items=accounts, idempotent=True, shards=2)
    def usage(item, config: Options):
        seen.add(f"{item}.{config.suffix}")

    engine.materialize(accounts, usage, run_config={"ops": {"usage": {"config": {"suffix": "tsv"}}}})

    assert seen == {f"{number}.tsv" for number in range(8)}


def test_an_abort_in_one_shard_stops_the_rest_and_fails_the_finish(engine):
    engine.world.fault = lambda *_: AbortRun("half a migration")
    result = engine.materialize(runbook_asset(engine.job(shards=3)))

    assert "half a migration" in failure(result).description
    assert (len(engine.world.tried()), engine.materializations(), len(engine.observations())) == (1, [], 1)


def test_an_overlap_starts_no_shard_and_is_green(engine):
    engine.world.break_items(7)
    engine.job().run_pass(Attempt(key="another", last=False), engine.world.url)
    result = engine.materialize(runbook_asset(engine.job(shards=3)))

    assert result.success
    assert ([values(each)["status"] for each in engine.observations()], engine.materializations()) == (["overlap"], [])


def test_a_shard_that_cannot_see_the_ledger_is_named_in_the_runs_failure(engine, tmp_path):
    class LocalDisks(RunbookResource):
        def location(self):
            elsewhere = dg.OpExecutionContext.get().get_mapping_key() == "1"
            return str(tmp_path / "another-machine.db") if elsewhere else self.ledger

    result = engine.materialize(
        runbook_asset(engine.job(shards=2)), resources={"runbook": LocalDisks(ledger=engine.world.url)}
    )

    report = load_report("usage", ledger=engine.world.url)
    assert "Shard 1 can't see the ledger" in failure(result).description
    assert report.status == "aborted"
    assert report.counts.done + report.counts.owed == 10
    assert 0 < report.counts.owed < 10


def test_a_range_is_refused(engine):
    book = engine.job(shards=2)
    with pytest.raises(DefinitionError, match="one partition"):
        runbook_asset(book, partitions_def=DAILY, backfill_policy=dg.BackfillPolicy.single_run())
    result = engine.materialize(runbook_asset(book, partitions_def=DAILY), tags=between("2026-02-10", "2026-02-11"))

    assert "one partition, not a range" in failure(result).description

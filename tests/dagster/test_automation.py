"""The schedule, the sensor and the Launchpad's jobs, one tick at a time."""

from datetime import UTC, datetime, timedelta

import dagster as dg
import pytest

from dagster_runbook import RunbookResource, reconcile_sensor, runbook_asset, runbook_schedule, tags
from runbook_core import Attempt, DefinitionError, job_status
from tests.dagster.harness import DAILY, failure, night, values
from tests.support.world import FIRST_NIGHT, Killed

SIGNED = {"who": "on-call", "why": "mended"}


class Deployment:
    def __init__(self, engine, asset, runbook=None):
        self.engine, self.asset, self.cursor = engine, asset, None
        self.schedule, self.sensor = runbook_schedule(asset, runbook), reconcile_sensor(asset, runbook)
        own = {"jobs": [asset]} if isinstance(asset, dg.JobDefinition) else {}
        self.definitions = engine.definitions(
            *([] if own else [asset]), schedules=[self.schedule], sensors=[self.sensor], **own
        )
        self.repository = self.definitions.get_repository_def()

    def _context(self):
        return {"instance": self.engine.instance, "repository_def": self.repository}

    def fire(self, at):
        context = dg.build_schedule_context(
            scheduled_execution_time=at, repository_def=self.repository, resources=self.engine.resources()
        )
        return self.repository.get_schedule_def(self.schedule.name).evaluate_tick(context)

    def tick(self):
        context = dg.build_sensor_context(cursor=self.cursor, resources=self.engine.resources(), **self._context())
        result = self.repository.get_sensor_def(self.sensor.name).evaluate_tick(context)
        self.cursor = result.cursor
        return result

    def checks(self):
        return {event.check_name: event.passed for event in self.tick().asset_events}

    def act(self, action, **config):
        run_config = {"ops": {action: {"config": SIGNED | config}}}
        return self.engine.execute(self.definitions, f"usage_{action}", run_config=run_config)


def test_the_schedule_and_the_sensor_run_by_default_on_the_jobs_cron(world):
    asset = runbook_asset(world.job(schedule="30 2 * * mon-fri", timezone="europe/berlin"))
    schedule = runbook_schedule(asset)

    assert (schedule.cron_schedule, schedule.execution_timezone) == ("30 2 * * MON-FRI", "Europe/Berlin")
    assert (schedule.default_status.name, reconcile_sensor(asset).default_status.name) == ("RUNNING", "RUNNING")


@pytest.mark.parametrize(("partitions", "key"), [(None, None), (DAILY, "2026-03-01")])
def test_a_tick_pins_its_time_so_that_a_late_run_delivers_the_ticks_date(engine, partitions, key):
    deployment = Deployment(engine, runbook_asset(engine.job(), partitions_def=partitions))
    (request,) = deployment.fire(FIRST_NIGHT).run_requests
    engine.launch(deployment.definitions, request, "usage_job")

    assert request.partition_key == key
    assert request.tags["dagster/retry_on_asset_or_op_failure"] == "false"
    assert {date for _, _, date in engine.world.calls} == {"2026-03-01"}


def test_a_tick_before_the_first_partition_skips(engine):
    deployment = Deployment(engine, runbook_asset(engine.job(), partitions_def=DAILY))

    assert deployment.fire(datetime(2026, 2, 1, 2, tzinfo=UTC)).skip_message == "2026-01-31 is outside the partitions."


def test_a_suspended_jobs_schedule_skips_with_the_reason_until_a_person_resumes_it(engine):
    deployment = Deployment(engine, runbook_asset(engine.job()))
    engine.suspend(deployment.asset)
    skipped = deployment.fire(FIRST_NIGHT)

    assert not skipped.run_requests
    assert "2 runs in a row had to be reconcile-only" in skipped.skip_message
    assert "usage_resume" in skipped.skip_message
    assert deployment.act("resume").success
    assert deployment.fire(FIRST_NIGHT).run_requests


def test_a_job_without_a_cron_or_an_asset_without_a_runbook_is_refused(world):
    with pytest.raises(DefinitionError, match="has no schedule"):
        runbook_schedule(runbook_asset(world.job(schedule=None)))
    with pytest.raises(DefinitionError, match="runbook="):
        reconcile_sensor(dg.asset(name="other")(lambda: None))


@pytest.mark.parametrize("which", [{"item": "7"}, {"all_items": True}])
def test_a_person_releases_an_item_and_the_sensor_turns_the_check_green(engine, which):
    deployment = Deployment(engine, runbook_asset(engine.job(attempts=1)))
    engine.world.break_items(7)
    for number in (1, 2, 3):
        engine.materialize(deployment.asset, tags=night(number))
    engine.world.heal()

    assert deployment.checks()["no_quarantine"] is False
    assert "has no item '77'. Did you mean '7'?" in failure(deployment.act("release", item="77")).description
    assert "Either name the item" in failure(deployment.act("release")).description
    assert deployment.act("release", **which).success
    assert deployment.checks()["no_quarantine"] is True
    assert engine.materialize(deployment.asset, tags=night(4)).success
    assert engine.world.tried().count("7") == 4


@pytest.mark.parametrize(
    ("action", "config", "tried"),
    [("resolve", {"delivered": False}, ["7"]), ("resolve", {"delivered": True}, []), ("write_off", {}, [])],
)
def test_a_person_settles_an_unknown_outcome(engine, action, config, tried):
    deployment = Deployment(engine, runbook_asset(engine.job(output={})))
    engine.world.break_items(7, error=TimeoutError("no answer"))
    engine.materialize(deployment.asset, tags=night(1))
    engine.world.heal()
    assert job_status("usage", engine.world.url).unknown == 1

    assert deployment.act(action, item="7", date="1 March 2026", **config).success
    engine.materialize(deployment.asset, tags=night(1))

    assert (engine.world.tried(), job_status("usage", engine.world.url).debt) == (tried, 0)


def own_job(book):
    @dg.op
    def export(context, runbook: RunbookResource):
        return runbook.run(context, book)

    return dg.graph(name="nightly")(lambda: export() and None).to_job()


@pytest.mark.parametrize("kind", ["asset", "partitions that ended", "op"])
def test_the_sensor_asks_for_one_reconcile_and_one_repayment_of_a_crash(engine, kind):
    book, world = engine.job(catch_up=0), engine.world
    ended = dg.DailyPartitionsDefinition("2026-02-01", end_date="2026-03-02") if "ended" in kind else None
    deployment = Deployment(engine, own_job(book) if kind == "op" else runbook_asset(book, partitions_def=ended), book)
    world.break_items(4, error=Killed())
    world.night(book)
    world.heal()

    (reconcile,) = deployment.tick().run_requests
    assert [again.run_key for again in deployment.tick().run_requests] == [reconcile.run_key]
    engine.launch(deployment.definitions, reconcile)
    assert (world.calls, job_status("usage", world.url).last_status) == ([], "reconcile_only")

    (repay,) = deployment.tick().run_requests
    assert engine.launch(deployment.definitions, repay).success
    assert repay.run_key != reconcile.run_key
    assert len([key for key in world.store if "2026-03-01" in key]) == 10
    assert (world.doubled(), deployment.tick().run_requests) == ([], [])


def test_the_repayment_can_take_the_downstream_assets_with_it(engine):
    world, asset = engine.world, runbook_asset(book := engine.job(catch_up=0))
    sensor = reconcile_sensor(asset, job=dg.define_asset_job("nightly"))
    definitions = engine.definitions(asset, dg.asset(name="invoices", deps=[asset])(lambda: None), sensors=[sensor])
    repository = definitions.get_repository_def()
    world.break_items(4, error=Killed())
    world.night(book)
    world.heal()

    for materialized in ([], ["usage", "invoices"]):
        context = dg.build_sensor_context(
            instance=engine.instance, repository_def=repository, resources=engine.resources()
        )
        (request,) = repository.get_sensor_def(sensor.name).evaluate_tick(context).run_requests
        events = engine.launch(definitions, request).get_asset_materialization_events()
        assert [event.asset_key.to_user_string() for event in events] == materialized


@pytest.mark.parametrize(
    ("status", "will_retry", "waits", "recovers"),
    [
        ("STARTED", "", True, False),
        ("FAILURE", "true", True, False),
        ("FAILURE", "", False, True),
        ("CANCELED", "", False, False),
    ],
)
def test_a_run_waits_for_its_next_try_only_while_dagster_may_start_one(engine, status, will_retry, waits, recovers):
    book = engine.job()
    deployment = Deployment(engine, runbook_asset(book))
    run = engine.instance.create_run_for_job(
        deployment.repository.get_job("usage_job"),
        status=dg.DagsterRunStatus[status],
        tags={tags.WILL_RETRY: will_retry},
    )
    engine.world.break_items(7)
    book.run_pass(Attempt(key=f"dagster/{run.run_id}/usage", last=False), engine.world.url)
    engine.world.calls.clear()
    requests = deployment.tick().run_requests

    found = job_status("usage", engine.world.url)
    assert (bool(found.live_run), bool(requests), engine.world.calls) == (waits, recovers, [])
    assert (found.last_status, found.debt) == ("aborted" if status == "CANCELED" else None, 1)


def test_a_reconcile_that_is_no_longer_needed_materializes_nothing(engine):
    result = engine.materialize(runbook_asset(engine.job()), tags={tags.RECOVER: "true"})

    assert result.success
    assert (engine.materializations(), engine.world.calls) == ([], [])


def test_the_sensor_registers_a_job_that_never_ran(engine):
    assert Deployment(engine, runbook_asset(engine.job())).checks() == {"no_silence": True}
    assert job_status("usage", engine.world.url).last_run_id is None


def test_silence_alerts_once_and_fails_the_check_until_a_run_ends_it(engine):
    alerts = []
    book = engine.job(alerts=alerts.append, catch_up=3)
    engine.world.clock.advance(datetime.now(UTC) - timedelta(days=2) - engine.world.clock.now())
    book.register(engine.world.ledger)
    deployment = Deployment(engine, runbook_asset(book))

    assert [deployment.checks(), deployment.checks()] == [{"no_silence": False}, {}]
    assert len(alerts) == 1
    assert "It has never had one." in alerts[0]
    engine.materialize(deployment.asset)
    assert deployment.checks()["no_silence"] is True
    assert values(engine.materializations()[0])["status"] == "success"

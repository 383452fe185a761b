"""A sharded run as plan, mapped tasks and a last task."""

import pytest

SHARDED = """
    @task(multiple_outputs=True)
    def extract():
        if stage.setting("extract") == "skip":
            raise __import__("airflow.sdk.exceptions").sdk.exceptions.AirflowSkipException
        assert stage.setting("extract") != "fail"
        return {"ids": list(accounts())}

    listed = extract()["ids"]

    @task.runbook(items=listed, exists=uploaded, shards=3, retry_delay=0, outlets=[Asset(dag.dag_id)])
    def export(item, key, region):
        stage.note("regions", region)
        stage.upload(item, key)

    summary = export(region="{{ 'e' + 'u' }}")
    ReconcileSensor(task_id="reconcile", runbook=export.runbook) >> summary
    task(lambda summary: summary.owed_ids(), task_id="tell")(summary)
"""


def test_what_comes_before_the_job_comes_before_its_plan(bench):
    assert bench.define(SHARDED).parse("{t.task_id: sorted(t.upstream_task_ids) for t in dag.tasks}") == {
        "extract": [],
        "reconcile": [],
        "export_plan": ["extract", "reconcile"],
        "export_shard": ["export_plan"],
        "export": ["export_shard"],
        "tell": ["export"],
    }


def test_in_a_group_the_condition_goes_to_the_first_task_and_the_pool_to_all(bench):
    bench.define("""
        @task.run_if(lambda context: False)
        @task.runbook(items=accounts, shards=2, pool="default_pool", pool_slots=2, trigger_rule="none_failed")
        def export(item):
            pass

        with TaskGroup("eu"):
            export()
    """)
    assert bench.parse("{t.task_id: (t.trigger_rule.lower(), t.pool_slots) for t in dag.tasks}") == {
        "eu.export_plan": ("none_failed", 2),
        "eu.export_shard": ("all_success", 2),
        "eu.export": ("all_done", 2),
    }
    assert set(bench.run().tasks.values()) == {"skipped"}


def test_shards_share_one_run_with_one_report_and_a_second_run_starts_none(bench):
    bench.stage.set(count=30, broken=["7"])
    ran = bench.define(SHARDED).run()

    assert (ran.state, ran.xcoms["tell"], ran.asset_events) == ("success", ["7"], 1)
    assert sorted(ran.tries[f"export_shard[{shard}]"] for shard in range(3)) == [1, 1, 3]
    assert (bench.report().status, bench.report().counts.done) == ("partial", 29)
    assert set(bench.stage.noted("regions")) == {"eu"}

    bench.stage.set(broken=[])
    bench.run()
    ran = bench.run()
    assert (ran.tasks["export_shard"], ran.tasks["tell"], bench.report().status) == ("skipped", "success", "not_due")
    assert list(bench.stage.uploads().values()) == [1] * 30


@pytest.mark.parametrize(
    ("upstream", "last_task", "state"), [("skip", "skipped", "success"), ("fail", "failed", "failed")]
)
def test_the_last_task_follows_a_plan_that_never_ran(bench, upstream, last_task, state):
    bench.stage.set(extract=upstream)
    ran = bench.define(SHARDED).run()

    assert (ran.tasks["export"], ran.tries["export"], ran.state) == (last_task, 1, state)

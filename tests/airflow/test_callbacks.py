"""The report in Airflow's callbacks, and the watchdog's alerts."""

from tests.airflow.bench import night

TELLING = """
    from airflow.sdk import BaseNotifier

    class Chat(BaseNotifier):
        template_fields = ("text",)

        def __init__(self, text):
            super().__init__()
            self.text = text

        def notify(self, context):
            stage.note("chat", self.text)

    chat = Chat("{{{{ runbook_report.status }}}}: {{{{ runbook_text }}}}")

    @task.runbook(items=accounts, exists=uploaded, retries=0, {})
    def export(item, key):
        stage.upload(item, key)

    export()
"""


def test_the_notifier_fires_for_a_partial_run_and_not_for_a_success(bench):
    bench.define(TELLING.format("on_success_callback=RunbookNotifier(chat)")).run()
    assert bench.stage.noted("chat") == []

    bench.stage.set(broken=["2"])
    assert bench.run(**night(3)).state == "success"
    [text] = bench.stage.noted("chat")
    assert text.startswith(f"partial: run {bench.report().run_id}")
    assert "the bucket of account 2 rejects our credential" in text


def test_the_failure_callback_gives_the_report_to_those_after_it(bench):
    bench.stage.set(broken=["1", "2", "3"])
    bench.define(TELLING.format("on_failure_callback=[runbook_failure_callback, chat]")).run()

    assert bench.stage.noted("chat") == [f"failed: {bench.report()}"]


def test_the_watchdog_alerts_once_for_a_job_that_has_gone_silent(bench):
    bench.define("""
        book = Runbook("usage", schedule="* * * * *", grace=0)
        book.items(accounts)
        book.output(stage.upload)

        routed = watchdog_dag(dag.dag_id + "_routed", alerts=lambda text: stage.note("alerts", text))
        bare = watchdog_dag(dag.dag_id + "_bare", runbooks=[book])

        @task.runbook(items=accounts, idempotent=True)
        def export(item):
            pass

        export()
    """).run()

    for _ in range(2):
        assert bench.run(f"{bench.dag_id}_routed").state == "success"
    [alert] = bench.stage.noted("alerts")
    assert f"{bench.dag_id}.export: silent" in alert

    unrouted = bench.run(f"{bench.dag_id}_bare")
    assert (unrouted.tasks["alert"], unrouted.tries["alert"]) == ("failed", 1)
    assert f"{bench.dag_id}.export: silent" in unrouted.log
    assert "subject=usage" in unrouted.log


def test_the_watchdog_also_tells_the_own_routes_of_a_job_that_it_was_given(bench):
    bench.define("""
        book = Runbook("usage", schedule="0 2 * * *", alerts=lambda text: stage.note("own", text))
        book.items(accounts)
        book.output(stage.upload)

        watchdog = watchdog_dag(dag.dag_id + "_watchdog", runbooks=[book], alerts=lambda text: None)
        RunbookOperator(task_id="export", runbook=book)
    """).run()
    bench.run(f"{bench.dag_id}_watchdog")

    assert any("usage: silent" in alert for alert in bench.stage.noted("own"))

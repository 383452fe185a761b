"""Items from an upstream task, with a gate, the sensor, a notifier, an asset and a downstream task."""

import os
from pathlib import Path

import pendulum
from airflow.sdk import Asset, dag, task

from airflow_runbook import ReconcileSensor, RunbookNotifier
from runbook_core import Files, NeedsHuman

FOLDER = Path(os.environ.get("AIRFLOW_HOME", "~/airflow"), "invoices").expanduser()
CUSTOMERS = [
    {"id": "acme", "address": "1 Canal Road"},
    {"id": "globex", "address": None},
    {"id": "initech", "address": "9 Mill Lane"},
]


def tell_on_call(context):
    print("For on-call:", context["runbook_text"])


@dag(
    schedule="@daily",
    start_date=pendulum.datetime(2026, 1, 1),
    params={"currency": "EUR"},
    default_args={"owner": "billing"},
)
def invoices():
    @task
    def customers():
        return CUSTOMERS

    @task.runbook(
        items=customers(),
        target=Files(FOLDER, path="{period}/{item}.txt"),
        outlets=[Asset("invoices")],
        on_success_callback=RunbookNotifier(tell_on_call),
        on_failure_callback=RunbookNotifier(tell_on_call),
    )
    def invoice(item, period, currency):
        return f"{item.data['address']}\nYour invoice for {period.date}, in {currency}.\n"

    @invoice.runbook.gate
    def has_address(item):
        if not item.data["address"]:
            raise NeedsHuman("a postal address", owner="support", where="https://crm.example.com/customers")

    @task
    def announce(summary):
        print(f"Ready: {summary.done_ids()}. Still owed: {summary.owed_ids()}.")

    summary = invoice(currency="{{ params.currency }}")
    ReconcileSensor(task_id="reconcile", runbook=invoice.runbook) >> summary
    announce(summary)


invoices()

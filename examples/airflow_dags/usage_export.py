"""A nightly export of 400 accounts, one of which is broken."""

import os
from pathlib import Path

import pendulum
from airflow.sdk import dag, task

EXPORTS = Path(os.environ.get("AIRFLOW_HOME", "~/airflow"), "exports").expanduser()


def accounts():
    return range(1, 401)


def usage_csv(account, day):
    if str(account) == "137":
        raise PermissionError("the warehouse denies access to account 137")
    return f"account,day,calls\n{account},{day},{int(account) * 7}\n"


def upload(name, content):
    EXPORTS.mkdir(parents=True, exist_ok=True)
    draft = EXPORTS / f"{name}.draft"
    draft.write_text(content)
    draft.replace(EXPORTS / f"{name}.csv")


def uploaded(key):
    return (EXPORTS / f"{key}.csv").exists()


@dag(
    schedule="0 2 * * *",
    start_date=pendulum.datetime(2026, 1, 1),
    default_args={"owner": "data-platform", "retry_delay": 5},
)
def usage_export():
    @task.runbook(items=accounts, exists=uploaded, expect=380)
    def export(item, period, key):
        upload(key, usage_csv(item.id, period.date))

    export()


usage_export()

"""What Airflow's provider discovery reads."""

from typing import Any


def get_provider_info() -> dict[str, Any]:
    return {
        "package-name": "runbook-pack",
        "name": "Runbook",
        "description": "Every item is delivered once, or named with the reason why not.",
        "task-decorators": [{"name": "runbook", "class-name": "airflow_runbook.decorator.runbook_task"}],
        "notifications": ["airflow_runbook.callbacks.RunbookNotifier"],
        "cli": ["airflow_runbook.cli.get_cli_commands"],
    }

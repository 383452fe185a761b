"""The Runbook tab of each Dag. Every task process loads this module, so it imports nothing of the web."""

from functools import cache
from typing import Any
from urllib.parse import urlsplit

from airflow.sdk import conf
from airflow.sdk.plugins_manager import AirflowPlugin

PREFIX = "/runbook"


class _LazyPages:
    """An ASGI app that is built by its first request."""

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        await _pages()(scope, receive, send)


@cache
def _pages() -> Any:
    from airflow_runbook.pages import create_pages

    return create_pages()


def _base_path() -> str:
    return urlsplit(conf.get("api", "base_url", fallback=None) or "").path.rstrip("/")


class RunbookPlugin(AirflowPlugin):
    name = "runbook"
    fastapi_apps = [{"name": "Runbook", "app": _LazyPages(), "url_prefix": PREFIX}]  # noqa: RUF012
    external_views = [  # noqa: RUF012
        {
            "name": "Runbook",
            "href": f"{_base_path()}{PREFIX}/dags/{{DAG_ID}}/",
            "destination": "dag",
            "url_route": "runbook",
        }
    ]

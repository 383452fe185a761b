"""The code on the page about the page."""

from types import SimpleNamespace

from starlette.applications import Starlette
from starlette.testclient import TestClient

from tests.support.manual import python_blocks


def test_the_mounted_app_shows_a_team_its_own_jobs(world):
    for name in ("billing.usage", "sales.leads"):
        world.night(world.job(name, output={"idempotent": True}))
    [code] = python_blocks("docs/page.md")
    exec(code.replace("postgresql://...", world.url), {"app": (app := Starlette())})

    async def signed_in(scope, receive, send):
        await app({**scope, "user": SimpleNamespace(team="billing")}, receive, send)

    page = TestClient(signed_in).get("/runbook/").text
    assert ("billing.usage" in page, "sales.leads" in page) == (True, False)

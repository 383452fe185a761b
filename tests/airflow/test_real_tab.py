"""The Runbook tab of a Dag, on a real API server."""

import shutil

import httpx
import pytest

from runbook_core import load_report
from tests.airflow.jobs import Job

pytestmark = [pytest.mark.scheduler, pytest.mark.timeout(1200)]

PAGES = ("", "job?job=shown-usage", "run?job=shown-usage&run=RUN", "item?job=shown-usage&item=2", "metrics")


@pytest.fixture(scope="module")
def get(airflow):
    """Asks for a page as a user, once both Dags have run."""
    jobs = [Job(airflow, name, count=5) for name in ("shown", "hidden")]
    jobs[0].stage.set(broken=["2"])
    assert [run.ended() for run in [job.start() for job in jobs]] == ["success", "success"]

    run_id = load_report("shown-usage", ledger=airflow.ledger).run_id

    def get(path, user=None, **options):
        path = path.replace("RUN", run_id)
        if user:
            options["headers"] = {"Authorization": f"Bearer {airflow.token(user)}"}
        return httpx.get(f"{airflow.url}/runbook/dags/{path}", timeout=120, trust_env=False, **options)

    return get


@pytest.mark.parametrize("page", PAGES)
def test_only_those_who_may_read_the_dag_and_its_logs_get_a_page(get, page):
    allowed = get(f"shown/{page}", "viewer")
    assert (allowed.status_code, "shown-usage" in allowed.text) == (200, True)

    refusals = [
        (get(f"shown/{page}"), 401),
        (get(f"shown/{page}", headers={"Authorization": "Bearer made-up"}), 403),
        (get(f"shown/{page}", "outsider"), 403),
        (get(f"shown/{page}", "no-logs"), 403),
    ]
    for response, status in refusals:
        assert (response.status_code, "usage" in response.text) == (status, False)


def test_a_tab_shows_nothing_of_another_dags_jobs(get):
    for page in ("", "metrics"):
        text = get(f"hidden/{page}", "outsider").text
        assert ("hidden-usage" in text, "shown-usage" in text) == (True, False)
    for page in PAGES[1:-1]:
        response = get(f"hidden/{page}", "outsider")
        assert (response.status_code, "rejects our credential" in response.text) == (404, False)
    for dag_id in ("SHOWN", "show", "~", "%25"):
        assert "shown-usage" not in get(f"{dag_id}/", "outsider").text


@pytest.mark.usefixtures("get")
def test_the_tab_opens_in_airflows_ui(airflow):
    from playwright.sync_api import expect, sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(120_000)
        page.goto(f"{airflow.url}/dags/shown")
        page.locator("[name=username]").fill("viewer")
        page.locator("[name=password]").fill(airflow.password)
        page.keyboard.press("Enter")
        page.locator("a[href$='/dags/shown/plugin/runbook']").click()

        tab = page.frame_locator("iframe[title=Runbook]")
        tab.get_by_role("link", name="shown-usage").first.click()
        expect(tab.locator("body")).to_contain_text("account 2 rejects our credential", timeout=120_000)

import logging
from datetime import timedelta
from pathlib import Path

import pytest

from runbook_core import DefinitionError, Event, Reading, Watch, job_status, watch_job
from runbook_core.watch.acks import ack_route
from runbook_core.watch.routes import check_alerts, routes_to


def problems(world):
    return {problem.kind: problem for problem in job_status("usage", world.ledger).problems}


@pytest.fixture
def silent(world):
    world.night(world.job())
    world.clock.advance(timedelta(hours=26))
    return world


def test_a_dead_route_ends_as_blocked_shows_in_status_and_is_told_to_the_others(silent, hook, mailbox):
    def tick():
        return watch_job("usage", silent.ledger, alerts=[hook.url, mailbox.url]).state

    hook.status = 500
    assert tick() == "retryable"
    assert "HTTP 500" in problems(silent)["route failing"].text
    assert [tick(), tick(), tick()] == ["retryable", "blocked", "blocked"]
    assert "route blocked" in problems(silent)
    assert mailbox.titles() == ["usage: silent", "usage: an alert route is blocked"]
    hook.status = 200
    assert [tick(), tick(), tick()] == ["update", "update", "quiet"]
    assert (hook.titles(), list(problems(silent))) == (["usage: silent"], ["silence"])
    assert mailbox.titles() == ["Resolved: usage: an alert route is blocked"]


def test_a_route_that_refuses_us_is_blocked_at_once_and_can_be_retired(silent, hook):
    hook.status = 404
    assert watch_job("usage", silent.ledger, alerts=hook.url).state == "blocked"
    [name] = problems(silent)["route blocked"].members
    ack_route(silent.ledger, "usage", name, who="on-call", why="the channel is gone")
    assert list(problems(silent)) == ["silence"]


def test_an_incident_that_ends_while_its_route_is_down_is_still_told(silent, hook, tick):
    hook.status = 502
    assert tick() == tick(days=1) == tick(days=1) == []
    silent.run(silent.job())
    hook.status = 200
    assert tick() == ["usage: silent", "Resolved: usage: silent"]


def test_a_jobs_own_route_and_a_watchers_each_get_an_alert_once(world, hook, mailbox):
    world.ids = []
    world.night(world.job(alerts=hook.url))
    assert hook.titles() == ["usage: a run aborted"]
    watch_job("usage", world.ledger, alerts=[mailbox.url, f" {hook.url}\n"])
    assert (hook.titles(), mailbox.titles()) == ([], ["usage: a run aborted"])


@pytest.mark.parametrize("status", [200, 500])
def test_no_url_reaches_the_ledger_a_log_or_a_tick(world, hook, closed_port, caplog, capfd, status):
    def post(text):
        import requests

        requests.post(f"http://127.0.0.1:{closed_port}/{hook.secret}", data=text, timeout=5)

    caplog.set_level(1)
    hook.status, world.ids = status, []
    urls = [
        hook.url,
        f"json://user:{hook.secret}@127.0.0.1:{closed_port}/",
        f"mailto://127.0.0.1:{closed_port}?user=me&pass={hook.secret}&from=a@example.com",
        f"nonesuch://{hook.secret}",
        hook.secret,
        post,
    ]
    world.night(world.job(alerts=urls, heartbeat=hook.ping_url))
    said = [repr(watch_job("usage", world.ledger, alerts=urls)), repr(job_status("usage", world.ledger))]
    stored = [file.read_bytes().decode("latin-1") for file in Path(world.ledger.url.database).parent.glob("ledger*")]
    assert "the alert route mailto-" in said[0]
    for text in (*said, *stored, caplog.text, *capfd.readouterr()):
        assert hook.secret not in text


def test_the_programs_own_use_of_those_libraries_is_still_logged(silent, tick, caplog):
    tick()
    logging.getLogger("apprise").warning("mine")
    assert "mine" in caplog.text


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("on-call@example.com", "does not start with a scheme"),
        ("slak://Zq7token", "does not accept this slak:// URL"),
        ("http://127.0.0.1/Zq7token", "write json://"),
    ],
)
def test_a_bad_url_is_a_clear_error_before_any_alert_is_due(world, url, cause):
    world.night(world.job())
    for _ in range(2):
        tick = watch_job("usage", world.ledger, alerts=url)
        assert (tick.state, cause in tick.result, "Zq7token" in str(tick)) == ("blocked", True, False)
    with pytest.raises(DefinitionError, match=cause):
        check_alerts(url)


def test_a_routes_name_says_nothing_of_its_password():
    urls = ["mailto://me:one@example.com", "mailto://me:two@example.com", "mailto://you:one@example.com"]
    first, second, third = (routes_to(url, "usage")[0].name for url in urls)
    assert first == second != third
    assert len({route.name for route in routes_to(urls, "usage")}) == 3


def test_a_function_may_be_async_and_fails_by_returning_false(silent):
    got = []

    async def later(text):
        got.append(text)

    assert watch_job("usage", silent.ledger, alerts=later).alerts == got != []
    assert watch_job("usage", silent.ledger, alerts=lambda text: False).state == "retryable"


def tell(world, url, title, text):
    return Watch(
        "site", lambda cursor: Reading("", [Event("key", title, text)]), ledger=world.ledger, alerts=url
    ).tick()


def test_users_text_stays_text_in_a_mail(world, mailbox):
    tell(world, f"{mailbox.url}&format=html", "Zürich\r\nBcc: other@example.com", "<img src=x> & \udcff\x1b[2J")
    [(recipients, mail)] = mailbox.mails
    assert (recipients, mail["Bcc"]) == (["on-call@example.com"], None)
    assert mail["Subject"] == r"Zürich\r\nBcc: other@example.com"
    html = mail.get_body(("html",)).get_content()
    assert "&lt;img" in html
    assert "<img" not in html


def test_users_text_stays_text_in_markdown(world, hook):
    from markdown import markdown

    tell(world, f"{hook.url}?format=markdown", "title", "[pay here](http://example.com) *now* @everyone")
    [(_, text)] = hook.take()
    assert markdown(text) == "<p>[pay here](http://example.com) *now* @\N{ZERO WIDTH SPACE}everyone</p>"

import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
import sqlalchemy as sa
from starlette.exceptions import HTTPException

from runbook_core import DefinitionError, Ledger, RunbookError
from runbook_core.web import Server, create_app
from tests.support.world import World
from tests.web.reading import client_of, heading, words


def addresses(report):
    job = f"job={report.job}"
    return ["/", "/metrics", f"/job?{job}", f"/run?{job}&run={report.run_id}", f"/item?{job}&item=1"]


@pytest.mark.parametrize(
    ("options", "host", "status"),
    [
        ({}, "LocalHost:8765", 200),
        ({}, "[::1]:8765", 200),
        ({}, "other.example", 400),
        ({}, "localhost.other.example", 400),
        ({}, "[", 400),
        ({}, "", 400),
        ({"hosts": ["https://Runbook.Example/"]}, "runbook.example:443", 200),
        ({"hosts": None}, "other.example", 200),
    ],
)
def test_only_the_named_hosts_are_answered(world, options, host, status):
    report, client = world.night(world.job()), client_of(world.ledger, **options)
    assert {client.get(address, headers={"host": host}).status_code for address in addresses(report)} == {status}


def test_a_wildcard_is_refused_as_a_host_name():
    with pytest.raises(DefinitionError, match="Name each in full"):
        create_app(hosts=["*.example.com"])


def test_a_hidden_job_is_on_no_page_and_looks_like_no_job(world):
    open_report = world.night(world.job("open"))
    client = client_of(world.ledger, visible=lambda request: lambda job: job == request.headers["x-team"])
    client.headers["x-team"] = "open"
    probes = ["/job?job=secret", "/job?job=secre", "/run?job=secret&run=1", "/item?job=secret&item=1", "/metrics"]
    before = [client.get(address).text for address in probes]
    hidden = world.run(world.job("secret"))
    assert [client.get(address).text for address in probes] == before
    assert not any("secret" in client.get(address).text for address in addresses(open_report))
    for address in (
        f"/run?job=open&run={hidden.run_id}",
        f"/job?job=open&runs={hidden.run_id}",
        *addresses(hidden)[2:],
    ):
        assert client.get(address).status_code == 404
    client.headers["x-team"] = "secret"
    assert all("secret" in client.get(address).raise_for_status().text for address in addresses(hidden))


def test_a_refused_viewer_gets_nothing_and_costs_no_read(world):
    async def nobody(request):
        raise HTTPException(401)

    report = world.night(world.job())
    client = client_of(lambda: pytest.fail("the ledger was looked for"), visible=nobody)
    assert {client.get(address).text for address in [*addresses(report), "/other"]} == {"Unauthorized"}


def test_pages_only_read(world):
    world.break_items(1)
    report, client, verbs = world.night(world.job()), client_of(world.ledger), set()
    sa.event.listen(world.ledger._engine, "before_cursor_execute", lambda *call: verbs.add(call[2].split()[0]))
    for address in addresses(report):
        policy = client.get(address).raise_for_status().headers["content-security-policy"]
        assert policy.startswith("default-src 'none'")
        assert policy.endswith("frame-ancestors 'self'")
        assert client.post(address).status_code == 405
    assert verbs == {"BEGIN", "SELECT"}


def test_a_missing_ledger_is_named_and_never_created(world):
    client, file = client_of(world.url), Path(world.ledger.url.database)
    assert "There is no ledger" in words(client.get("/").text)
    assert not file.exists()
    world.night(world.job())
    world.ledger.close()
    assert client.get("/").status_code == 200
    file.unlink()
    assert [client.get(address).status_code for address in ("/", "/metrics")] == [503, 503]
    assert not file.exists()


def test_an_outage_has_a_clear_page_and_no_page_shows_the_password(postgres, postgres_url):
    with World(sa.make_url(postgres_url).set(password="hunter2-secret")) as world:
        world.break_items(1)
        report, client = world.night(world.job()), client_of(world.ledger)
        up = [client.get(address) for address in addresses(report)]
        postgres.stop()
        try:
            down = [client.get(address) for address in addresses(report)]
        finally:
            postgres.start()
        assert client.get("/").status_code == 200
    assert [response.status_code for response in up + down] == [200] * 5 + [503] * 5
    assert heading(down[0]) == "The ledger can't be read"
    assert ":***@" in up[-1].text
    assert not any("hunter2" in response.text for response in up + down)


def test_the_command_serves_on_loopback_until_it_is_interrupted(world):
    world.night(world.job())
    command = [sys.executable, "-m", "runbook_core.cli", "serve", "--port=0", "--allow-host=team.example"]
    with subprocess.Popen([*command, "--ledger", world.url], stdout=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+/", process.stdout.readline())[0]
            with httpx.Client(trust_env=False, timeout=30) as client:
                hosts = ("127.0.0.1", "team.example", "other.example")
                assert [client.get(url, headers={"host": host}).status_code for host in hosts] == [200, 200, 400]
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0


def test_a_port_in_use_is_named(sqlite_url):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(RunbookError, match="already in use"):
        Server(Ledger(sqlite_url), port=taken.getsockname()[1])


def test_without_the_extra_the_error_names_the_install_command():
    script = "import sys; sys.modules['starlette'] = None; from runbook_core.cli import main; main(['serve'])"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 2
    assert "with its `web` extra" in result.stderr

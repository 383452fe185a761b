"""What Dagster knows to be secret reaches neither its event log nor the ledger. No value here looks like a secret."""

import os
import signal
import sqlite3
from contextlib import closing

import dagster as dg
import pytest

from dagster_runbook import RunbookResource, reconcile_sensor, runbook_asset
from runbook_core import Runbook, RunbookError

SECRET = "plum-orchard"


class Vault(dg.ConfigurableResource):
    phrase: str


class Nested(dg.ConfigurableResource):
    vault: Vault


class Named(dg.ConfigurableResource):
    password: str


class Broken(Vault):
    def setup_for_execution(self, context):
        leak()


class Login(dg.Config):
    phrase: str


def leak():
    try:
        raise ConnectionError(f"refused {SECRET}")
    except ConnectionError as error:
        raise RuntimeError("the upload failed") from error


def everything_kept(engine, result):
    with closing(sqlite3.connect(engine.world.ledger.url.database)) as ledger:
        return engine.event_log(result) + "\n".join(ledger.iterdump())


def job(step, phase="output"):
    book = Runbook("usage", retry_delay=0)
    book.items(step if phase == "items" else lambda: ["1"])
    book.output(step if phase == "output" else lambda: None, name="export", idempotent=True)
    if phase == "dependency":
        book.dependency(step)
    return book


@pytest.fixture(autouse=True)
def variable(monkeypatch):
    monkeypatch.setenv("CRM_PHRASE", SECRET)


@pytest.mark.parametrize("phase", ["output", "items", "dependency"])
@pytest.mark.parametrize(
    "crm",
    [
        Vault(phrase=dg.EnvVar("CRM_PHRASE")),
        Nested(vault=Vault(phrase=dg.EnvVar("CRM_PHRASE"))),
        Named(password=SECRET),
    ],
    ids=type,
)
def test_a_resources_secret_is_masked_through_the_cause_chain(engine, crm, phase):
    result = engine.materialize(runbook_asset(job(lambda crm: leak(), phase)), resources={"crm": crm})

    kept = everything_kept(engine, result)
    assert "refused ***" in kept
    assert SECRET not in kept


def test_config_from_a_variable_is_masked(engine):
    def export(config: Login):
        leak()

    config = dg.RunConfig(ops={"usage": Login(phrase=dg.EnvVar("CRM_PHRASE"))})
    kept = everything_kept(engine, engine.materialize(runbook_asset(job(export)), run_config=config))

    assert "refused ***" in kept
    assert SECRET not in kept


def test_a_resource_that_we_start_fails_without_its_secret(engine):
    book = job(lambda crm: None)
    book.resource(lambda: None, name="crm")
    log = engine.event_log(
        engine.materialize(runbook_asset(book), resources={"crm": Broken(phrase=dg.EnvVar("CRM_PHRASE"))})
    )

    assert "refused ***" in log
    assert SECRET not in log


@pytest.mark.parametrize("stop", [lambda: os.kill(os.getpid(), signal.SIGINT), lambda: exit(f"refused {SECRET}")])
def test_an_interrupt_or_exit_does_not_carry_out_the_error_that_was_being_handled(engine, stop):
    def export(crm):
        try:
            leak()
        except RuntimeError:
            stop()

    result = engine.materialize(runbook_asset(job(export)), resources={"crm": Vault(phrase=dg.EnvVar("CRM_PHRASE"))})

    assert not result.success
    assert SECRET not in everything_kept(engine, result)


def test_a_malformed_ledger_url_is_quoted_by_neither_the_run_nor_the_sensor(engine):
    resources = {"runbook": RunbookResource(ledger="postgresql://db:sloe-thicket/ledger")}
    asset = runbook_asset(engine.job())
    log = engine.event_log(engine.materialize(asset, resources=resources))
    with pytest.raises(RunbookError, match="can't be read") as caught:
        reconcile_sensor(asset).evaluate_tick(dg.build_sensor_context(resources=resources))

    assert "can't be read" in log
    assert "sloe-thicket" not in log
    assert caught.value.__context__ is None

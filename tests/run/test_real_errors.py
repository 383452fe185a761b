"""Real libraries' errors, played through whole runs with no rule declared. The labels are model-labelled."""

import errno
import ftplib
import logging
import smtplib
import sqlite3
import subprocess

import httpx
import psycopg
import pytest
import requests
from botocore.exceptions import ClientError

SECRET = "tr0ub4dor-FAKE-0123456789"


def raised(call):
    try:
        call()
    except Exception as error:
        return error
    raise AssertionError("it did not raise")


def http(status, url="https://api.example.com/v1/usage"):
    return raised(httpx.Response(status, request=httpx.Request("GET", url)).raise_for_status)


def s3(code):
    return ClientError(
        {"Error": {"Code": code, "Message": code}, "ResponseMetadata": {"HTTPStatusCode": 403}}, "PutObject"
    )


class LockNotOwnedError(Exception):
    pass


ERRORS = {
    "denied": lambda: s3("AccessDenied"),
    "expired token": lambda: s3("ExpiredToken"),
    "throttled": lambda: http(429),
    "key in a query": lambda: http(503, f"https://api.example.com/v1/usage?api_key={SECRET}"),
    "proxy password": lambda: requests.ConnectionError(f"Cannot connect to http://etl:{SECRET}@proxy.example.com:3128"),
    "missing column": lambda: raised(lambda: sqlite3.connect(":memory:").execute("select seats")),
    "bad dsn": lambda: raised(lambda: psycopg.conninfo.conninfo_to_dict(f"postgresql://etl:%zz{SECRET}@db/usage")),
    "disk full": lambda: OSError(errno.ENOSPC, "No space left on device"),
    "mail refused": lambda: smtplib.SMTPAuthenticationError(535, b"Authentication failed"),
    "ftp": lambda: ftplib.error_perm("550 Permission denied"),
    "command": lambda: subprocess.CalledProcessError(1, ["pg_dump", "--password", SECRET]),
    "missing field": lambda: KeyError("seats"),
    "group": lambda: ExceptionGroup("upload", [ModuleNotFoundError("No module named 'pyarrow'")]),
    "memory": MemoryError,
}


@pytest.mark.parametrize("kind", ERRORS)
@pytest.mark.parametrize(
    ("step", "spread", "label", "status"),
    [("export", "all", "A", "aborted"), ("export", "one", "B", "partial"), ("write_back", "one", "C", "partial")],
)
def test_the_same_error_gets_its_class_from_what_else_fails(world, caplog, tmp_path, kind, step, spread, label, status):
    caplog.set_level(logging.INFO)
    world.count_items(30)
    world.break_items(*(range(10, 31) if spread == "all" else [10]), step=step, error=ERRORS[kind]())
    report = world.night(world.job(follow_up=True))
    assert (report.status, {failure.failure_class for failure in report.failures}) == (status, {label})
    world.ledger.close()
    assert SECRET not in f"{report} {report.model_dump_json()} {caplog.text} {(tmp_path / 'ledger.db').read_bytes()}"


@pytest.mark.parametrize(("failing", "label"), [([10, 20, 30, 40], "C"), (range(10, 60), "A")])
def test_a_lock_that_one_item_after_another_finds_lost_means_a_second_writer(world, failing, label):
    world.count_items(60)
    world.break_items(*failing, step="write_back", error=LockNotOwnedError("Cannot extend it"))
    report = world.night(world.job(follow_up=True))
    assert ({failure.failure_class for failure in report.failures}, len(report.failures)) == ({label}, 4)

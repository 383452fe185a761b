import asyncio
import errno
import io
import smtplib
import socket
import sqlite3
import subprocess
import threading
import urllib.request
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import psycopg
import pydantic
import pytest
import requests
import sqlalchemy

from runbook_core.decide.masking import Masker
from runbook_core.decide.symptoms import MAX_ERROR_CHARS, read_error

REFUSED = (errno.ECONNREFUSED, "Connection refused")


def read(error, item_id=None, **options):
    return read_error(error, Masker(), item_id, **options)


def raised(call, *arguments, **options):
    try:
        call(*arguments, **options)
    except Exception as error:
        return error
    raise AssertionError("nothing was raised")


def chained(outer, cause=None, context=None):
    outer.__context__ = context
    if cause:
        outer.__cause__ = cause
    return outer


def http_error(status, body="", headers=None, url="https://api.example.com/usage", sent=None):
    request = httpx.Request("GET", url, headers=sent)
    return raised(httpx.Response(status, text=body, headers=headers, request=request).raise_for_status)


def aws_error(code, status=400, headers=None):
    error = Exception("An error occurred")
    error.response = {"Error": {"Code": code}, "ResponseMetadata": {"HTTPStatusCode": status, "HTTPHeaders": headers}}
    return error


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


def test_the_text_gives_each_link_on_a_line():
    group = ExceptionGroup("two", [chained(ValueError("a"), context=KeyError("b")), MemoryError()])
    assert read(chained(RuntimeError("upload\x1b failed"), group)).text.splitlines() == [
        r"RuntimeError: upload\x1b failed",
        "caused by ExceptionGroup: two (2 sub-exceptions)",
        "including ValueError: a",
        "while handling KeyError: 'b'",
        "including MemoryError",
    ]


def test_a_hidden_body_is_shown_without_the_key_that_it_echoes():
    error = http_error(401, "k-55aa77 is revoked", sent={"X-Api-Key": "k-55aa77"})
    assert read(error).text.endswith("\nresponse: *** is revoked")


def test_a_streamed_body_is_not_read():
    response = requests.Response()
    response.status_code, response.raw = 500, io.BytesIO(b"unread")
    assert "unread" not in read(raised(response.raise_for_status)).text
    assert response.raw.tell() == 0


def test_a_secret_known_from_one_link_is_masked_in_all():
    error = chained(ValueError("rejected hunter22"), OSError("postgresql://etl:hunter22@db"))
    assert read(error).text == "ValueError: rejected ***\ncaused by OSError: postgresql://etl:***@db"


def test_a_secret_is_masked_before_the_cut_could_part_it_from_its_name():
    text = read(ValueError("a " * 5000 + "password=" + "Z9" * 5000 + " end")).text
    assert len(text) <= MAX_ERROR_CHARS
    assert text.endswith("password=*** end")


@pytest.mark.parametrize("password", ["Zq%zzXw47", "Zq Xw47"])
def test_a_password_quoted_back_by_the_driver_is_masked(password):
    error = raised(psycopg.conninfo.conninfo_to_dict, f"postgresql://etl:{password}@db/usage")
    assert "Xw47" in str(error)
    assert "Xw47" not in read(error).text


@pytest.mark.parametrize("data", [{"host": "db", "password": ["Xw47"]}, {"pad": "x" * 50, "password": "Xw47" * 9}])
def test_a_password_that_pydantic_quotes_is_masked(data):
    error = raised(pydantic.create_model("Settings", host=(str, ...), password=(str, ...)), **data)
    assert "Xw47" in str(error)
    assert "Xw47" not in read(error).text


def test_an_error_that_raises_when_read_is_still_named():
    class Awkward(Exception):
        def __str__(self):
            raise RuntimeError

        response = errno = status = retry_after = property(__str__)

    assert read(Awkward()).text == "Awkward: <its text raised RuntimeError>"


def test_cyclic_deep_and_huge_chains_end_and_keep_what_matters():
    first = ValueError("a")
    first.__cause__ = chained(KeyError("b"), first)
    assert read(first).text == "ValueError: a\ncaused by KeyError: 'b'"
    deep = full = OSError(errno.ENOSPC, "full")
    for _ in range(5000):
        deep = chained(RuntimeError("again"), deep)
    assert read(deep).shared == "disk full"
    assert read(ExceptionGroup("many", [*map(ValueError, range(50_000)), full])).shared == "disk full"


@pytest.mark.parametrize(
    ("template", "one", "other"),
    [
        ("failed, request id: {}", "QWERTYZX", "8f3a-77b1"),
        ("down since {}", "Mon, 04 Jan 2027 02:00:01 GMT", "Tue, 02 Feb 2027 12:10:11 GMT"),
        ("cannot open /tmp/{}/part.csv", "tmpabcxyz_q", "tmp81kd0aa2"),
        ("no route to {}", "10.0.0.7:443", "[fe80::1]:8443"),
        ("invalid input syntax for type integer: {}", '"gold plan"', '"it\'s free"'),
        ("duplicate\nDETAIL:  Key (name)=({}) exists", "north", "south west"),
        ("no bucket for {}, giving up", "acme", "Globex Ltd"),
    ],
)
def test_errors_that_differ_in_particulars_are_alike(template, one, other):
    first, second = (
        read(ValueError(template.format(one)), "acme"),
        read(ValueError(template.format(other)), "Globex Ltd"),
    )
    assert first.signature == second.signature


def test_errors_that_differ_in_type_code_or_words_are_not_alike():
    errors = [
        *(ValueError("boom"), TypeError("boom"), ValueError("bang"), KeyError("seats"), KeyError("plan")),
        *(http_error(500), http_error(503), RuntimeError("HTTP 500"), RuntimeError("HTTP 404")),
        *(aws_error("AccessDenied"), aws_error("NoSuchBucket"), OSError(errno.EIO, "x"), OSError(errno.EBUSY, "x")),
        *(smtplib.SMTPDataError(451, b"no"), smtplib.SMTPDataError(554, b"no")),
        *(subprocess.CalledProcessError(1, "load"), subprocess.CalledProcessError(2, "load")),
        *(ValueError('null in column "plan"'), ValueError('null in column "seats"')),
    ]
    assert len({read(error).signature for error in errors}) == len(errors)


@pytest.mark.parametrize(
    ("error", "smell"),
    [
        (ExceptionGroup("", [chained(RuntimeError(), OSError(errno.ENOSPC, ""))]), "disk full"),
        (raised(__import__, "not_installed"), "missing module"),
        (raised(sqlite3.connect(":memory:").execute, "select region"), "missing column"),
        (psycopg.errors.UndefinedColumn("Spalte fehlt"), "missing column"),
        (psycopg.errors.InFailedSqlTransaction(), "poisoned database session"),
        (aws_error("ExpiredToken"), "expired token"),
        (aws_error("RequestTimeTooSkewed"), "clock skew"),
        (http_error(403, "Daily quota used up"), "quota"),
        (socket.gaierror(socket.EAI_AGAIN, ""), "resolver down"),
        (socket.gaierror(socket.EAI_NONAME, "Name or service not known"), None),
        (http_error(404, url="https://api.example.com/quota/7"), None),
        (KeyError("quota"), None),
        (sqlalchemy.exc.DataError("update quota set n=?", ("disk full",), ValueError("too long")), None),
    ],
)
def test_an_error_smells_shared_by_its_code_or_words_and_not_by_what_it_quotes(error, smell):
    assert read(error).shared == smell


@pytest.mark.parametrize(
    ("error", "throttled", "wait"),
    [
        (http_error(429, headers={"Retry-After": "120"}), True, 120),
        (http_error(503, headers={"retry-after": "Fri, 01 Jan 2027 00:01:30 GMT"}), False, 90),
        (http_error(429, headers={"Retry-After": "Thu, 31 Dec 2026 00:00:00 GMT"}), True, 0),
        (http_error(429, headers={"Retry-After": "soon"}), True, None),
        (http_error(429, headers={"Retry-After": "inf"}), True, None),
        (chained(RuntimeError(), aws_error("SlowDown", 503, {"retry-after": "2"})), True, 2),
        (urllib.error.HTTPError("https://example.com", 429, "", {"Retry-After": "7"}, None), True, 7),
        (ValueError("account 429 is closed"), False, None),
    ],
)
def test_throttling_and_the_wait_asked_for_are_read(error, throttled, wait):
    symptom = read(error, now=datetime(2027, 1, 1, tzinfo=UTC))
    assert (symptom.throttled, symptom.retry_after) == (throttled, wait)


async def post_async(url):
    async with httpx.AsyncClient() as client:
        await client.post(url)


@pytest.mark.parametrize(
    "call",
    [
        lambda port: requests.post(f"http://127.0.0.1:{port}"),
        lambda port: httpx.post(f"http://127.0.0.1:{port}"),
        lambda port: asyncio.run(post_async(f"http://127.0.0.1:{port}")),
        lambda port: urllib.request.urlopen(f"http://127.0.0.1:{port}"),
        lambda port: smtplib.SMTP("127.0.0.1", port, "localhost"),
        lambda port: sqlalchemy.create_engine(f"postgresql+psycopg://127.0.0.1:{port}").connect(),
    ],
)
def test_a_refused_connection_proves_that_nothing_was_sent(call, closed_port):
    assert read(chained(RuntimeError("not notified"), raised(call, closed_port))).never_sent


@pytest.mark.parametrize(
    "error",
    [
        TimeoutError(),
        chained(requests.ReadTimeout(), context=OSError(*REFUSED)),
        chained(RuntimeError("the fallback failed too"), context=OSError(*REFUSED)),
        chained(OSError(*REFUSED), context=TimeoutError("the first try")),
        ExceptionGroup("", [OSError(*REFUSED), ValueError()]),
        http_error(502, "upstream: Connection refused"),
        RuntimeError("the server logged: Connection refused"),
    ],
)
def test_a_refusal_that_is_not_the_whole_story_proves_nothing(error):
    assert not read(error).never_sent


@pytest.mark.parametrize(
    "post",
    [requests.post, lambda url: httpx.post(url, follow_redirects=True), lambda url: urllib.request.urlopen(url, b"")],
)
def test_a_refusal_after_a_redirect_proves_nothing(post, closed_port):
    class Redirect(BaseHTTPRequestHandler):
        def do_POST(self):
            self.send_response(303)
            self.send_header("Location", f"http://127.0.0.1:{closed_port}")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Redirect) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        symptom = read(raised(post, f"http://127.0.0.1:{server.server_port}"))
    assert "refused" in symptom.text
    assert not symptom.never_sent

import socket
import threading
from datetime import timedelta
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from json import loads

import pytest
from aiosmtpd.controller import Controller

from runbook_core import watch_job


class Hook:
    """A real HTTP server that keeps what is posted to it."""

    secret = "Zq7hookpath4Xw"

    def __init__(self):
        self.posts, self.status = [], 200
        self.before_answer = lambda: None
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
                if hook.status == 200:
                    hook.posts.append((self.path, body))
                hook.before_answer()
                self.send_response(hook.status)
                self.send_header("Content-Length", "0")
                self.end_headers()

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.handle_error = lambda *_: None  # Some tests kill the client.
        self.address = f"127.0.0.1:{self.server.server_port}/{self.secret}"
        self.url, self.ping_url = f"json://{self.address}", f"http://{self.address}"

    def take(self):
        """The alerts since the last call, as (title, text)."""
        posts, self.posts = self.posts, []
        return [(alert["title"], alert["message"]) for alert in (loads(body) for _, body in posts)]

    def titles(self):
        return [title for title, _ in self.take()]

    def pings(self):
        posts, self.posts = self.posts, []
        return [path.removeprefix(f"/{self.secret}").lstrip("/") or "success" for path, _ in posts]


@pytest.fixture
def hook():
    hook = Hook()
    threading.Thread(target=hook.server.serve_forever, args=(0.01,), daemon=True).start()
    yield hook
    hook.server.shutdown()
    hook.server.server_close()


@pytest.fixture
def closed_port():
    """Ours for the length of the test, and refusing connections."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


class Mailbox:
    def __init__(self, port):
        self.mails = []
        self.url = f"mailto://127.0.0.1:{port}?from=runbook@example.com&to=on-call@example.com"

    async def handle_DATA(self, server, session, envelope):
        self.mails.append((envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default)))
        return "250 OK"

    def titles(self):
        mails, self.mails = self.mails, []
        return [mail["Subject"] for _, mail in mails]


@pytest.fixture
def mailbox():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    mailbox = Mailbox(port)
    server = Controller(mailbox, hostname="127.0.0.1", port=port, server_hostname="localhost")
    server.start()
    yield mailbox
    server.stop()


@pytest.fixture
def tick(world, hook):
    """Lets that much time pass, watches `usage` once, and returns the titles that reached the HTTP server."""

    def tick(**later):
        world.clock.advance(timedelta(**later))
        watch_job("usage", world.ledger, alerts=hook.url)
        return hook.titles()

    return tick

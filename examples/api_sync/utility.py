"""The job's surroundings, on this machine: an API that can throttle, and an empty table."""

import json
import sqlite3
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit
from zlib import crc32

METERS = [f"meter-{number}" for number in range(1, 13)]


def create_database(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("create table readings (meter text, hour text, minute integer, watt_hours integer)")
    return f"sqlite:///{path}"


def stored_readings(path):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("select * from readings").fetchall()


class Api(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.throttle = set()
        """Meters whose next request gets a 429."""
        self.retry_after = 1


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        if url.path != "/readings":
            return self.answer(200, METERS if url.path == "/meters" else "up")
        (meter,) = parse_qs(url.query)["meter"]
        if meter in self.server.throttle:
            self.server.throttle.remove(meter)
            return self.answer(429, "Too many requests")
        readings = [{"minute": m, "watt_hours": crc32(f"{url.query}{m}".encode()) % 500} for m in range(0, 60, 15)]
        return self.answer(200, readings)

    def answer(self, status, body):
        self.send_response(status)
        if status == 429:
            self.send_header("Retry-After", str(self.server.retry_after))
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@contextmanager
def api_server():
    with Api() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()

"""Serving the pages on a socket of our own."""

import socket
from collections.abc import Collection

import uvicorn

from runbook_core.contract.errors import RunbookError
from runbook_core.ledger.database import Ledger
from runbook_core.web.app import LOOPBACK, create_app


class Server(uvicorn.Server):
    """Listens as soon as it is built, so `url` is known even for port 0. It also answers to `host` and `names`."""

    def __init__(self, ledger: Ledger, host: str = "127.0.0.1", port: int = 0, names: Collection[str] = ()) -> None:
        host = host.strip().strip("[]")
        address = f"[{host}]" if ":" in host else host
        app = create_app(ledger, hosts=[*LOOPBACK, address, *names])
        super().__init__(uvicorn.Config(app, log_level="warning", lifespan="off", ws="none", server_header=False))
        try:
            self.socket = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except OSError as error:
            raise RunbookError(f"Can't listen on {address}:{port}: {error.strerror}.") from None
        self.url = f"http://{address}:{self.socket.getsockname()[1]}/"

    def serve_until_stopped(self) -> None:
        with self.socket:
            self.run([self.socket])

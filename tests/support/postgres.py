"""A throw-away PostgreSQL cluster."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _binaries():
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: float(path.parent.name), reverse=True)
    if shutil.which("pg_config"):
        folders.insert(0, Path(subprocess.check_output(["pg_config", "--bindir"], text=True).strip()))
    for folder in folders:
        if (folder / "initdb").exists():
            return folder
    raise RuntimeError("These tests need PostgreSQL's server. On Debian: apt-get install postgresql")


class Cluster:
    """`stop()` keeps the data and the port for the next `start()`. `close()`, or leaving the `with`, removes all."""

    def __init__(self):
        self.port = free_port()
        self.folder = None
        self._binaries = _binaries()
        self._numbers = itertools.count(1)
        # PostgreSQL refuses to run as root.
        self.account = {"user": "postgres", "group": "postgres", "extra_groups": []} if os.geteuid() == 0 else {}

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_):
        self.close()

    def start(self):
        if self.folder is None:
            self._create()
        if not self._running():
            self._run("pg_ctl", "start", "--wait", "--log=server.log")
        return self

    def stop(self, mode="fast"):
        """`mode="immediate"` is a crash: the next start recovers from the write-ahead log."""
        if self._running():
            self._run("pg_ctl", "stop", "--wait", f"--mode={mode}")

    def restart(self, mode="fast"):
        self.stop(mode)
        self.start()

    def close(self):
        if self.folder is not None:
            self.stop("immediate")
            shutil.rmtree(self.folder)
            self.folder = None

    def new_database(self):
        """The `postgresql://` URL of a new, empty database."""
        name = f"test_{next(self._numbers)}"
        server = f"postgresql://postgres@127.0.0.1:{self.port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"create database {name}")
        return f"{server}/{name}"

    def _create(self):
        self.folder = Path(tempfile.mkdtemp(prefix="runbook-postgres-"))
        if self.account:
            shutil.chown(self.folder, "postgres", "postgres")
        self._run("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
        with (self.folder / "data/postgresql.conf").open("a") as settings:
            settings.write(
                f"listen_addresses = '127.0.0.1'\nport = {self.port}\n"
                "unix_socket_directories = ''\nmax_connections = 200\n"
            )

    def _running(self):
        return self.folder is not None and (self.folder / "data/postmaster.pid").exists()

    def _run(self, program, *arguments):
        command = [self._binaries / program, "--pgdata=data", *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, **self.account)
        if done.returncode:
            log = self.folder / "server.log"
            raise RuntimeError(f"{program} failed:\n{done.stderr}{log.read_text()[-2000:] if log.exists() else ''}")

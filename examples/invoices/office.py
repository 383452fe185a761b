"""The job's surroundings, on this machine: a table of invoices, and a mail server that keeps what it gets."""

import socket
import sqlite3
from contextlib import closing, contextmanager
from email import message_from_bytes

from aiosmtpd.controller import Controller

INVOICES = [
    ("INV-1", "Harbour Foods", "payables@harbour.example", 120_00),
    ("INV-2", "Northern Mills", "payables@mills.example", 89_50),
    ("INV-3", "Valley Freight", "payables@freight.example", 1_240_00),
    ("INV-4", "Summit Tools", "payables@summit.example", 310_25),
]


def create_database(path):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("create table invoices (number primary key, customer, email, cents, mailed default 0)")
        connection.executemany("insert into invoices (number, customer, email, cents) values (?, ?, ?, ?)", INVOICES)


class Mailbox:
    def __init__(self, address):
        self.address = address
        self.subjects = []
        self.hang_up_on = set()
        """Subjects that it accepts and then never confirms."""
        self.refuse = set()

    async def handle_DATA(self, server, session, envelope):
        subject = message_from_bytes(envelope.content)["Subject"]
        if subject in self.refuse:
            return "451 Try again later"
        self.subjects.append(subject)
        if subject in self.hang_up_on:
            server.transport.abort()
        return "250 OK"


@contextmanager
def mail_server():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        host, port = probe.getsockname()
    mailbox = Mailbox(f"{host}:{port}")
    controller = Controller(mailbox, hostname=host, port=port, server_hostname="localhost")
    controller.start()
    try:
        yield mailbox
    finally:
        controller.stop()

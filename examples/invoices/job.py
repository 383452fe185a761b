"""Mail each invoice in a queue table, once. Mail can be neither checked nor repeated."""

import os
import smtplib
import sqlite3
from contextlib import closing
from email.message import EmailMessage

from runbook_core import Item, NeedsHuman, NotDelivered, Runbook

invoices = Runbook(
    "invoices",
    schedule="*/15 * * * *",
    owner="billing",
    changelog={1: "2027-01-02: Mail each invoice that waits in the table."},
)


@invoices.resource
def settings():
    return {"database": os.environ["INVOICES_DATABASE"], "smtp": os.environ["INVOICES_SMTP"]}  # smtp is host:port


@invoices.resource
def database(settings):
    with closing(sqlite3.connect(settings["database"])) as connection:
        connection.row_factory = sqlite3.Row
        yield connection


@invoices.dependency
def mail_server_is_up(settings):
    with smtplib.SMTP(settings["smtp"], timeout=30) as smtp:
        smtp.noop()


@invoices.queue
def waiting(database):
    return [Item(row["number"], data=row) for row in database.execute("select * from invoices where not mailed")]


@invoices.lookup
def invoice(number, database):
    """A crash may come after `mark_mailed` has taken an invoice off the queue, and before the ledger knows."""
    row = database.execute("select * from invoices where number = ?", [number]).fetchone()
    return row and Item(number, data=row)


@invoices.gate
def has_address(item):
    if not item.data["email"]:
        raise NeedsHuman(f"an address for {item.data['customer']}", owner="accounts", where="invoices.email")


# No `exists` and no `idempotent`: if a call ends in doubt, it is not repeated and a person is asked.
@invoices.output
def mail(item, settings):
    message = EmailMessage()
    message["From"], message["To"] = "billing@example.com", item.data["email"]
    message["Subject"] = f"Invoice {item.id}"
    message.set_content(f"{item.data['customer']}: {item.data['cents'] / 100:.2f} EUR is due within 30 days.")
    with smtplib.SMTP(settings["smtp"], timeout=30) as smtp:
        try:
            smtp.send_message(message)
        except (smtplib.SMTPSenderRefused, smtplib.SMTPRecipientsRefused, smtplib.SMTPDataError) as refusal:
            raise NotDelivered(refusal) from refusal  # The server said no, so another try can't double it.


@invoices.follow_up(idempotent=True)
def mark_mailed(item, database):
    with database:
        database.execute("update invoices set mailed = 1 where number = ?", [item.id])

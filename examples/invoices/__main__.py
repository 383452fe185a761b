"""The mail server takes one invoice and hangs up before saying so. The job doesn't guess, and a person resolves it."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from .job import invoices
from .office import create_database, mail_server

with TemporaryDirectory() as scratch, mail_server() as mailbox:
    database, ledger = Path(scratch, "invoices.db"), Path(scratch, "ledger.db")
    create_database(database)
    resources = {"settings": {"database": database, "smtp": mailbox.address}}
    mailbox.hang_up_on.add("Invoice INV-3")
    print(invoices.run(ledger=ledger, resources=resources))

    print("\nThe mail server's log shows that INV-3 went out, so billing says so:")
    print("$ runbook resolve invoices INV-3 --delivered --by billing --why 'In the mail log.'", flush=True)
    resolve = ["resolve", "invoices", "INV-3", "--delivered", "--by", "billing", "--why", "In the mail log."]
    subprocess.run([sys.executable, "-m", "runbook_core.cli", *resolve, "--ledger", ledger], check=True)

    print(f"\n{invoices.run(ledger=ledger, resources=resources)}")
    print(f"\nThe server received: {', '.join(mailbox.subjects)}")

"""A person at a terminal, with a job file whose faults they can switch on and off."""

import json
import re
import shlex
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

from click.testing import CliRunner

from runbook_core.cli import main

RUNBOOK = [sys.executable, "-m", "runbook_core.cli"]
AWKWARD_IDS = [
    *("-5", "--all", "%2D5", "%252D5", "100%ff", "two words", " padded ", "it's", 'say "no"', "a,b", "a|b/c", "#1"),
    *(
        "$(echo x)",
        "`echo x`",
        "=1+1",
        "x or runbook debt",
        "line\nbreak",
        "nul\0",
        "\x1b[31mred",
        "\u202egnp",
        "\ud800",
    ),
    *("<b>bold</b>", "**strong**", "[link](http://example.com)", "é", "usage"),
]

JOB = """
import json
from pathlib import Path

from runbook_core import *

HERE = Path(__file__).parent
STATE = json.loads((HERE / "state.json").read_text())
book = Runbook("usage", **STATE["job"])


def record(key):
    with open(HERE / "writes", "a") as writes:
        print(json.dumps(key), file=writes)


def exists(key):
    return json.dumps(key) in (HERE / "writes").read_text().splitlines()


@book.dependency
def warehouse():
    return not STATE.get("down")


@(book.queue if STATE.get("queue") else book.items)
def accounts(period):
    if period.label in STATE.get("unlistable", ()):
        raise ValueError("no such partition")
    return [ValueError("a broken row") if entry is None else entry for entry in STATE["ids"]]


@book.output(exists=None if STATE.get("unchecked") else exists)
def export(item, key):
    print("chatter from a step")
    fault = STATE.get("faults", {}).get(item.id)
    if fault == "needs human":
        raise NeedsHuman(f"a bucket for {item}", owner="support", where="the CRM")
    if fault == "excuse":
        raise claim("next run")
    if fault:
        raise PermissionError(fault)
    record(key)
"""


def runbook(*arguments, code=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert code is None or result.exit_code == code, result.output
    return result


def commands_in(text):
    """Each command that a reader could copy from the end of a line."""
    return re.findall(r"^(?!\s*\|).*?(?:Fix|Or|now|See|dates?|events?): (runbook .*)$", text, re.MULTILINE)


def with_reason(command):
    return command.replace("--why '...'", "--why 'it is mended'")


def paste(command, code=0):
    return runbook(*shlex.split(with_reason(command))[1:], code=code)


def words_by_shell(command):
    """The arguments that a real shell makes of a command."""
    script = f"runbook() {{ printf '%s\\0' \"$@\"; }}; {command}"
    return subprocess.run(["sh", "-c", script], capture_output=True, check=True).stdout.decode().split("\0")[:-1]


class Desk:
    """Its nights lie in the recent past, so that a pasted `runbook run` follows on from them."""

    def __init__(self, folder: Path, ledger):
        self.folder, self.ledger, self.file = folder, str(ledger), folder / "job.py"
        self.state = {"ids": [str(n) for n in range(1, 7)], "job": {}}
        self.file.write_text(JOB)
        (folder / "writes").touch()
        self.define(schedule="0 0 * * *", owner="data-platform", attempts=1, changelog={1: "2026-03-01: First."})
        self._today = datetime.now(UTC).date()

    def set(self, **state):
        self.state |= state
        (self.folder / "state.json").write_text(json.dumps(self.state))

    def define(self, **keywords):
        self.set(job=self.state["job"] | keywords)

    def day(self, days_ago):
        return str(self._today - timedelta(days_ago))

    def __call__(self, *arguments, code=0):
        return runbook(*arguments, "--ledger", self.ledger, code=code)

    def json(self, *arguments, code=0):
        return json.loads(self(*arguments, "--json", code=code).stdout)

    def night(self, days_ago, *arguments, code=0):
        """The report of the run of that day, whose business date is the day before."""
        return self("run", self.file, "--at", self.day(days_ago), *arguments, code=code).stdout

    def quarantine(self, faults):
        self.define(quarantine_after=1)
        self.set(faults=faults)
        return self.night(0)

    def writes(self):
        return [json.loads(line) for line in (self.folder / "writes").read_text().splitlines()]

    def owed(self):
        return [debt["item"] for debt in self.json("debt")]

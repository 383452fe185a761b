"""A job's runbook for people, written from its definition so that it can't go stale."""

import inspect
from collections.abc import Callable, Sequence
from datetime import timedelta

from runbook_core.contract.clock import utc
from runbook_core.contract.constants import Constants
from runbook_core.contract.job import Job
from runbook_core.contract.keys import UNDATED, key_suffix
from runbook_core.contract.shape import StepShape, name_of
from runbook_core.contract.steps import Call
from runbook_core.ledger.events import Event
from runbook_core.report.fixes import WHY, command
from runbook_core.report.markdown import escaped, fenced, table
from runbook_core.report.model import MAX_LISTED
from runbook_core.report.wording import counted

_UNITS = {"day": 86400, "hour": 3600, "minute": 60}
_AFTER_AN_ERROR = {
    "checked": "ask the target, and write only if it is missing",
    "idempotent": "write again",
    "unchecked": "never repeat it; a person resolves it",
}


class Document:
    """`changes` are the ledger's events of that kind. `mask` is applied to all text that users wrote."""

    def __init__(self, job: Job, changes: Sequence[Event], mask: Callable[[str], str]) -> None:
        self._job, self._changes, self._mask = job, changes, mask
        self._c = job.constants
        self._owner = escaped(job.owner)

    def __str__(self) -> str:
        job = self._job
        head = [
            f"# {escaped(job.name)}, version {job.version}",
            f"Owned by {self._owner}. `runbook doc` wrote this from the job's definition: change that, not this.",
        ]
        numbered = enumerate(self.sections().items(), 1)
        return "\n\n".join([*head, *(f"## {number}. {title}\n\n{body}" for number, (title, body) in numbered)])

    def sections(self) -> dict[str, str]:
        blocks = {
            "Constants and identifiers": self._constants(),
            "The source-of-truth declaration": self._truth(),
            "Pre-flight": self._preflight(),
            "Selection and per-run budget": self._selection(),
            "Per-item gates": self._gates(),
            "Write, then verify": self._writing(),
            "Failure taxonomy": self._failures(),
            "Legitimate skips and excuses": self._skips(),
            "The resumption contract": self._resumption(),
            "Reconcile": self._reconcile(),
            "Decisions the job may never make alone": self._decisions(),
            "The report contract": self._report(),
            "Maintenance runs": self._maintenance(),
            "Changelog": self._changelog(),
        }
        return {title: "\n\n".join(filter(None, paragraphs)) for title, paragraphs in blocks.items()}

    def _constants(self) -> list[str]:
        job, c = self._job, self._c
        when = f"runs on the schedule `{job.schedule.cron}`" if job.schedule.cron else "runs when it is triggered"
        date = UNDATED if job.queue else "<business date>"
        keys = [f"<item id>{key_suffix(date, step.name, step.version)}" for step in job.shape.steps]
        rows = [
            (name, self._setting(name), "yes" * (name in c.model_fields_set), spec.description or "")
            for name, spec in Constants.model_fields.items()
            if name != "changelog"
        ]
        return [
            f"The job {when}, in the zone {escaped(c.timezone)}. A run fixes its business date when it starts, and its "
            "id is on its log, its report and every row that it writes. Each piece of work has a key, the same "
            "whichever run does it:",
            fenced("\n".join(keys)),
            "No run can change these values.",
            table(["Constant", "Value", "Set by the job", "Meaning"], sorted(rows, key=lambda row: not row[2])),
        ]

    def _truth(self) -> list[str]:
        return [
            "What exists is for the target to say, and what to do next for the ledger. Where they disagree, the ledger "
            "is corrected. No decision rests on a log.",
            table(["Step", "Who says that it exists"], [(s.name, self._witness(s)) for s in self._job.shape.steps]),
        ]

    def _preflight(self) -> list[str]:
        c = self._c
        rows = [
            (d.call.name, "the run aborts" if d.required else "a warning", self._about(d.call))
            for d in self._job.dependencies
        ]
        rows += [
            ("ledger", "the run aborts", "It answers, and is ours."),
            ("clock", "the run aborts", f"It is within {_span(c.max_skew)} of the ledger's."),
        ]
        lease = f"the lease {escaped(c.lease)}, which other jobs may share" if c.lease else "the job's lease"
        return [
            "All of these are checked before any work, and each result is reported.",
            table(["Check", "If it fails", "What it checks"], rows),
            f"The run then takes {lease}. It lapses {_span(c.lease_ttl)} after its last renewal. If another run still "
            f"holds it after {_span(c.lease_wait)}, this one ends as an overlap, which is neither a success nor a "
            "failure. A holder that has been replaced can record nothing more.",
        ]

    def _selection(self) -> list[str]:
        job, c = self._job, self._c
        source = f"`{job.listing.name}` lists the items" if job.listing else "An upstream task hands in the items"
        if job.queue:
            missed = "Debt goes before all untried items."
        elif c.supersede:
            missed = "Only the latest state matters: a newer delivery ends an item's older debt, on the record."
        elif job.listing and job.schedule.cron:
            missed = f"It also plans up to {counted(c.catch_up, 'missed period')}, and names older ones for a person."
        else:
            missed = "A date that no run planned takes a backfill."
        budget = f"takes on at most {counted(c.budget, 'item')}" if c.budget else "has no limit on items"
        if c.time_budget:
            budget += f", and a pass starts none after {_span(c.time_budget)}"
        lookup = f"`{job.lookup.name}`, and then to a person" if job.lookup else "a person"
        empty = "" if job.queue or c.allow_empty else ", as does an empty listing"
        return [
            f"{source}, and each is due {'once ever' if job.queue else 'every period'}.",
            escaped(self._about(job.listing)) if job.listing else "",
            f"A run selects whatever is not done, whichever date it belongs to. {missed} The longest wait goes first, "
            f"then the lowest priority, then the lowest id. The plan is stored before the first write. A run {budget}."
            + " What is left over is queued, and stays due."
            * bool(c.budget or c.time_budget),
            f"Two items with one id abort the run{empty}. An owed item that is no longer listed goes to {lookup}.",
        ]

    def _gates(self) -> list[str]:
        if not self._job.gates:
            return ["The job has no gates: every selected item goes on to its outputs."]
        return [
            "These run in order, before anything is written for an item. One that raises or returns `False` stops "
            "that item, which stays owed.",
            table(["Gate", "What it checks"], [(gate.name, self._about(gate)) for gate in self._job.gates]),
        ]

    def _writing(self) -> list[str]:
        c, rows = self._c, []
        for shape in self._job.shape.steps:
            step = self._job.steps[shape.name]
            kind = "follow-up" if step.follow_up else "required output" if step.required else "output"
            tries = 1 if step.follow_up or step.cheap else c.attempts
            needs = ", ".join(map(name_of, shape.needs))
            rows.append((step.name, kind, needs, str(tries), _AFTER_AN_ERROR[step.protection], self._about(step.call)))
        limits = [f"The job works on {counted(c.workers, 'item')} at a time."]
        limits += [f"An engine deals them to {c.shards} tasks, each of which does so."] * (c.shards > 1)
        limits += [f"It makes at most {c.rate:g} calls a second."] if c.rate else []
        limits += [f"A call is abandoned after {_span(c.item_timeout)}."] if c.item_timeout else []
        return [
            "Where there is a target to ask, it is asked before a write and again afterwards. A step that returns "
            "without having produced anything has failed.",
            table(["Step", "Kind", "After", "Tries in a run", "After an error or a crash", "What it does"], rows),
            " ".join(limits),
        ]

    def _failures(self) -> list[str]:
        c = self._c
        rules = "".join(f", `{call.name}`" for call in self._job.classifiers)
        classes = [
            (
                "A",
                "Is an input that all remaining items need invalid, or would going on write something wrong?",
                "stop",
            ),
            ("B", "Is the harm confined to this item?", "abandon the item, and go on"),
            ("C", "Otherwise: the item is done, but lacks a piece.", "owe the piece, and go on"),
        ]
        return [
            "The first yes decides.",
            table(["Class", "Question", "The run will"], classes),
            f"The job's own rules (`AbortRun`, `AbandonItem`{rules}) come first. Otherwise the dependencies are "
            f"checked again after a failure. After {counted(c.trial_after, 'failed item')} in a row, {c.trial_size} "
            f"to {max(c.trial_size, c.max_trial_size)} others are tried: if none works, it is class A. So is one "
            f"kind of class C failure on more than {c.minor_share:.0%} of the plan, and at least "
            f"{counted(c.minor_minimum, 'item')}.",
            f"What failed is tried again in a later pass, after about {_span(c.retry_delay)}, doubling up to "
            f"{_span(c.max_retry_delay)}. A run repeats at most {counted(c.retry_budget, 'attempt')}.",
            f"A piece earns a strike, at most one a period, when it fails while the same step works for others. "
            f"{counted(c.quarantine_after, 'strike')} alike, or {2 * c.quarantine_after} of any kind, put it in "
            "quarantine until a person releases it:",
            self._commands(command("release", self._job.name, "ITEM", WHY)),
        ]

    def _skips(self) -> list[str]:
        kinds = [
            ("repeated failure", "the run alone", "the operation, and every attempt's error"),
            ("connection lost", "ConnectionLost, or a signal", "the error, and the last step completed"),
            ("ceiling reached", "CeilingReached", "the limit, what was emitted, and where to resume"),
            ("needs human", "NeedsHuman", "what is missing, who owns it, and where to get it"),
        ]
        return [
            "Work may be skipped for four reasons, each outside the run and each with evidence. It stays owed.",
            table(["Skip", "Claimed by", "Evidence"], kinds),
            "Anything else is an excuse, however it is worded: too little context, too large a response, too long a "
            "run, too little value, or leaving it for next time. An excuse counts as a failed attempt, and the report "
            "lists it as a violation.",
        ]

    def _resumption(self) -> list[str]:
        name = self._job.name
        return [
            "Work that is abandoned becomes debt at once. Its record has the item, the date, the outputs owed, the "
            "last step completed, the reason, the evidence, and the run that incurred it. A later run does those "
            f"outputs and no others. Debt that is unpaid after {counted(self._c.escalate_after, 'run')} is escalated "
            f"to {self._owner}. It ends when it is delivered or a person writes it off, and is never just deleted.",
            self._commands(
                command("debt", name), command("item", name, "ITEM"), command("write-off", name, "ITEM", WHY)
            ),
        ]

    def _reconcile(self) -> list[str]:
        c = self._c
        agrees = f", and the target agrees on up to {counted(c.sample, 'item')}" if c.sample else ""
        findings = [
            (f"a report with no debt{agrees}", "does new work"),
            ("a report with debt", "asks the target about the debt, repays it, then does new work"),
            ("no earlier run", "asks the target about each item, and does the rest"),
            ("another run's live lease", "ends as an overlap"),
            ("no report, a damaged one, or one that the ledger or the target contradicts", "is reconcile-only"),
        ]
        return [
            "Every run begins by asking how the last one ended.",
            table(["It finds", "The run"], findings),
            "A reconcile-only run writes nothing to the target. It corrects the ledger, reports each row before and "
            f"after, and records what is missing as debt. After {c.suspend_after} forced ones in a row the job is "
            "suspended, until a person resumes it:",
            self._commands(command("resume", self._job.name, None, WHY)),
        ]

    def _decisions(self) -> list[str]:
        unchecked = ", ".join(f"`{s.name}`" for s in self._job.shape.steps if s.protection == "unchecked")
        return [
            f"These are for {self._owner}. What a person decides is recorded with who, when and why.",
            "- Working on an item outside the plan, or leaving out a required step.\n"
            "- Raising the budget, changing the schedule, or silencing alerts.\n"
            "- Releasing from quarantine, writing off debt, or ending a suspension.\n"
            "- Changing prices, or legal or safety content; deleting rather than marking; inventing a category. "
            "No library can prevent these, so a step that meets one raises `NeedsHuman`.",
            unchecked
            and f"Nothing can check {unchecked}. When a call's outcome is unknown, a person looks, then says:",
            unchecked and self._commands(command("resolve", self._job.name, "ITEM", "--delivered", WHY)),
        ]

    def _report(self) -> list[str]:
        c = self._c
        alerts = [f"a scheduled time is {_span(c.grace)} past with no good run"] * bool(self._job.schedule.cron)
        alerts += [f"fewer than {counted(c.expect, 'item')} are done"] if c.expect else []
        alerts.append("a run aborts, or work waits for a person")
        routes = f"They go to {counted(len(c.alerts), 'route')}" if c.alerts else "The job names no route for them"
        return [
            "Every run leaves a report, even one that did nothing. Its five counts (done, skipped, quarantined, owed, "
            "queued) add up to the items listed for its date. It names each problem with its fix, and says what the "
            f"next run does first. A list stops at {MAX_LISTED:,} entries and says so; the ledger has the rest.",
            f"A run fails if it aborts, if it delivers none of its date, or if more than {c.tolerate:.0%} of that "
            "date's items are skipped or quarantined. With anything else undone, it is partial.",
            f"Alerts are raised when {'; when '.join(alerts)}. {routes}. Each is repeated after "
            f"{_span(c.remind_every)} while its cause lasts.",
            self._commands(command("status", self._job.name), command("report", self._job.name)),
        ]

    def _maintenance(self) -> list[str]:
        c = self._c
        if c.maintenance_every is None:
            return ["The job has turned them off. Nothing checks its older outputs, or tests its alerts."]
        return [
            f"One run in {c.maintenance_every}, at least {_span(c.maintenance_interval)} apart, does no new work. It "
            "follows a scheduled run, so it costs no delivery. It checks the dates that have gone unchecked longest, "
            f"about {counted(c.maintenance_items, 'item')}, corrects the ledger, and sends a test alert. Unless a "
            f"person acknowledges that within {_span(c.ack_within)}, the status and every report say so.",
            self._commands(command("ack", self._job.name)),
        ]

    def _changelog(self) -> list[str]:
        blocks, entries = [], self._c.changelog
        for version in sorted({*entries, self._job.version, *(c.data["version"] for c in self._changes)}, reverse=True):
            blocks += [f"### Version {version}", escaped(self._mask(entries.get(version, "It has no entry.")))]
            for change in self._changes:
                if change.data["version"] == version:
                    blocks += [
                        f"The ledger recorded this change at {utc(change.at):%Y-%m-%d %H:%M} UTC:",
                        fenced(self._mask("\n".join(change.data["diff"]))),
                    ]
        return blocks

    def _setting(self, name: str) -> str:
        value = getattr(self._c, name)
        if value is None or value == ():
            return "none"
        if Constants.model_fields[name].exclude:
            return "set, and kept secret"
        if isinstance(value, timedelta):
            return _span(value)
        return f"{value:,}" if type(value) is int else self._mask(str(value))

    def _witness(self, shape: StepShape) -> str:
        step = self._job.steps[shape.name]
        if step.protection != "checked":
            return "nothing can be asked, so the ledger is believed"
        kept = "" if step.keeps is None else f"; it is kept for {_span(step.keeps)}"
        if step.target is None:
            return f"its {'exists' if step.exists else 'existing'} function{kept}"
        # Another target's own description might hold its credentials.
        is_ours = type(step.target).__module__.startswith("runbook_core.")
        return self._mask(repr(step.target) if is_ours else type(step.target).__name__) + kept

    def _about(self, call: Call) -> str:
        """The first paragraph of the function's docstring."""
        function = getattr(call.function, "func", call.function)
        return self._mask(" ".join((inspect.getdoc(function) or "").partition("\n\n")[0].split()))

    def _commands(self, *commands: str) -> str:
        return fenced("\n".join(commands), "sh")


def _span(span: timedelta) -> str:
    seconds = span.total_seconds()
    for unit, size in _UNITS.items():
        if seconds >= size and seconds % size == 0:
            return counted(int(seconds // size), unit)
    return f"{seconds:g} second{'s' * (seconds != 1)}"

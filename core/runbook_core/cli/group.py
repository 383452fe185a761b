"""The group of commands. Each is imported when it is asked for, so that looking at a ledger starts quickly."""

import io
import sys
from importlib import import_module
from typing import Any

import click

from runbook_core.contract.errors import LedgerUnavailable, RunbookError, did_you_mean
from runbook_core.contract.text import plain

COMMANDS = {
    "Run": ["run", "reconcile", "demo"],
    "Look": ["status", "report", "debt", "item", "doc", "check", "serve"],
    "Act": ["release", "resolve", "write-off", "resume", "ack", "prune"],
    "Monitor": ["watch"],
}
_SHARED_MODULES = {"reconcile": "run", **dict.fromkeys(("release", "resolve", "write-off", "resume"), "act")}
_MODULES = {name: _SHARED_MODULES.get(name, name) for names in COMMANDS.values() for name in names}


class Refusal(click.ClickException):
    """A `RunbookError` without its traceback. A ledger that is down is a failure; all else is wrong usage."""

    exit_code = 2


class Outage(click.ClickException):
    exit_code = 1


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = import_module(f"runbook_core.cli.{_MODULES[cmd_name]}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name = args[0].lower().replace("_", "-")
        if name not in _MODULES and not ctx.resilient_parsing:
            ctx.fail(f"No such command {args[0]!r}.{did_you_mean(name, _MODULES)}")
        return name, self.get_command(ctx, name), args[1:]

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, names in COMMANDS.items():
            commands = {name: command for name in names if (command := self.get_command(ctx, name))}
            with formatter.section(heading):
                formatter.write_dl([(name, command.get_short_help_str(100)) for name, command in commands.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except RunbookError as error:
            kind = Outage if isinstance(error, LedgerUnavailable) else Refusal
            raise kind(plain(str(error), keep_newlines=True)) from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="runbook-pack")
def main() -> None:
    """Every item of a job is delivered once, or named with the reason why not."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # An id may hold what the terminal's encoding lacks.

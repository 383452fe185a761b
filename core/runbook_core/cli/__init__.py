"""The `runbook` command."""

from runbook_core.cli.group import main

__all__ = ["main"]

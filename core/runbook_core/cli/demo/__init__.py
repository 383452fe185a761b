"""`runbook demo`."""

import shlex
import tempfile
import textwrap
from pathlib import Path

import click

from runbook_core.cli.options import echo, echo_json, given_ledger, json_option, ledger_option
from runbook_core.contract.errors import RunbookError
from runbook_core.ledger import jobs
from runbook_core.ledger.database import Ledger
from runbook_core.report.fixes import location
from runbook_core.report.text import WIDTH


@click.command()
@click.option("--folder", type=click.Path(file_okay=False, path_type=Path), help="An empty folder to play in.")
@ledger_option
@json_option
def demo(folder: Path | None, ledger: Ledger, as_json: bool) -> None:
    """Watch a job get through six bad nights, in a scratch folder.

    It uses a ledger of its own in that folder, unless --ledger names another.
    """
    from runbook_core.cli.demo.story import ACCOUNTS, BROKEN, NIGHTS, Stage

    folder = _empty_folder(folder)
    url = ledger.url.render_as_string(hide_password=False) if given_ledger() else str(folder / "ledger.db")
    stage, scenes = Stage(folder, url), []
    with stage.ledger.open(create=True):
        with stage.ledger.read() as tx:
            if jobs.find(tx, stage.book.name):
                raise RunbookError(f"The ledger at {stage.ledger} already has a job named {stage.book.name!r}.")
        if not as_json:
            echo(f"Each night, {folder / 'usage.py'} exports a file for each of {len(ACCOUNTS)} accounts.")
        for scene in stage.play():
            scenes.append(scene._asdict())
            if not as_json:
                # Without the ledger's name, the commands are short. The last lines say how to set it.
                report = str(scene.report.model_copy(update={"ledger": None})) if scene.report else None
                _show(scene.title, textwrap.fill(scene.story, WIDTH), report)
    tally, place = stage.tally(), location(stage.ledger) or ""
    if as_json:
        echo_json({"folder": str(folder), "ledger": place, "scenes": scenes, **tally._asdict()})
        return
    _show(
        "The count",
        f"{tally.files:,} files. {tally.complete_accounts} of {len(ACCOUNTS)} accounts have exactly one for each "
        f"of the {NIGHTS} dates. Exported twice: {tally.exported_twice}.",
        "To look further:\n"
        f"  export RUNBOOK_LEDGER={shlex.quote(place)}\n"
        f"  runbook item {BROKEN}\n"
        f"  runbook report --date {stage.dates[2]}\n"
        "  runbook status\n"
        f"  runbook doc {shlex.quote(str(folder / 'usage.py'))}",
    )


def _empty_folder(folder: Path | None) -> Path:
    if folder is None:
        return Path(tempfile.mkdtemp(prefix="runbook-demo-"))
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise RunbookError(f"Can't make the folder {folder}: {error.strerror}.") from None
    if any(folder.iterdir()):
        raise RunbookError(f"{folder} is not empty. The demo needs a folder to itself.")
    return folder.absolute()


def _show(title: str, *blocks: str | None) -> None:
    click.secho(f"\n{f'== {title} ':=<{WIDTH}}", bold=True)
    echo("\n\n".join(filter(None, blocks)))

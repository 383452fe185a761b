"""The `runbook` program, and `python -m runbook_core.cli`."""

import gc
from importlib import import_module


def program() -> None:
    # Imports make many objects and no garbage. Searching them, again at exit, is a fifth of a short command's time.
    gc.set_threshold(200_000)
    from runbook_core.cli import main

    import_module("runbook_core.cli.options")
    gc.freeze()
    gc.set_threshold(50_000)
    main(prog_name="runbook")


if __name__ == "__main__":
    program()

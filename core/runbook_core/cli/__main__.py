from runbook_core.cli import main

main(prog_name="runbook")

"""What every Airflow in these tests has in common."""

import os
import sys
from pathlib import Path

PROJECT = Path(__file__).parents[2]
AIRFLOW = str(Path(sys.executable).with_name("airflow"))


def environment(home, **settings):
    """`core__executor="..."` sets `[core] executor`. Nothing is inherited from the Airflow of whoever runs this."""
    (home / "stage").mkdir(parents=True, exist_ok=True)
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("AIRFLOW", "RUNBOOK"))}
    return {
        **inherited,
        "AIRFLOW_HOME": str(home),
        "STAGE_ROOT": str(home / "stage"),
        "PYTHONPATH": os.pathsep.join(filter(None, [str(PROJECT), os.environ.get("PYTHONPATH")])),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "SCARF_ANALYTICS": "false",
        "NO_PROXY": "127.0.0.1,localhost",
        **{
            f"AIRFLOW__{name.upper()}": str(value)
            for name, value in {"core__load_examples": False, "core__dagbag_import_timeout": 300, **settings}.items()
        },
    }

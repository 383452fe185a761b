"""The published JSON schemas. `python -m runbook_core.report.schemas FOLDER` writes them."""

import json
import sys
from pathlib import Path

from runbook_core.contract.skips import claim_schema
from runbook_core.report.model import Report


def schema_files() -> dict[str, str]:
    claim = claim_schema()
    schemas = {"report.json": {"$schema": claim["$schema"], **Report.model_json_schema()}, "claim.json": claim}
    return {name: json.dumps(schema, indent=2) + "\n" for name, schema in schemas.items()}


if __name__ == "__main__":
    for name, text in schema_files().items():
        Path(sys.argv[1], name).write_text(text, encoding="utf-8")

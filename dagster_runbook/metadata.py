"""A report as Dagster's metadata, and a summary back from it."""

from collections.abc import Mapping, Sequence
from typing import Any

import dagster as dg

from runbook_core import Report, RunbookError, Summary
from runbook_core.engines import cut, plain

MAX_ROWS = 100
MAX_CELL_CHARS = 600

Metadata = dict[str, dg.MetadataValue[Any]]


def report_metadata(report: Report, summary: Summary | None = None) -> Metadata:
    """`summary` is that of an earlier date, which the run repaid."""
    date = (summary or report).business_date
    metadata: Metadata = {
        "status": dg.MetadataValue.text((summary or report).status),
        "business_date": dg.MetadataValue.text(date),
        "report": dg.MetadataValue.md(report.to_markdown()),
    }
    if report.status != "overlap":  # Its counts are those of another run's half-way point, and would dent the plots.
        numbers = {**dict((summary or report).counts), "delivered": (summary or report).delivered}
        numbers["debt_all_dates"] = report.total("debts")
        metadata |= {name: dg.MetadataValue.int(number) for name, number in numbers.items()}
    shown = [debt for debt in report.debts if summary is None or debt.business_date == date]
    debts = [
        {"item": d.item, "date": d.business_date, "owes": ", ".join(d.outputs), "age": d.age, "evidence": d.evidence}
        for d in shown
    ]
    held = [{"item": h.item, "date": h.business_date, "output": h.output, "error": h.error} for h in report.held]
    repairs = [{"item": r.item, "date": r.business_date, "before": r.before, "after": r.after} for r in report.repairs]
    tables: dict[str, Sequence[Mapping[str, Any]]] = {"debts": debts, "held": held, "repairs": repairs}
    for name, rows in tables.items():
        if rows and report.status != "overlap":
            metadata[name if len(rows) <= MAX_ROWS else f"first_{MAX_ROWS}_{name}"] = _table(rows[:MAX_ROWS])
    metadata["runbook"] = dg.MetadataValue.text(report.job)
    metadata["runbook_run"] = dg.MetadataValue.text(report.run_id)
    return metadata


def summary_in(metadata: Mapping[str, dg.MetadataValue[Any]], of: str) -> Summary:
    values = {name: entry.value for name, entry in metadata.items()}
    if "runbook_run" not in values:
        raise RunbookError(f"{of} has no summary, since no run of its runbook has materialized it.")
    return Summary.model_validate(
        {**values, "job": values["runbook"], "run_id": values["runbook_run"], "counts": values}
    )


def _table(rows: Sequence[Mapping[str, str | int]]) -> dg.MetadataValue[Any]:
    columns = [dg.TableColumn(name, "int" if isinstance(cell, int) else "string") for name, cell in rows[0].items()]
    records = [dg.TableRecord({name: _cell(value) for name, value in row.items()}) for row in rows]
    return dg.MetadataValue.table(records, schema=dg.TableSchema(columns))


def _cell(value: str | int) -> str | int:
    return value if isinstance(value, int) else cut(plain(" ".join(value.splitlines())), MAX_CELL_CHARS)

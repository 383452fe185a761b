"""The first format."""

import sqlalchemy as sa
from alembic.operations import Operations

revision = "1"
down_revision = None

# Byte order: PostgreSQL then compares and sorts as SQLite does, and faster than by locale.
Name = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade(op: Operations) -> None:
    op.create_table(
        "runbook_actions",
        sa.Column("id", Serial, nullable=False),
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("who", sa.Text(), nullable=False),
        sa.Column("why", sa.Text(), nullable=False),
        sa.Column("applied", sa.Boolean(), nullable=False),
        sa.Column("data", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("runbook_actions_by_job", "runbook_actions", ["job_id", "applied"])
    op.create_table(
        "runbook_claims",
        sa.Column("address", Name, nullable=False),
        sa.Column("job", Name, nullable=False),
        sa.PrimaryKeyConstraint("address"),
    )
    op.create_table(
        "runbook_cursors",
        sa.Column("subject", Name, nullable=False),
        sa.Column("route", Name, nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("memory", sa.Text(), nullable=False),
        sa.Column("held_until", sa.Double(), nullable=False),
        sa.Column("watched_at", sa.Double(), nullable=True),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("failing_since", sa.Double(), nullable=True),
        sa.Column("blocked", sa.Boolean(), nullable=False),
        sa.Column("problem", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("subject", "route"),
    )
    op.create_table(
        "runbook_events",
        sa.Column("id", Serial, nullable=False),
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("run_id", Name, nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("kind", Name, nullable=False),
        sa.Column("label", Name, nullable=False),
        sa.Column("item", Name, nullable=False),
        sa.Column("data", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("runbook_events_by_item", "runbook_events", ["job_id", "item"])
    op.create_index("runbook_events_by_run", "runbook_events", ["run_id", "kind"])
    op.create_table(
        "runbook_flags",
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("kind", Name, nullable=False),
        sa.Column("item", Name, nullable=False),
        sa.Column("step", Name, nullable=False),
        sa.Column("run_id", Name, nullable=False),
        sa.Column("evidence", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("job_id", "kind", "item", "step"),
    )
    op.create_table(
        "runbook_items",
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("label", Name, nullable=False),
        sa.Column("item", Name, nullable=False),
        sa.Column("state", sa.SmallInteger(), nullable=False),
        sa.Column("pending", sa.SmallInteger(), nullable=False),
        sa.Column("troubled", sa.Boolean(), nullable=False),
        sa.Column("run_id", Name, nullable=False),
        sa.Column("shard", sa.SmallInteger(), nullable=True),
        sa.Column("done_at", sa.Double(), nullable=True),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("incurred_by", Name, nullable=True),
        sa.Column("incurred_at", sa.Double(), nullable=True),
        sa.Column("incurred_tick", sa.Integer(), nullable=True),
        sa.Column("failed_period", sa.Double(), nullable=True),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("job_id", "label", "item"),
        sqlite_with_rowid=False,
    )
    op.create_index(
        "runbook_items_by_run",
        "runbook_items",
        ["job_id", "run_id"],
        sqlite_where=sa.text("label = '-'"),
        postgresql_where=sa.text("label = '-'"),
    )
    op.create_index(
        "runbook_items_debt",
        "runbook_items",
        ["job_id", "incurred_tick"],
        sqlite_where=sa.text("pending > 0 AND reason IS NOT NULL"),
        postgresql_where=sa.text("pending > 0 AND reason IS NOT NULL"),
    )
    op.create_index(
        "runbook_items_open",
        "runbook_items",
        ["job_id", "label", "item"],
        sqlite_where=sa.text("pending > 0"),
        postgresql_where=sa.text("pending > 0"),
    )
    op.create_index(
        "runbook_items_owing",
        "runbook_items",
        ["job_id", "label"],
        sqlite_where=sa.text("pending > 0 AND state = 0"),
        postgresql_where=sa.text("pending > 0 AND state = 0"),
    )
    op.create_index(
        "runbook_items_troubled",
        "runbook_items",
        ["job_id", "pending", "label", "item"],
        sqlite_where=sa.text("pending > 0 AND troubled"),
        postgresql_where=sa.text("pending > 0 AND troubled"),
    )
    op.create_table(
        "runbook_jobs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", Name, nullable=False),
        sa.Column("registered_at", sa.Double(), nullable=False),
        sa.Column("definition", sa.Text(), nullable=False),
        sa.Column("logged_definition", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name"),
    )
    op.create_table(
        "runbook_leases",
        sa.Column("name", Name, nullable=False),
        sa.Column("fence", sa.BigInteger(), nullable=False),
        sa.Column("stopped_fence", sa.BigInteger(), nullable=False),
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("run_id", Name, nullable=False),
        sa.Column("started_at", sa.Double(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.Column("quiet_at", sa.Double(), nullable=False),
        sa.Column("waiting", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "runbook_periods",
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("label", Name, nullable=False),
        sa.Column("period_start", sa.Double(), nullable=False),
        sa.Column("period_end", sa.Double(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("run_id", Name, nullable=False),
        sa.Column("shape", sa.Text(), nullable=True),
        sa.Column("problem", sa.Text(), nullable=True),
        sa.Column("counts", sa.Text(), nullable=True),
        sa.Column("checked_at", sa.Double(), nullable=True),
        sa.Column("pruned_done", sa.Integer(), server_default="0", nullable=False),
        sa.Column("pruned_written_off", sa.Integer(), server_default="0", nullable=False),
        sa.PrimaryKeyConstraint("job_id", "label"),
    )
    op.create_index("runbook_periods_by_state", "runbook_periods", ["job_id", "state"])
    op.create_table(
        "runbook_reports",
        sa.Column("run_id", Name, nullable=False),
        sa.Column("report", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("run_id"),
    )
    op.create_table(
        "runbook_runs",
        sa.Column("id", Serial, nullable=False),
        sa.Column("run_id", Name, nullable=False),
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("engine_key", Name, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("backfill", sa.Boolean(), nullable=False),
        sa.Column("held_lease", sa.Boolean(), nullable=False),
        sa.Column("label", Name, nullable=False),
        sa.Column("period_start", sa.Double(), nullable=False),
        sa.Column("period_end", sa.Double(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("started_at", sa.Double(), nullable=False),
        sa.Column("finished_at", sa.Double(), nullable=True),
        sa.Column("status", sa.Text(), nullable=True),
        sa.Column("counts", sa.Text(), nullable=True),
        sa.Column("debt", sa.Integer(), nullable=True),
        sa.Column("cause", sa.Text(), nullable=True),
        sa.Column("evidence", sa.Text(), nullable=True),
        sa.Column("memory", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("run_id"),
    )
    op.create_index("runbook_runs_by_engine_key", "runbook_runs", ["job_id", "engine_key"])
    op.create_index("runbook_runs_by_job", "runbook_runs", ["job_id", "id"])
    op.create_table(
        "runbook_shards",
        sa.Column("run_id", Name, nullable=False),
        sa.Column("number", sa.SmallInteger(), autoincrement=False, nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("run_id", "number"),
    )
    if op.get_bind().dialect.name == "sqlite":
        _describe_to_planner(op)


def _describe_to_planner(op: Operations) -> None:
    """Without statistics SQLite ignores the partial indexes, and reads all history to find what is open."""
    op.execute("ANALYZE runbook_claims")  # Creates sqlite_stat1.
    for index, rows in (
        ("runbook_items", "10000000 1000000 10000 1"),
        ("runbook_items_open", "10000 1000 100 1"),
        ("runbook_items_debt", "10000 1000 100"),
        ("runbook_items_troubled", "100 10 5 2 1"),
        ("runbook_items_owing", "100 10 5"),
        ("runbook_items_by_run", "1000000 100000 1000"),
    ):
        op.execute(f"INSERT INTO sqlite_stat1 VALUES ('runbook_items', '{index}', '{rows}')")
    op.execute("ANALYZE sqlite_master")  # Loads them.

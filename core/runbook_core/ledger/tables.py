"""The ledger's tables. Times are seconds since the epoch; JSON is kept as text."""

import sqlalchemy as sa

FORMAT = 1
"""The newest migration. Revisions are whole numbers, so that a newer ledger can be told from a stranger's."""
VERSION_TABLE = "runbook_version"

metadata = sa.MetaData()

Name = sa.Text()
"""The migrations give these columns byte order. Declared here, SQLAlchemy would repeat it on every parameter."""
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

jobs = sa.Table(
    "runbook_jobs",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("name", Name, nullable=False, unique=True),
    sa.Column("registered_at", sa.Double, nullable=False),
    sa.Column("definition", sa.Text, nullable=False),
    sa.Column("logged_definition", sa.Text, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
)

claims = sa.Table(
    "runbook_claims",
    metadata,
    sa.Column("address", Name, primary_key=True),
    sa.Column("job", Name, nullable=False),
)

leases = sa.Table(
    "runbook_leases",
    metadata,
    sa.Column("name", Name, primary_key=True),
    sa.Column("fence", sa.BigInteger, nullable=False),
    sa.Column("stopped_fence", sa.BigInteger, nullable=False),
    sa.Column("job_id", sa.Integer, nullable=False),
    sa.Column("run_id", Name, nullable=False),
    sa.Column("started_at", sa.Double, nullable=False),
    sa.Column("expires_at", sa.Double, nullable=False),
    sa.Column("quiet_at", sa.Double, nullable=False),
    sa.Column("waiting", sa.Boolean, nullable=False),
)

runs = sa.Table(
    "runbook_runs",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("run_id", Name, nullable=False, unique=True),
    sa.Column("job_id", sa.Integer, nullable=False),
    sa.Column("engine_key", Name, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("backfill", sa.Boolean, nullable=False),
    sa.Column("held_lease", sa.Boolean, nullable=False),
    sa.Column("label", Name, nullable=False),
    sa.Column("period_start", sa.Double, nullable=False),
    sa.Column("period_end", sa.Double, nullable=False),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("started_at", sa.Double, nullable=False),
    sa.Column("finished_at", sa.Double),
    sa.Column("status", sa.Text),
    sa.Column("counts", sa.Text),
    sa.Column("debt", sa.Integer),
    sa.Column("cause", sa.Text),
    sa.Column("evidence", sa.Text),
    sa.Column("memory", sa.Text, nullable=False),
    sa.Index("runbook_runs_by_job", "job_id", "id"),
    sa.Index("runbook_runs_by_engine_key", "job_id", "engine_key"),
)

shards = sa.Table(
    "runbook_shards",
    metadata,
    sa.Column("run_id", Name, primary_key=True),
    sa.Column("number", sa.SmallInteger, primary_key=True, autoincrement=False),
    sa.Column("state", sa.Text, nullable=False),
)

reports = sa.Table(
    "runbook_reports",
    metadata,
    sa.Column("run_id", Name, primary_key=True),
    sa.Column("report", sa.Text, nullable=False),
)

periods = sa.Table(
    "runbook_periods",
    metadata,
    sa.Column("job_id", sa.Integer, primary_key=True),
    sa.Column("label", Name, primary_key=True),
    sa.Column("period_start", sa.Double, nullable=False),
    sa.Column("period_end", sa.Double, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("run_id", Name, nullable=False),
    sa.Column("shape", sa.Text),
    sa.Column("problem", sa.Text),
    sa.Column("counts", sa.Text),
    sa.Column("checked_at", sa.Double),
    sa.Column("pruned_done", sa.Integer, nullable=False, server_default="0"),
    sa.Column("pruned_written_off", sa.Integer, nullable=False, server_default="0"),
    sa.Index("runbook_periods_by_state", "job_id", "state"),
)

# One row for each item and date. The key puts a night's rows side by side, so a run never touches old pages.
items = sa.Table(
    "runbook_items",
    metadata,
    sa.Column("job_id", sa.Integer, primary_key=True),
    sa.Column("label", Name, primary_key=True),
    sa.Column("item", Name, primary_key=True),
    sa.Column("state", sa.SmallInteger, nullable=False),
    sa.Column("pending", sa.SmallInteger, nullable=False),
    sa.Column("troubled", sa.Boolean, nullable=False),
    sa.Column("run_id", Name, nullable=False),
    sa.Column("shard", sa.SmallInteger),
    sa.Column("done_at", sa.Double),
    sa.Column("reason", sa.Text),
    sa.Column("incurred_by", Name),
    sa.Column("incurred_at", sa.Double),
    sa.Column("incurred_tick", sa.Integer),
    sa.Column("failed_period", sa.Double),
    sa.Column("detail", sa.Text, nullable=False),
    sqlite_with_rowid=False,
)

# Written out, because a database uses a partial index only where it sees the same constant.
IS_OPEN = sa.text("pending > 0")
IS_UNDATED = sa.text("label = '-'")
sa.Index("runbook_items_open", *items.primary_key, sqlite_where=IS_OPEN, postgresql_where=IS_OPEN)
sa.Index("runbook_items_by_run", items.c.job_id, items.c.run_id, sqlite_where=IS_UNDATED, postgresql_where=IS_UNDATED)
IS_OPEN_DEBT = sa.text("pending > 0 AND reason IS NOT NULL")
sa.Index(
    "runbook_items_debt",
    items.c.job_id,
    items.c.incurred_tick,
    sqlite_where=IS_OPEN_DEBT,
    postgresql_where=IS_OPEN_DEBT,
)
IS_OPEN_AND_TROUBLED = sa.text("pending > 0 AND troubled")
sa.Index(
    "runbook_items_troubled",
    items.c.job_id,
    items.c.pending,
    items.c.label,
    items.c.item,
    sqlite_where=IS_OPEN_AND_TROUBLED,
    postgresql_where=IS_OPEN_AND_TROUBLED,
)
IS_DONE_BUT_OWING = sa.text("pending > 0 AND state = 0")
sa.Index(
    "runbook_items_owing",
    items.c.job_id,
    items.c.label,
    sqlite_where=IS_DONE_BUT_OWING,
    postgresql_where=IS_DONE_BUT_OWING,
)

# What holds for an item on all of its dates.
flags = sa.Table(
    "runbook_flags",
    metadata,
    sa.Column("job_id", sa.Integer, primary_key=True),
    sa.Column("kind", Name, primary_key=True),
    sa.Column("item", Name, primary_key=True),
    sa.Column("step", Name, primary_key=True),
    sa.Column("run_id", Name, nullable=False),
    sa.Column("evidence", sa.Text, nullable=False),
)

events = sa.Table(
    "runbook_events",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("job_id", sa.Integer, nullable=False),
    sa.Column("run_id", Name, nullable=False),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("kind", Name, nullable=False),
    sa.Column("label", Name, nullable=False),
    sa.Column("item", Name, nullable=False),
    sa.Column("data", sa.Text, nullable=False),
    sa.Index("runbook_events_by_run", "run_id", "kind"),
    sa.Index("runbook_events_by_item", "job_id", "item"),
)

actions = sa.Table(
    "runbook_actions",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("job_id", sa.Integer, nullable=False),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("who", sa.Text, nullable=False),
    sa.Column("why", sa.Text, nullable=False),
    sa.Column("applied", sa.Boolean, nullable=False),
    sa.Column("data", sa.Text, nullable=False),
    sa.Index("runbook_actions_by_job", "job_id", "applied"),
)

# One row for each watched subject and route, so that no route uses up another's news. A route is a digest, never a URL.
cursors = sa.Table(
    "runbook_cursors",
    metadata,
    sa.Column("subject", Name, primary_key=True),
    sa.Column("route", Name, primary_key=True),
    sa.Column("version", sa.BigInteger, nullable=False),
    sa.Column("memory", sa.Text, nullable=False),
    sa.Column("held_until", sa.Double, nullable=False),
    sa.Column("watched_at", sa.Double),
    sa.Column("failures", sa.Integer, nullable=False),
    sa.Column("failing_since", sa.Double),
    sa.Column("blocked", sa.Boolean, nullable=False),
    sa.Column("problem", sa.Text),
)

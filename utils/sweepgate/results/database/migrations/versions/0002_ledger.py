"""The ledger: each measurement's config and provenance, why it is held, and when it left its curve."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_OLD_KEY = [
    "run_id",
    "config_id",
    "type",
    "isl",
    "osl",
    "conc",
    "offload_mode",
    "offload_backend",
    "fingerprint",
]


def upgrade() -> None:
    _extend_runs()
    _extend_benchmarks()
    _set_aside_earlier_attempts()
    op.add_column("evals", _text("config_key"))
    op.add_column("evals", _text("shortfall"))
    op.add_column("evals", sa.Column("carried_from", sa.JSON()))
    op.create_table(
        "config_sweeps",
        _part_of("config_sweeps", "run_id", "runs"),
        sa.Column("config_key", sa.Text(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("planned", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("run_id", "config_key", "type", name=op.f("config_sweeps_pk")),
    )
    op.create_table(
        "departures",
        _part_of("departures", "benchmark_id", "benchmarks"),
        _part_of("departures", "run_id", "runs"),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("benchmark_id", name=op.f("departures_pk")),
    )
    op.create_index("departures_by_run", "departures", ["run_id"])
    op.create_table(
        "applied_overrides",
        sa.Column("override", sa.Text(), nullable=False),
        sa.Column("matched", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("override", name=op.f("applied_overrides_pk")),
    )


def _extend_runs() -> None:
    op.add_column("runs", sa.Column("dated", sa.Boolean(), nullable=False, server_default=sa.true()))
    op.add_column("runs", _text("replaces"))
    # Schema 0001 gave a full sweep each line that it touched. The stored runs keep that among themselves,
    # or every point that they had replaced would be published again.
    op.execute("update runs set replaces = 'inherited'")


def _set_aside_earlier_attempts() -> None:
    """Schema 0001 published only a run's highest attempt, so the others must not supersede anything now."""
    op.execute(
        """
        update benchmarks set repeat = 1 where run_id in (
            select id from runs where exists (
                select 1 from runs later
                where later.source_run = runs.source_run and later.attempt > runs.attempt
            )
        )
        """
    )


def _extend_benchmarks() -> None:
    """SQLite copies the table for this, which empties `latest`. That is derived, and is filled afterwards."""
    with op.batch_alter_table("benchmarks") as table:
        for name in ("config_key", "variant", "runner", "held", "released"):
            table.add_column(_text(name))
        table.add_column(sa.Column("prefill_dwdp", sa.Integer(), nullable=False, server_default="1"))
        table.add_column(sa.Column("repeat", sa.Integer(), nullable=False, server_default="0"))
        table.add_column(sa.Column("comparable", sa.Boolean(), nullable=False, server_default=sa.true()))
        table.add_column(sa.Column("shares_place", sa.Boolean(), nullable=False, server_default=sa.false()))
        table.add_column(sa.Column("duration_seconds", sa.Double()))
        table.add_column(sa.Column("requests_total", sa.BigInteger()))
        table.add_column(sa.Column("requests_successful", sa.BigInteger()))
        table.add_column(sa.Column("carried_from", sa.JSON()))
        table.drop_constraint(op.f("benchmarks_key"), type_="unique")
        table.create_unique_constraint(
            op.f("benchmarks_key"), [*_OLD_KEY, "image", "config_key", "variant", "prefill_dwdp", "repeat"]
        )


def _text(name: str) -> sa.Column[str]:
    return sa.Column(name, sa.Text(), nullable=False, server_default="")


def _part_of(table: str, name: str, whole: str) -> sa.Column[int]:
    key = sa.ForeignKey(f"{whole}.id", name=op.f(f"{table}_{name}_fk"), ondelete="CASCADE")
    return sa.Column(name, sa.Integer(), key, nullable=False)

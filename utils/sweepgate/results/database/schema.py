"""The tables as they are today. Every change here needs a new file in `migrations/versions`.

No key column is nullable, because SQL holds two nulls to be different: an absent length is 0, absent text "".
"""

from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData(
    naming_convention={
        "pk": "%(table_name)s_pk",
        "uq": "%(table_name)s_key",
        "fk": "%(table_name)s_%(column_0_name)s_fk",
        "ck": "%(table_name)s_%(constraint_name)s",
    }
)


def _columns(kind: Any, names: str, *, nullable: bool = False) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=nullable) for name in names.split()]


def _id() -> sa.Column[int]:
    return sa.Column("id", sa.Integer, primary_key=True)


def _part_of(name: str, table: str) -> sa.Column[int]:
    return sa.Column(name, sa.Integer, sa.ForeignKey(f"{table}.id", ondelete="CASCADE"), nullable=False)


def _role(role: str) -> list[sa.Column[Any]]:
    sizes = " ".join(f"{role}_{size}" for size in ("tp", "pp", "dcp", "pcp", "ep", "workers", "gpus"))
    return [*_columns(sa.Integer, sizes), *_columns(sa.Boolean, f"{role}_dp_attention")]


runs = sa.Table(
    "runs",
    metadata,
    _id(),
    *_columns(sa.Text, "source_run"),
    *_columns(sa.Integer, "attempt"),
    *_columns(sa.Date, "date"),
    *_columns(sa.DateTime(timezone=True), "started_at", nullable=True),
    *_columns(sa.Text, "name branch commit_sha url conclusion merge_run merge_url", nullable=True),
    *_columns(sa.Integer, "pull_request", nullable=True),
    *_columns(sa.Boolean, "append_only sample dated"),
    *_columns(sa.Text, "replaces"),
    sa.UniqueConstraint("source_run", "attempt"),
)

_config_key = [
    *_columns(sa.Text, "model hardware framework precision spec_method"),
    *_columns(sa.Boolean, "disagg multinode"),
    *_role("prefill"),
    *_role("decode"),
]
configs = sa.Table("configs", metadata, _id(), *_config_key, sa.UniqueConstraint(*_config_key))

benchmarks = sa.Table(
    "benchmarks",
    metadata,
    _id(),
    _part_of("run_id", "runs"),
    _part_of("config_id", "configs"),
    *_columns(sa.Text, "type"),
    *_columns(sa.Integer, "isl osl conc"),
    *_columns(sa.Text, "offload_mode offload_backend fingerprint image dataset job"),
    *_columns(sa.JSON, "metrics"),
    *_columns(sa.Text, "config_key variant runner held released"),
    *_columns(sa.Integer, "prefill_dwdp repeat"),
    *_columns(sa.Boolean, "comparable shares_place"),
    *_columns(sa.Double, "duration_seconds", nullable=True),
    *_columns(sa.BigInteger, "requests_total requests_successful", nullable=True),
    *_columns(sa.JSON(none_as_null=True), "carried_from", nullable=True),
    sa.UniqueConstraint(
        *("run_id", "config_id", "type", "isl", "osl", "conc", "offload_mode", "offload_backend"),
        *("fingerprint", "image", "config_key", "variant", "prefill_dwdp", "repeat"),
    ),
)

evals = sa.Table(
    "evals",
    metadata,
    _id(),
    _part_of("run_id", "runs"),
    _part_of("config_id", "configs"),
    *_columns(sa.Text, "task"),
    *_columns(sa.Integer, "isl osl conc"),
    *_columns(sa.Text, "fingerprint job model_prefix config_key shortfall"),
    *_columns(sa.JSON, "metrics"),
    *_columns(sa.JSON(none_as_null=True), "carried_from", nullable=True),
    sa.UniqueConstraint("run_id", "config_id", "task", "isl", "osl", "conc", "fingerprint", "job"),
)

eval_samples = sa.Table(
    "eval_samples",
    metadata,
    _part_of("eval_id", "evals"),
    *_columns(sa.BigInteger, "doc_id"),
    *_columns(sa.JSON, "record"),
    sa.PrimaryKeyConstraint("eval_id", "doc_id"),
)

# Server logs and agentic traces, gzipped. They belong to the benchmarks of the same run and job.
attachments = sa.Table(
    "attachments",
    metadata,
    _part_of("run_id", "runs"),
    *_columns(sa.Text, "job kind path"),
    *_columns(sa.LargeBinary, "content"),
    sa.PrimaryKeyConstraint("run_id", "job", "kind", "path"),
)

run_stats = sa.Table(
    "run_stats",
    metadata,
    _part_of("run_id", "runs"),
    *_columns(sa.Text, "hardware"),
    *_columns(sa.Integer, "succeeded total"),
    sa.PrimaryKeyConstraint("run_id", "hardware"),
    sa.CheckConstraint("succeeded BETWEEN 0 AND total", name="counts"),
)

changelog = sa.Table(
    "changelog",
    metadata,
    _part_of("run_id", "runs"),
    *_columns(sa.Text, "base_ref head_ref"),
    *_columns(sa.Integer, "position"),
    *_columns(sa.JSON, "config_keys"),
    *_columns(sa.Text, "description pr_link"),
    sa.PrimaryKeyConstraint("run_id", "base_ref", "head_ref", "position"),
)

config_sweeps = sa.Table(
    "config_sweeps",
    metadata,
    _part_of("run_id", "runs"),
    *_columns(sa.Text, "config_key type state"),
    *_columns(sa.Boolean, "planned"),
    sa.PrimaryKeyConstraint("run_id", "config_key", "type"),
)

# What a purge has deleted can no longer show that the purge matched it.
applied_overrides = sa.Table(
    "applied_overrides",
    metadata,
    *_columns(sa.Text, "override matched"),
    sa.PrimaryKeyConstraint("override"),
)

# The rest are derived from the tables above, by `latest.republish`.
departures = sa.Table(
    "departures",
    metadata,
    _part_of("benchmark_id", "benchmarks"),
    _part_of("run_id", "runs"),
    *_columns(sa.Text, "reason"),
    sa.PrimaryKeyConstraint("benchmark_id"),
    sa.Index("departures_by_run", "run_id"),
)

availability = sa.Table(
    "availability",
    metadata,
    *_columns(sa.Text, "model hardware framework precision spec_method type"),
    *_columns(sa.Boolean, "disagg"),
    *_columns(sa.Integer, "isl osl"),
    *_columns(sa.Date, "date"),
)

latest = sa.Table(
    "latest",
    metadata,
    _part_of("benchmark_id", "benchmarks"),
    _part_of("snapshot_run_id", "runs"),
    sa.PrimaryKeyConstraint("benchmark_id"),
)

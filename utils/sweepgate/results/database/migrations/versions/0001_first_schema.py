"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "availability",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("hardware", sa.Text(), nullable=False),
        sa.Column("framework", sa.Text(), nullable=False),
        sa.Column("precision", sa.Text(), nullable=False),
        sa.Column("spec_method", sa.Text(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("disagg", sa.Boolean(), nullable=False),
        sa.Column("isl", sa.Integer(), nullable=False),
        sa.Column("osl", sa.Integer(), nullable=False),
        sa.Column("date", sa.Date(), nullable=False),
    )
    op.create_table(
        "configs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("hardware", sa.Text(), nullable=False),
        sa.Column("framework", sa.Text(), nullable=False),
        sa.Column("precision", sa.Text(), nullable=False),
        sa.Column("spec_method", sa.Text(), nullable=False),
        sa.Column("disagg", sa.Boolean(), nullable=False),
        sa.Column("multinode", sa.Boolean(), nullable=False),
        sa.Column("prefill_tp", sa.Integer(), nullable=False),
        sa.Column("prefill_pp", sa.Integer(), nullable=False),
        sa.Column("prefill_dcp", sa.Integer(), nullable=False),
        sa.Column("prefill_pcp", sa.Integer(), nullable=False),
        sa.Column("prefill_ep", sa.Integer(), nullable=False),
        sa.Column("prefill_workers", sa.Integer(), nullable=False),
        sa.Column("prefill_gpus", sa.Integer(), nullable=False),
        sa.Column("prefill_dp_attention", sa.Boolean(), nullable=False),
        sa.Column("decode_tp", sa.Integer(), nullable=False),
        sa.Column("decode_pp", sa.Integer(), nullable=False),
        sa.Column("decode_dcp", sa.Integer(), nullable=False),
        sa.Column("decode_pcp", sa.Integer(), nullable=False),
        sa.Column("decode_ep", sa.Integer(), nullable=False),
        sa.Column("decode_workers", sa.Integer(), nullable=False),
        sa.Column("decode_gpus", sa.Integer(), nullable=False),
        sa.Column("decode_dp_attention", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("configs_pk")),
        sa.UniqueConstraint(
            "model",
            "hardware",
            "framework",
            "precision",
            "spec_method",
            "disagg",
            "multinode",
            "prefill_tp",
            "prefill_pp",
            "prefill_dcp",
            "prefill_pcp",
            "prefill_ep",
            "prefill_workers",
            "prefill_gpus",
            "prefill_dp_attention",
            "decode_tp",
            "decode_pp",
            "decode_dcp",
            "decode_pcp",
            "decode_ep",
            "decode_workers",
            "decode_gpus",
            "decode_dp_attention",
            name=op.f("configs_key"),
        ),
    )
    op.create_table(
        "runs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("source_run", sa.Text(), nullable=False),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("date", sa.Date(), nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("name", sa.Text(), nullable=True),
        sa.Column("branch", sa.Text(), nullable=True),
        sa.Column("commit_sha", sa.Text(), nullable=True),
        sa.Column("url", sa.Text(), nullable=True),
        sa.Column("conclusion", sa.Text(), nullable=True),
        sa.Column("merge_run", sa.Text(), nullable=True),
        sa.Column("merge_url", sa.Text(), nullable=True),
        sa.Column("pull_request", sa.Integer(), nullable=True),
        sa.Column("append_only", sa.Boolean(), nullable=False),
        sa.Column("sample", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("runs_pk")),
        sa.UniqueConstraint("source_run", "attempt", name=op.f("runs_key")),
    )
    op.create_table(
        "attachments",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("attachments_run_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "job", "kind", "path", name=op.f("attachments_pk")),
    )
    op.create_table(
        "benchmarks",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("config_id", sa.Integer(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("isl", sa.Integer(), nullable=False),
        sa.Column("osl", sa.Integer(), nullable=False),
        sa.Column("conc", sa.Integer(), nullable=False),
        sa.Column("offload_mode", sa.Text(), nullable=False),
        sa.Column("offload_backend", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("image", sa.Text(), nullable=False),
        sa.Column("dataset", sa.Text(), nullable=False),
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("metrics", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["config_id"], ["configs.id"], name=op.f("benchmarks_config_id_fk"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("benchmarks_run_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("benchmarks_pk")),
        sa.UniqueConstraint(
            "run_id",
            "config_id",
            "type",
            "isl",
            "osl",
            "conc",
            "offload_mode",
            "offload_backend",
            "fingerprint",
            name=op.f("benchmarks_key"),
        ),
    )
    op.create_table(
        "changelog",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("base_ref", sa.Text(), nullable=False),
        sa.Column("head_ref", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("config_keys", sa.JSON(), nullable=False),
        sa.Column("description", sa.Text(), nullable=False),
        sa.Column("pr_link", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("changelog_run_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "base_ref", "head_ref", "position", name=op.f("changelog_pk")),
    )
    op.create_table(
        "evals",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("config_id", sa.Integer(), nullable=False),
        sa.Column("task", sa.Text(), nullable=False),
        sa.Column("isl", sa.Integer(), nullable=False),
        sa.Column("osl", sa.Integer(), nullable=False),
        sa.Column("conc", sa.Integer(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("model_prefix", sa.Text(), nullable=False),
        sa.Column("metrics", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["config_id"], ["configs.id"], name=op.f("evals_config_id_fk"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("evals_run_id_fk"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("evals_pk")),
        sa.UniqueConstraint(
            "run_id", "config_id", "task", "isl", "osl", "conc", "fingerprint", "job", name=op.f("evals_key")
        ),
    )
    op.create_table(
        "run_stats",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("hardware", sa.Text(), nullable=False),
        sa.Column("succeeded", sa.Integer(), nullable=False),
        sa.Column("total", sa.Integer(), nullable=False),
        sa.CheckConstraint("succeeded BETWEEN 0 AND total", name=op.f("run_stats_counts")),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("run_stats_run_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_id", "hardware", name=op.f("run_stats_pk")),
    )
    op.create_table(
        "eval_samples",
        sa.Column("eval_id", sa.Integer(), nullable=False),
        sa.Column("doc_id", sa.BigInteger(), nullable=False),
        sa.Column("record", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["eval_id"], ["evals.id"], name=op.f("eval_samples_eval_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("eval_id", "doc_id", name=op.f("eval_samples_pk")),
    )
    op.create_table(
        "latest",
        sa.Column("benchmark_id", sa.Integer(), nullable=False),
        sa.Column("snapshot_run_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["benchmark_id"], ["benchmarks.id"], name=op.f("latest_benchmark_id_fk"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["snapshot_run_id"], ["runs.id"], name=op.f("latest_snapshot_run_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("benchmark_id", name=op.f("latest_pk")),
    )

"""Which sequence pairs get jobs and evals, and what the workflow can hold."""

from typing import Annotated

from msgspec import Meta

from sweepgate.core.settings import Section

Positive = Annotated[int, Meta(ge=1)]


class MatrixSettings(Section, frozen=True):
    sequences: tuple[tuple[Positive, Positive], ...]
    eval_sequences: tuple[tuple[Positive, Positive], ...]
    min_eval_conc: Positive
    max_bucket_rows: Positive
    split_buckets: bool
    max_cpu_dram_mib: Positive

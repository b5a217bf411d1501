"""The one expander: every matrix, plan and comparison gets its rows here."""

from collections.abc import Iterable
from typing import NamedTuple

from sweepgate.core import limits
from sweepgate.core.errors import BadFile
from sweepgate.core.revision import Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.matrix import MatrixSettings
from sweepgate.plan.configs.catalog import Catalog, load_configs
from sweepgate.plan.configs.config import Arm
from sweepgate.plan.configs.offloading import dram_gb
from sweepgate.plan.matrix.arm_rows import rows_of
from sweepgate.plan.matrix.filters import Filters
from sweepgate.plan.matrix.rows import Job, Row

EVERYTHING = Filters()


class Expander(NamedTuple):
    catalog: Catalog
    settings: MatrixSettings

    @classmethod
    def at(cls, revision: Revision) -> "Expander":
        return cls(load_configs(revision), load_settings(revision)[MatrixSettings])

    def jobs(self, keys: Iterable[str], filters: Filters = EVERYTHING) -> list[Job]:
        """Rows in matrix order, before eval selection."""
        return self.arm_jobs((arm for key in keys for arm in self.catalog[key].arms), filters)

    def arm_jobs(self, arms: Iterable[Arm], filters: Filters = EVERYTHING) -> list[Job]:
        jobs: list[Job] = []
        for arm in filter(None, map(filters.narrowed, arms)):
            label, concs = arm.config.data["runner"], filters.concurrencies(arm)
            runners = filters.runners(label, self.catalog.runners) if filters.node_text else [label]
            if len(jobs) + len(concs) * len(runners) > limits.MATRIX_ROWS:
                message = f"The matrix passes the limit of {limits.MATRIX_ROWS:,} rows."
                raise BadFile(message, arm.at(), fix="Select fewer configs or points.", rule="limit")
            node = self.catalog.runners.hardware(label) if "kv-offload-backend" in arm.data else None
            memory = dram_gb(arm, node, self.settings.max_cpu_dram_mib)
            jobs += (Job(arm, row) for row in rows_of(arm, concs, runners, memory))
        return jobs


def config_rows(revision: Revision, key: str) -> list[Row]:
    """A config's rows at a revision; none if it does not exist there."""
    expander = Expander.at(revision)
    return [job.row for job in expander.jobs([key])] if expander.catalog.get(key) else []


def arm_rows(revision: Revision, arm: Arm) -> list[Row]:
    return [job.row for job in Expander.at(revision).arm_jobs([arm])]

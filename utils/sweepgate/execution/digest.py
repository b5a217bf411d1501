"""A point's digest: a hash of its row, and of what can matter of the files that its job runs.

Two points with one digest run the same commands. A digest is only ever compared with another that the same
version of this package has computed under the same settings.
"""

import json
from functools import lru_cache
from typing import NamedTuple

import msgspec

from sweepgate.core.cache import cached
from sweepgate.core.errors import SweepgateError
from sweepgate.core.findings import Location
from sweepgate.core.layout import CHANGELOG_PATH, MASTER_PATH
from sweepgate.core.revision import Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import ExecutionSettings
from sweepgate.execution.file_digests import EXISTS, FileDigests, hashed
from sweepgate.execution.path import ExecutionPath
from sweepgate.execution.shell.trace import Doubt
from sweepgate.execution.shell.values import NUMBER
from sweepgate.plan.configs.schema import RECIPE
from sweepgate.plan.model import with_defaults
from sweepgate.plan.rows import (
    KEY_FIELD,
    QUEUE_FIELDS,
    Row,
    canonical,
    concurrencies,
    is_agentic,
    is_eval,
    is_multinode,
)

# These say when a job starts and where it came from, or follow from the other fields.
_INERT_FIELDS = (KEY_FIELD, *QUEUE_FIELDS, "recipe-fingerprint")
_SWITCHES = ("run-eval", "eval-only", "eval-all-concs")


class JobInputs(msgspec.Struct, frozen=True):
    """What one evaluation found, as it is cached."""

    files: dict[str, str]  # the digest of each file that can matter
    doubts: list[Doubt]  # why the path is not resolved
    outside_recipes: list[str]  # named by the row, and taken from another repository
    unverified: list[str]  # those, and any other code from outside the repository
    notes: list[str]
    asks_conc: bool = False
    uses_conc_list: bool = False


class PointInputs(NamedTuple):
    """All that a point's digest is made of."""

    revision: Revision
    row: Row  # what counts of it
    job: JobInputs
    evaluated: Row  # the row as it was evaluated, perhaps with its concurrency left open
    settings: ExecutionSettings

    @property
    def digest(self) -> str | None:
        """None if the path is not resolved."""
        return None if self.job.doubts else hashed(canonical(self.row) + json.dumps(self.job.files))

    @property
    def files(self) -> list[str]:
        """Those that the job uses, and does not only test for."""
        return [name for name, digest in self.job.files.items() if not digest.startswith(EXISTS)]

    def differing_files(self, other: "PointInputs") -> list[str]:
        return sorted({name for name, _ in self.job.files.items() ^ other.job.files.items()})

    def evaluate(self) -> FileDigests:
        """The evaluation itself, which the cache does not keep. It tells where two versions differ."""
        return _evaluate(self.revision, canonical(self.evaluated), self.settings)


def point_digest(
    revision: Revision, row: Row, conc: int | None = None, settings: ExecutionSettings | None = None
) -> str | None:
    return point_inputs(revision, row, conc, settings).digest


def point_inputs(
    revision: Revision, row: Row, conc: int | None = None, settings: ExecutionSettings | None = None
) -> PointInputs:
    """For one concurrency of a row or, without `conc`, for its whole job.

    `settings` default to the revision's own. To judge a PR, give those of its base.
    """
    settings = settings or load_settings(revision)[ExecutionSettings]
    # Most scripts only pass the concurrency on, so one evaluation serves all the points of an arm.
    found = at_any_conc(revision, row, conc, settings)
    return _inputs(revision, plain_row(row), plain_row(row), conc, settings) if found.job.asks_conc else found


def at_any_conc(revision: Revision, row: Row, conc: int | None, settings: ExecutionSettings) -> PointInputs:
    """Holds the code of the arm's other concurrencies too. If two of these are equal, so are the points."""
    row = plain_row(row)
    return _inputs(revision, row, _with_open_conc(row), conc, settings)


def _inputs(
    revision: Revision, row: Row, evaluated: Row, conc: int | None, settings: ExecutionSettings
) -> PointInputs:
    job = _job_inputs(revision, canonical(evaluated), settings)
    if conc is not None and is_multinode(row):
        listed = {"conc-list": row["conc"]} if job.uses_conc_list and len(row["conc"]) > 1 else {}
        row = row | listed | {"conc": [conc]} | ({"eval-conc": conc} if is_eval(row) else {})
    return PointInputs(revision, row, job, evaluated, settings)


def plain_row(row: Row) -> Row:
    """One spelling of a row, whether it comes from a matrix, a plan or a workflow."""
    row = with_defaults(row)
    return {
        name: value
        for name, value in row.items()
        if name not in _INERT_FIELDS and (value or name not in _SWITCHES)
    }


def _with_open_conc(row: Row) -> Row:
    if RECIPE in row:
        return row  # each concurrency may have a variant of its own
    if is_multinode(row) and not is_agentic(row):
        return row  # it holds all the concurrencies of its arm
    name = row["exp-name"].replace(f"_conc{concurrencies(row)[0]}", f"_conc{NUMBER}")
    if not is_multinode(row):
        return row | {"conc": NUMBER, "exp-name": name}
    return row | {"conc": [NUMBER], "exp-name": name} if len(row["conc"]) == 1 else row


@lru_cache(maxsize=4096)
def _job_inputs(revision: Revision, row: str, settings: ExecutionSettings) -> JobInputs:
    """Cached by the content of the tree, less the files that change often and that jobs do not read."""

    def compute() -> object:
        return msgspec.to_builtins(_summary(revision, row, settings))

    def under(tree: str) -> JobInputs:
        return msgspec.convert(cached("digest", [tree, row, repr(settings)], compute), JobInputs)

    try:
        job = under(revision.once(_tree_less_records))
        return under(revision.once(_whole_tree)) if any(map(_is_record, job.files)) else job
    except SweepgateError as fault:
        return JobInputs({}, [Doubt.of(fault.findings[0], Location(""))], [], [], [])


def _summary(revision: Revision, row: str, settings: ExecutionSettings) -> JobInputs:
    digests = _evaluate(revision, row, settings)
    path = digests.path
    outside = [recipe.name for recipe in path.recipe_files if recipe.path is None]
    asks_conc = path.trace.asks_number and json.dumps(NUMBER)[1:-1] in row
    uses_conc_list = bool(path.guessed) or digests.code.uses_conc_list
    return JobInputs(
        digests.all, path.unresolved, outside, path.unverified, path.notes, asks_conc, uses_conc_list
    )


@lru_cache(maxsize=8)
def _evaluate(revision: Revision, row: str, settings: ExecutionSettings) -> FileDigests:
    return FileDigests(ExecutionPath(revision, [[json.loads(row)]], settings, as_planned=True))


@lru_cache(maxsize=8192)
def _is_record(path: str) -> bool:
    return path.endswith(".md") or path == CHANGELOG_PATH or MASTER_PATH.fullmatch(path) is not None


def _tree_less_records(revision: Revision) -> str:
    entries = sorted(revision.entries.items())
    return hashed(repr([(path, entry.mode if _is_record(path) else entry) for path, entry in entries]))


def _whole_tree(revision: Revision) -> str:
    return hashed(repr(sorted(revision.entries.items())))

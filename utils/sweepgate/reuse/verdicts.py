"""The verdict on a sweep's artifacts, and how `status` keeps from paying for it twice.

Downloading a run costs a request for each artifact, and `status` runs after every label and comment. So a
verdict is kept whole in the cache. A workflow's runner has no cache, so its gist also rides in the link of
the commit status. Only `status` trusts either: `merge` and `recover` open the artifacts themselves.
"""

import hashlib
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import msgspec

from sweepgate.core.cache import recall, remember
from sweepgate.core.errors import CannotCheck
from sweepgate.core.findings import Finding, error, errors_in, note
from sweepgate.core.github.errors import Rejected
from sweepgate.core.settings import SETTINGS_PATH
from sweepgate.core.wording import count, listing
from sweepgate.plan.point import Kind
from sweepgate.results.artifacts.thresholds import load_thresholds
from sweepgate.results.run import Run
from sweepgate.reuse.sweep import SweepRun
from sweepgate.reuse.workspace import Workspace

_CACHE_KIND = "sweep-verdict"


@dataclass(frozen=True)
class ResultsVerdict:
    findings: Sequence[Finding] = ()
    rows: dict[str, int] | None = None  # by kind; None if they were not read
    summary: str = "not checked"
    run: Run | None = None  # only if it was opened just now
    failure: CannotCheck | None = None  # why it could not be checked
    receipt: str = ""  # the gist, to end a link with


def verdict_key(workspace: Workspace, sweep: SweepRun, more: Iterable[object]) -> str:
    """Stands for all that a verdict rests on: the artifacts, main's limits, `more`, and our own code."""
    main, run = workspace.main, sweep.run
    parts = [run.id, run.run_attempt, run.conclusion, sweep.sha, sweep.uploads, *more]
    parts += [load_thresholds(main), main.read(SETTINGS_PATH), _code_digest()]
    return hashlib.sha256(repr(parts).encode(errors="surrogatepass")).hexdigest()[:32]


@cache
def _code_digest() -> str:
    """By content, because every runner has a fresh checkout."""
    package = Path(__file__).parents[1]
    files = sorted(file for kind in ("*.py", "*.yaml") for file in package.rglob(kind))
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()


@dataclass(frozen=True)
class VerdictMemory:
    workspace: Workspace
    head: str | None  # of a PR whose commit status is being set; None: only the cache is asked

    def recall(self, key: str, sweep: SweepRun) -> ResultsVerdict | None:
        if kept := recall(_CACHE_KIND, [key]):
            findings, rows, summary = msgspec.convert(kept, tuple[list[Finding], dict[str, int], str])
            return ResultsVerdict(findings, rows, summary, receipt=_receipt(key, findings, rows))
        # A push leaves the last status behind, most often on the commit that was swept.
        for sha in dict.fromkeys((self.head, sweep.sha) if self.head else ()):
            if verdict := self._from_status(sha, key, sweep.run.id):
                return verdict
        return None

    def keep(self, key: str, findings: Sequence[Finding], run: Run) -> str:
        """Returns the receipt."""
        remember(_CACHE_KIND, [key], msgspec.to_builtins((findings, run.rows, run.summary)))
        return _receipt(key, findings, run.rows)

    def _from_status(self, sha: str, key: str, run_id: int) -> ResultsVerdict | None:
        form = re.compile(rf"#checked-{key}((?:-[0-9]{{1,9}}){{{1 + len(Kind)}}})$")
        with suppress(Rejected):
            for status in self.workspace.github.statuses(sha):
                found = form.search(status.target_url or "")
                if found and status.context == self.workspace.policy.status_context:
                    return _from_receipt(found[0], list(map(int, found[1].split("-")[1:])), run_id)
        return None


def _receipt(key: str, findings: Sequence[Finding], rows: dict[str, int]) -> str:
    numbers = [len(errors_in(findings)), *(rows[kind.value] for kind in Kind)]
    return "-".join(["#checked", key, *map(str, numbers)])


def _from_receipt(receipt: str, numbers: list[int], run_id: int) -> ResultsVerdict:
    errors, *counts = numbers
    rows = {kind.value: number for kind, number in zip(Kind, counts, strict=True)}
    message = (
        f"An earlier check of run {run_id} found {count(errors, 'error')}, and its artifacts are unchanged."
    )
    fix = "`status` without `--publish` lists every finding."
    finding = (error if errors else note)("earlier-verdict", message, fix=fix)
    summary = listing(count(number, f"{kind} row") for kind, number in rows.items())
    return ResultsVerdict([finding], rows, summary, receipt=receipt)

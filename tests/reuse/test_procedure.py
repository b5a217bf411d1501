"""Main's own files say which procedure applies, and whose resolver its workflows ask."""

from pathlib import Path

import pytest

from sweepgate.core.settings import Settings
from sweepgate.reuse.procedure import Procedure, ReusePolicy

ROOT = Path(__file__).parents[2]
SWEEP, MERGE = ".github/workflows/run-sweep.yml", ".github/workflows/merge-ingest.yml"
SCRIPT = "utils/find_reusable_sweep_run.py"
OURS = {SCRIPT: (ROOT / SCRIPT).read_text()}
THEIRS = Procedure(own_resolver=False)


def procedure_at(commit):
    return ReusePolicy.of(Settings()).at(commit).procedure


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({SWEEP: (ROOT / SWEEP).read_text(), SCRIPT: "print()"}, Procedure()),
        (OURS | {SWEEP: f"run: python3 {SCRIPT}"}, Procedure()),
        ({SWEEP: f"run: sweepgate gate; python3 {SCRIPT}", SCRIPT: "print()"}, THEIRS),
        (OURS | {SWEEP: "run: sweepgate gate; python3 -m infx.workflows.reuse"}, THEIRS),
        (OURS | {MERGE: "run: sweepgate artifacts"}, Procedure(True, True, own_resolver=False)),
    ],
    ids=["our-workflow", "our-script", "their-script", "their-module", "merge-workflow"],
)
def test_only_a_workflow_that_calls_our_resolver_is_taken_to_decide_as_we_do(repo, files, expected):
    sha = repo.commit(files)
    assert procedure_at(repo.checkout().commit(sha)) == expected

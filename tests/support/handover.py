"""PRs on their way to a merge, and merges that went wrong."""

import sqlite3
from contextlib import closing
from types import SimpleNamespace

from sweepgate.core.change import resolve_change
from sweepgate.plan.build import build_plan
from tests.support import samples
from tests.support.sample_runs import sample_artifacts

LABEL = "full-sweep-enabled"
COMMAND = "/reuse-sweep-run"
SCRIPT = "benchmarks/single_node/fixed_seq_len/tiny_fp8_h200.sh"
OTHER_KEY = "tiny-fp4-b200-sglang"
ROWS = {"fixed": 7, "agentic": 0, "eval": 2}  # of the default proposal
SETUP_FAILED = {"setup": "failure", "single-node 1k1k /": "skipped", "trigger-ingest": "skipped"}
REUSED = {"setup": "success", "single-node 1k1k /": "skipped", "trigger-ingest": "success"}
GPUS_CANCELLED = {"setup": "success", "single-node 1k1k / tp4": "cancelled", "trigger-ingest": "success"}
GATE_ONLY = {"jobs": {"check-changelog": "success", "reuse-sweep-gate": "success"}, "artifacts": {}}


def sweep(github, pull, *, score=0.96, **how):
    """A green sweep of the PR's head, with a sample row for each planned point."""
    plan = build_plan(resolve_change(github.remote.checkout, github.main, pull.head))
    return github.add_sweep(pull, **{"artifacts": sample_artifacts(plan.to_json(), score)} | how)


def swept(github, *, labels=(LABEL,), authorized=True, files=None, **how):
    """An open PR and its sweep."""
    pull = github.propose(files, labels=labels)
    run = sweep(github, pull, **how)
    if authorized:
        github.comment(pull.number, COMMAND)
    return pull, run


def merge(github, pull, jobs=SETUP_FAILED, conclusion="failure", **how):
    sha = github.merge(pull.number, **how)
    return github.add_push_run(sha, jobs=jobs, conclusion=conclusion)


def orphaned_merge(github, **how):
    """Swept, authorized, force-pushed and merged; `setup` then failed."""
    pull, run = swept(github, **how)
    github.rebase(pull.branch)
    target = merge(github, pull)
    branch = f"recovery/reuse-pr-{pull.number}"
    return SimpleNamespace(pull=pull, number=pull.number, run=run, target=target, branch=branch)


def edit_script(github, branch):
    """Change a flag that the default proposal's config runs with."""
    return github.push(branch, {SCRIPT: github.read(SCRIPT, branch).replace("8888", "8888 --enforce-eager")})


def append_to_main(github, number=900):
    """Another PR's entry reaches main, and starts no workflow."""
    changelog = github.read(samples.CHANGELOG_PATH) + "\n" + samples.entry(OTHER_KEY, link=number)
    return github.push("main", {samples.CHANGELOG_PATH: changelog}, f"Another change [skip ci] (#{number})")


def task(repo, name, number, *flags):
    return repo.run(name, "--pr", number, *flags, "--format", "json")


def recovery_pulls(github):
    github.settle()
    return [pull for pull in github.pulls.values() if pull.branch.startswith("recovery/")]


def commands_on(pull):
    return [comment.body for comment in pull.comments if comment.body.startswith(COMMAND)]


def audits_on(pull):
    return [comment.body for comment in pull.comments if "recovery-audit" in comment.body]


def stored(simulation, table):
    with closing(sqlite3.connect(simulation.database)) as database:
        return database.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def local_state(repo):
    """All that a task must leave alone."""
    index = (repo.path / ".git/index").read_bytes()
    status = repo.git("--no-optional-locks", "status", "--porcelain", "--branch")
    return index, status, repo.git("rev-parse", "HEAD"), repo.git("for-each-ref")

import json
from datetime import timedelta

import pytest

from sweepgate.scripts.find_reusable_sweep_run import main
from tests.support.handover import COMMAND, GATE_ONLY, LABEL
from tests.support.running import run_main, run_script

OFF = {"reuse-enabled": "false", "skip-pr-sweep": "false", "reuse-source-run-id": ""}


@pytest.fixture
def pull(github):
    return github.propose(labels=[LABEL])


@pytest.fixture
def resolve(github, tmp_path):
    """Runs the script outside any clone, so that it has only the API."""

    def run(*flags, sha=None, event="push", ref="refs/heads/main", env=None):
        named = (
            "--repo",
            github.name,
            "--commit-sha",
            sha or github.main,
            "--event-name",
            event,
            "--ref",
            ref,
        )
        return run_main(main, *named, *flags, cwd=tmp_path, env=env)

    return run


@pytest.fixture
def merged(github, pull, resolve):
    def run(*flags, comment=COMMAND):
        if comment:
            github.comment(pull.number, comment)
        return resolve(*flags, sha=github.merge(pull.number))

    return run


def test_the_script_prints_and_appends_its_outputs(github, repo, pull, tmp_path):
    run = github.add_sweep(pull)
    github.runs.rerun(run)
    github.comment(pull.number, COMMAND)
    flags = ("--repo", github.name, "--event-name", "push", "--ref", "refs/heads/main", "--pr-number", "")
    outputs = tmp_path / "outputs"
    sha, env = github.merge(pull.number), {"GITHUB_OUTPUT": str(outputs)}
    result = run_script(
        "utils/find_reusable_sweep_run.py", *flags, "--commit-sha", sha, cwd=repo.path, env=env
    )
    assert result.json == {
        "reuse-enabled": "true",
        "skip-pr-sweep": "false",
        "reuse-source-run-id": str(run.id),
        "reuse-source-run-attempt": "2",
        "reuse-source-run-url": f"https://github.com/acme/bench/actions/runs/{run.id}",
        "reuse-source-pr-number": str(pull.number),
        "reuse-source-head-sha": run.sha,
        "reuse-reason": f"PR #{pull.number} authorized the reuse of run {run.id}",
    }
    assert dict(line.split("=", 1) for line in outputs.read_text().splitlines()) == result.json


def test_only_an_authorized_synchronize_skips_the_sweep(github, pull, resolve):
    def skips(action):
        flags = ("--event-action", action, "--pr-number", pull.number)
        return resolve(*flags, event="pull_request", ref="refs/pull/1/merge").json["skip-pr-sweep"]

    assert skips("synchronize") == "false"
    github.comment(pull.number, COMMAND)
    assert (skips("synchronize"), skips("labeled")) == ("true", "false")
    assert resolve(ref="refs/heads/other").json.items() >= OFF.items()


def test_no_pull_or_no_authorization_is_an_ordinary_sweep(github, pull, resolve, merged):
    assert resolve().json.items() >= OFF.items()
    github.add_sweep(pull)
    assert merged(comment=None).json.items() >= OFF.items()


def test_bare_passes_over_gate_only_failed_and_foreign_runs(github, pull, merged):
    github.add_sweep(pull)
    wanted = github.add_sweep(pull)
    wanted.path = f"{github.name}/{wanted.path}@refs/heads/main"
    github.add_sweep(pull, conclusion="failure")
    github.add_sweep(pull, fork="stranger/bench")
    github.add_sweep(pull, **GATE_ONLY)
    assert merged().json["reuse-source-run-id"] == str(wanted.id)
    assert sum(request.operation == "list_artifacts" for request in github.requests) == 2


@pytest.mark.parametrize("conclusion", ["failure", "cancelled"])
def test_a_pinned_run_may_be_partial(github, pull, merged, conclusion):
    run = github.add_sweep(pull, conclusion=conclusion)
    result = merged(comment=f"{COMMAND} {run.id}")
    assert result.json["reuse-source-run-id"] == str(run.id)
    assert "partial" in result.json["reuse-reason"]


def expire(github, pull):
    github.add_sweep(pull).artifacts[0].expires_at -= timedelta(days=91)


DOUBTS = {
    "no full-sweep label": lambda github, pull: (github.add_sweep(pull), github.unlabel(pull.number, LABEL)),
    "forbids reuse": lambda github, pull: (github.add_sweep(pull), github.label(pull.number, "evals-only")),
    "force-push": lambda github, pull: (github.add_sweep(pull), github.rebase(pull.branch)),
    "only the gate": lambda github, pull: github.add_sweep(pull, **GATE_ONLY),
    "have expired": expire,
    "has not finished": lambda github, pull: github.add_sweep(pull, seconds=3600),
    "no successful sweep": lambda github, pull: None,
}


@pytest.mark.parametrize("words", DOUBTS)
def test_once_authorized_every_doubt_is_an_error(github, pull, merged, words):
    DOUBTS[words](github, pull)
    result = merged()
    assert (result.code, result.out) == (1, "")
    assert words in result.err and f"recover --pr {pull.number}" in result.err


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"path": ""}, "is not a run of run-sweep.yml"),
        ({"event": "push"}, "not by a pull request"),
        ({"conclusions": ["timed_out"]}, "timed_out"),
        ({"id": 5}, "does not exist"),
    ],
)
def test_a_pinned_run_must_qualify(github, pull, merged, change, words):
    run = github.add_sweep(pull)
    vars(run).update(change)
    result = merged(comment=f"{COMMAND} {run.id}")
    assert result.code == 1 and words in result.err


def test_write_permission_decides_and_ignored_commands_are_reported(github, pull, merged):
    run = github.add_sweep(pull)
    github.associations |= {"maintainer": "CONTRIBUTOR", "reader": "MEMBER"}
    github.comment(pull.number, f"{COMMAND} {run.id}")
    github.comment(pull.number, f"{COMMAND} 1", by="reader")
    github.comment(pull.number, f"{COMMAND} 2").hidden = True
    github.comment(pull.number, f"{COMMAND} 3", by=None)
    result = merged(comment=f"{COMMAND} now")
    assert result.json["reuse-source-run-id"] == str(run.id)
    assert result.err.count("does not authorize reuse") == 4


def test_the_association_stands_in_when_the_token_may_not_ask(github, pull, merged):
    github.add_sweep(pull)
    github.faults.fail("get_permission", 403)
    assert merged().json["reuse-enabled"] == "true"


def test_flags_override_the_policy(github, pull, merged, resolve):
    github.add_sweep(pull)
    github.label(pull.number, "ours")
    own = ("--pinned-run-command", "/keep", "--full-sweep-label", "x, ours")
    assert merged(*own, comment="/keep").json["reuse-enabled"] == "true"
    assert resolve(*own, "--allowed-author-associations", "OWNER").json["reuse-enabled"] == "false"
    assert resolve(*own, "--reuse-incompatible-label", LABEL).code == 1


@pytest.mark.parametrize("subject_known", [True, False])
def test_a_late_commit_index_starts_no_sweep(github, pull, resolve, tmp_path, subject_known):
    github.index_lag = 600
    run = github.add_sweep(pull)
    github.comment(pull.number, COMMAND)
    sha, event = github.merge(pull.number), tmp_path / "event.json"
    event.write_text(json.dumps({"head_commit": {"id": sha, "message": f"Change (#{pull.number})"}}))
    result = resolve(env={"GITHUB_EVENT_PATH": str(event)} if subject_known else None)
    assert result.json["reuse-source-run-id"] == str(run.id)
    assert any(request.operation == "list_pulls" for request in github.requests) != subject_known


def test_a_source_past_the_cap_of_250_commits_is_not_taken_for_an_orphan(github, pull, merged):
    github.pad(pull.branch, 255)
    run = github.add_sweep(pull)
    github.pad(pull.branch, 1)
    assert merged().json["reuse-source-run-id"] == str(run.id)

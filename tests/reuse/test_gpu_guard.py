"""A run that one of our writes started, and that has GPU jobs all the same."""

import pytest

from tests.support.handover import append_to_main, orphaned_merge, swept, task

slow = pytest.mark.slow
GATES = {"check-changelog": "success", "reuse-sweep-gate": "success"}


def sweep_on_every_push(github, job):
    """A workflow that heeds neither the comment nor the marker. Returns its runs as they come."""
    runs = []

    def start(event):
        if event.action == "synchronize":
            runs.append(github.add_sweep(event.pull, jobs=GATES | {job: "success"}, seconds=7200))

    github.on_event = start
    return runs


def recovering(github):
    return "recover", orphaned_merge(github).number


def merging(github):
    pull, _ = swept(github)
    append_to_main(github)
    return "merge", pull.number


def attaching(github):
    pull, _ = swept(github)
    github.rebase(pull.branch)
    return "status", pull.number, "--attach"


@pytest.mark.parametrize(
    ("prepare", "job"),
    [
        (recovering, "canary / / tiny tp4"),
        pytest.param(merging, "single-node 8k1k / / tiny tp4", marks=slow),
        pytest.param(attaching, "video / / reel", marks=slow),
    ],
)
def test_a_gpu_job_that_has_begun_no_step_is_seen_and_cancelled_at_once(repo, github, prepare, job):
    command = prepare(github)
    runs = sweep_on_every_push(github, job)
    result = task(repo, *command, "--publish")
    assert result.code == 1 and "now cancelled" in result.findings(rule="gpu-jobs-started")[0]["message"]
    assert ([run.conclusions for run in runs], github.clock.slept) == ([["cancelled"]], [])
    assert github.written("merge_pull") == []


@slow
def test_a_run_that_cannot_be_cancelled_is_said_to_be_running(repo, github):
    command = merging(github)
    sweep_on_every_push(github, "canary / / tiny tp4")
    github.faults.fail("cancel_run", 403)
    [finding] = task(repo, *command, "--publish").findings("error")
    assert "still running" in finding["message"] and finding["fix"].startswith("Cancel it now.")


@slow
@pytest.mark.parametrize("job", ["canary-select", "canary /"])
def test_a_job_that_only_looks_like_one_cancels_nothing(repo, github, job):
    command = merging(github)
    sweep_on_every_push(github, job)
    assert task(repo, *command, "--publish", "--timeout", 60).rules("error") == ["timed-out"]
    assert github.written("cancel_run") == []


def test_a_sweep_that_someone_else_started_is_left_to_run(repo, github):
    pull, _ = swept(github)
    github.add_sweep(pull, seconds=7200)
    assert task(repo, "merge", pull.number, "--publish", "--timeout", 5).rules("error") == ["timed-out"]
    assert github.written() == []

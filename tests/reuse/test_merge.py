import pytest

from tests.support import samples
from tests.support.github import KEY
from tests.support.handover import (
    COMMAND,
    LABEL,
    append_to_main,
    commands_on,
    edit_script,
    local_state,
    stored,
    sweep,
    swept,
    task,
)

slow = pytest.mark.slow


@pytest.fixture
def behind(github):
    """A swept PR with no comment and a placeholder link, whose entry conflicts with main's."""
    files = github.image_update(1) | {samples.CHANGELOG_PATH: f"{samples.CHANGELOG}\n{samples.entry(KEY)}"}
    pull, run = swept(github, authorized=False, files=files)
    append_to_main(github)
    return pull, run


def test_merge_authorizes_brings_main_in_and_reuses(repo, github, behind):
    (pull, run), changelog = behind, github.read(samples.CHANGELOG_PATH)
    pull.title = "Update [skip ci] the image"
    simulation, before = github.simulate(), local_state(repo)[:3]
    preview = repo.run("merge", "--pr", pull.number)
    assert preview.code == 0 and f"{COMMAND} {run.id}" in preview.out and not github.written()

    result = task(repo, "merge", pull.number, "--publish")

    assert (result.code, result.json["merge"]) == (0, github.main)
    assert github.written() == ["create_comment", "push", "merge_pull"]
    assert github.written("merge_pull")[0].body["sha"] == pull.head
    assert github.remote.is_ancestor(run.sha, pull.head)
    assert github.remote.message(github.main).startswith(f"Update the image (#{pull.number})\n")
    assert github.read(samples.CHANGELOG_PATH) == f"{changelog}\n{samples.entry(KEY, link=pull.number)}"
    assert (simulation.gpu_jobs, stored(simulation, "benchmarks")) == ([], 7)
    assert local_state(repo)[:3] == before


@slow
def test_a_pull_that_is_ready_is_merged_as_it_is(repo, github):
    pull, _ = swept(github)
    github.set_status(pull.head, "sweepgate/reuse", "failure")  # our own, from before the comment
    assert task(repo, "merge", pull.number, "--publish", "--no-merge").json["merge"] is None
    assert task(repo, "merge", pull.number, "--publish", "--dry").code == 0
    assert github.written() == []
    assert task(repo, "merge", pull.number, "--publish").code == 0
    assert github.written() == ["merge_pull"]


@slow
def test_a_pinned_failed_sweep_gets_a_new_head_to_check(repo, github):
    pull, run = swept(github, authorized=False, conclusion="failure")
    simulation = github.simulate()
    result = task(repo, "merge", pull.number, "--run", run.id, "--publish")
    assert (result.code, simulation.gpu_jobs) == (0, [])
    assert result.rules("warning") == ["partial-coverage", "unmapped-name"]


SPOILERS = {
    "no-label": lambda github, pull: github.unlabel(pull.number, LABEL),
    "conflicting-labels": lambda github, pull: github.label(pull.number, "sweep-enabled"),
    "orphaned-source": lambda github, pull: github.rebase(pull.branch),
    "conflict": lambda github, pull: [github.push(name, {"a": name}) for name in ("main", pull.branch)],
    "execution-changed": lambda github, pull: edit_script(github, pull.branch),
}


@slow
@pytest.mark.parametrize("rule", SPOILERS)
def test_what_merge_cannot_cure_stops_it_before_any_write(repo, github, rule):
    pull, _ = swept(github, authorized=False)
    SPOILERS[rule](github, pull)
    result = task(repo, "merge", pull.number, "--publish")
    assert (result.code, result.rules("error"), github.written()) == (1, [rule], [])


@pytest.mark.parametrize(
    ("state", "code", "rule"), [("failure", 1, "checks-failed"), ("pending", 2, "timed-out")]
)
def test_admin_never_passes_a_check(repo, github, state, code, rule):
    pull, _ = swept(github)
    github.set_status(pull.head, "sign-off", state)
    result = task(repo, "merge", pull.number, "--publish", "--admin", "--timeout", 10)
    assert (result.code, result.rules("error"), github.written()) == (code, [rule], [])
    assert "sign-off" in result.findings("error")[0]["message"]


@slow
def test_branch_policy_needs_a_person_even_with_an_admins_token(repo, github):
    pull, _ = swept(github)
    github.protected, pull.undecided_reads = True, 3
    assert (task(repo, "merge", pull.number, "--publish").code, github.written()) == (3, [])
    github.act_as("contributor")
    assert task(repo, "merge", pull.number, "--publish", "--admin").rules("error") == ["merge-blocked"]
    github.act_as("maintainer")
    assert task(repo, "merge", pull.number, "--publish", "--admin").code == 0


def test_a_head_that_moves_at_the_last_moment_is_not_merged(repo, github):
    pull, _ = swept(github)
    github.faults.before("merge_pull", lambda: edit_script(github, pull.branch))
    result = task(repo, "merge", pull.number, "--publish")
    assert (result.code, result.rules("error"), pull.merge_commit) == (1, ["head-moved"], None)


def test_a_comment_that_does_not_count_is_followed_by_no_push(repo, github, behind):
    github.act_as("stranger")
    result = task(repo, "merge", behind[0].number, "--publish")
    assert (result.code, github.written()) == (1, ["create_comment"])


@slow
def test_no_checks_at_all_is_not_green(repo, github, behind):
    result = task(repo, "merge", behind[0].number, "--publish")
    assert (result.code, behind[0].merge_commit) == (2, None)
    assert "GITHUB_TOKEN" in result.findings(rule="timed-out")[0]["fix"]
    assert "Waiting for run-sweep.yml to start" in result.err


@slow
def test_main_moving_at_the_last_moment_is_merged_in(repo, github, behind):
    simulation = github.simulate()
    github.faults.before("merge_pull", lambda: append_to_main(github, 901))
    assert task(repo, "merge", behind[0].number, "--publish").code == 0
    assert github.written() == ["create_comment", "push", "push", "merge_pull"]
    assert (simulation.gpu_jobs, len(simulation.ingests)) == ([], 1)


@pytest.mark.parametrize("fault", [pytest.param("fail", marks=slow), "lose_reply"])
@pytest.mark.parametrize(
    "write", [*(pytest.param(w, marks=slow) for w in ("create_comment", "push")), "merge_pull"]
)
def test_a_second_run_finishes_after_any_failed_write(repo, github, behind, tmp_path, fault, write):
    (pull, run), simulation = behind, github.simulate()
    getattr(github.faults, fault)(write)
    first = task(repo, "merge", pull.number, "--publish")
    assert first.code == (2 if fault == "fail" else 0)
    assert task(github.clone(tmp_path / "other"), "merge", pull.number, "--publish").code == 0
    assert github.written() == ["create_comment", "push", "merge_pull"]
    assert (commands_on(pull), len(simulation.ingests), simulation.gpu_jobs) == (
        [f"{COMMAND} {run.id}"],
        1,
        [],
    )


def test_the_newest_check_of_each_workflow_and_name_counts(repo, github):
    pull = github.propose(labels=[LABEL])
    replaced = {"check-changelog": "success", "canary / tp4": "cancelled"}
    github.add_sweep(pull, conclusion="cancelled", jobs=replaced, artifacts={})
    github.add_sweep(pull, conclusion="failure", jobs={"check-changelog": "failure"}, artifacts={})
    sweep(github, pull)
    github.comment(pull.number, COMMAND)

    def merges_after(workflow, **jobs):
        github.runs.add(workflow, "pull_request", pull.head, jobs=jobs)
        return task(repo, "merge", pull.number, "--publish", "--no-merge").code == 0

    github.runs.add("lint.yml", "pull_request", pull.head, jobs={"test": "failure"})
    github.runs.add("lint.yml", "pull_request", pull.head, jobs={"test": "skipped"})
    assert not merges_after("docs.yml", test="success")
    assert merges_after("lint.yml", test="success")


@slow
@pytest.mark.parametrize("reads", [1, 8])
def test_a_second_run_resumes_while_the_pull_still_shows_the_old_head(repo, github, behind, reads):
    (pull, _), simulation, old = behind, github.simulate(), behind[0].head
    assert task(repo, "merge", pull.number, "--publish", "--no-merge").code == 0

    def lagging(serve):
        new, pull.head = pull.head, old
        reply, pull.head = serve(), new
        return reply

    github.faults.add("get_pull", lagging, times=reads)
    assert task(repo, "merge", pull.number, "--publish").code == 0
    assert (github.written(), simulation.gpu_jobs) == (["create_comment", "push", "merge_pull"], [])


@slow
def test_a_push_run_that_fails_is_not_passed_over(repo, github, behind):
    github.simulate().forced["reuse-ingest-artifacts"] = "failure"
    result = task(repo, "merge", behind[0].number, "--publish")
    assert (result.code, result.json["merge"]) == (1, github.main)
    assert "sweepgate recover" in result.findings(rule="ingest-failed")[0]["fix"]

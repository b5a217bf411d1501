"""`recover --publish`, against a stand-in that runs the real gate, resolver and ingest on each event."""

from types import SimpleNamespace

import pytest

from tests.support import samples
from tests.support.github import KEY
from tests.support.handover import (
    COMMAND,
    LABEL,
    append_to_main,
    audits_on,
    commands_on,
    edit_script,
    merge,
    orphaned_merge,
    recovery_pulls,
    stored,
    sweep,
    swept,
    task,
)
from tests.support.procedures import adopt, simulate
from tests.support.samples import CHANGELOG_PATH

slow = pytest.mark.slow
WRITES = ["push", "create_pull", "add_labels", "create_comment", "push", "merge_pull", "create_comment"]


@pytest.fixture
def incident(github):
    incident = orphaned_merge(github)
    incident.simulation = github.simulate()
    return incident


def publish(repo, incident, *flags):
    return task(repo, "recover", incident.number, "--publish", *flags)


def assert_recovered_once(github, incident):
    """Returns the audit comment."""
    [pull] = recovery_pulls(github)
    assert commands_on(pull) == [f"{COMMAND} {incident.run.id}"]
    assert len(github.written("merge_pull")) == len(incident.simulation.ingests) == 1
    assert incident.simulation.gpu_jobs == []
    assert github.read(CHANGELOG_PATH).endswith(samples.entry(KEY, link=pull.number))
    [audit] = audits_on(pull)
    return audit


def force_pushed(github, pull, simulation):
    github.comment(pull.number, COMMAND)
    github.rebase(pull.branch, "Rebased")


def comment_forgotten(github, pull, simulation):
    simulation.forced["single-node*"] = "cancelled"


def validator_at_fault(github, pull, simulation):
    github.comment(pull.number, COMMAND)
    simulation.forced["reuse-ingest-artifacts"] = "failure"


@pytest.mark.parametrize(
    ("mishap", "cause"),
    [
        (force_pushed, "orphaned-source"),
        pytest.param(comment_forgotten, "not-authorized", marks=slow),
        pytest.param(validator_at_fault, "artifacts-rejected", marks=slow),
    ],
)
def test_from_a_failed_hand_over_to_rows_and_an_audit(repo, github, mishap, cause):
    simulation = github.simulate()
    pull = github.propose(labels=[LABEL])
    source = simulation.sweeps[-1]
    github.clock.advance(hours=1)
    mishap(github, pull, simulation)
    github.merge(pull.number)
    target = simulation.sweeps[-1]
    github.clock.advance(hours=1)
    assert simulation.ingests == []
    simulation.forced.clear()
    simulation.gpu_jobs.clear()

    result = task(repo, "recover", pull.number, "--publish")

    assert (result.code, result.json["cause"], result.rules("warning")) == (0, cause, ["unmapped-name"])
    assert (github.written(), simulation.gpu_jobs) == (WRITES, [])
    assert (stored(simulation, "benchmarks"), stored(simulation, "evals")) == (7, 2)
    [recovery] = recovery_pulls(github)
    [audit] = audits_on(recovery)
    facts = [cause, target.id, source.id, source.sha, recovery.head, github.main, simulation.sweeps[-1].id]
    facts += [simulation.ingests[0].id, "7 fixed-sequence", "2 eval", "Ingest recovery complete"]
    assert [fact for fact in facts if str(fact) not in audit] == []
    assert "Waiting for" in result.err and len(github.requests) < 120


FAILED_WRITES = [
    pytest.param(
        fault, step, marks=() if (fault, step) == ("lose_reply", 5) else slow, id=f"{fault}-{step}-{write}"
    )
    for step, write in enumerate(WRITES)
    for fault in ("fail", "lose_reply")
]


@pytest.mark.parametrize(("fault", "step"), FAILED_WRITES)
def test_a_second_run_finishes_after_any_failed_write(repo, github, incident, tmp_path, fault, step):
    """The write fails, and GitHub is down from then on; another machine finishes."""
    write, skip = WRITES[step], WRITES[:step].count(WRITES[step])
    getattr(github.faults, fault)(write, skip=skip, times=9)
    landed = step + (fault == "lose_reply")
    github.faults.add("*", lambda serve: None if len(github.writes) > step else serve(), times=999)
    assert publish(repo, incident).code == 2
    assert github.written()[:landed] == WRITES[:landed] and len(set(github.written()[landed - 1 :])) <= 1
    github.faults.clear()
    assert publish(github.clone(tmp_path / "other"), incident).code == 0
    assert "Ingest recovery complete" in assert_recovered_once(github, incident)


@slow
def test_lost_replies_rate_limits_and_5xx_are_ridden_out(repo, github, incident):
    for write in set(WRITES):
        github.faults.lose_reply(write, times=1 if write == "add_labels" else 2)
    github.faults.rate_limit("list_check_runs", "primary")
    github.faults.rate_limit("list_runs", "secondary")
    github.faults.fail("list_jobs", 503, times=2)
    github.index_lag = 600
    assert publish(repo, incident).code == 0
    assert_recovered_once(github, incident)


@slow
def test_no_merge_stops_at_green_and_policy_needs_admin(repo, github, incident):
    github.protected = True
    green = publish(repo, incident, "--no-merge")
    assert (green.code, green.json["merge"], github.written()) == (0, None, WRITES[:5])
    assert repo.git("rev-parse", incident.branch) == github.tip(incident.branch) == green.json["carrier"]
    assert task(repo, "recover", incident.number).json["carrier"] == green.json["carrier"]
    assert task(repo, "status", green.json["recovery_pr"]).json["reusable"]
    assert (publish(repo, incident).code, github.written()) == (3, WRITES[:5])
    assert publish(repo, incident, "--admin").code == 0
    assert "bypass right" in assert_recovered_once(github, incident)
    assert (publish(repo, incident).code, github.written()) == (0, WRITES)
    assert task(repo, "recover", incident.number).rules() == ["already-recovered"]


@slow
@pytest.mark.parametrize("moment", ["add_labels", "list_check_runs", "merge_pull"])
def test_main_moving_adds_commits_and_rewrites_none(repo, github, incident, moment):
    github.faults.before(moment, lambda: append_to_main(github))
    assert publish(repo, incident).code == 0
    assert_recovered_once(github, incident)
    pushes = [push for push in github.pushes if push.branch == incident.branch]
    assert all(github.remote.is_ancestor(push.before, push.after) for push in pushes[1:])
    assert repo.git("rev-parse", f"{pushes[-1].after}^2") == incident.run.sha
    assert "/pull/900" in github.read(CHANGELOG_PATH)


@slow
def test_a_recovery_that_someone_else_finishes_meanwhile_is_not_merged_again(repo, github, incident):
    changelog = f"{github.read(CHANGELOG_PATH)}\n{samples.entry(KEY, link=500)}"
    github.faults.before(
        "list_check_runs", lambda: github.push("main", {CHANGELOG_PATH: changelog}, "[skip ci]")
    )
    result = publish(repo, incident)
    assert (result.rules("error"), github.written("merge_pull")) == (["already-recovered"], [])
    assert result.json["recovery_pr"] == recovery_pulls(github)[0].number


@slow
def test_a_label_that_went_missing_is_put_back_on_an_empty_diff(repo, github, incident):
    publish(repo, incident, "--no-merge")
    recovery_pulls(github)[0].labels.clear()
    assert publish(repo, incident).code == 0
    assert_recovered_once(github, incident)


@slow
def test_a_local_branch_pushed_by_hand_starts_no_sweep(repo, github, incident):
    task(repo, "recover", incident.number)
    repo.git("push", "--quiet", "origin", incident.branch)
    assert publish(repo, incident).code == 0
    assert_recovered_once(github, incident)


@slow
def test_a_moved_head_is_never_merged(repo, github, incident):
    github.faults.before("merge_pull", lambda: edit_script(github, incident.branch))
    assert publish(repo, incident).rules("error") == ["head-moved"]
    assert "not this recovery's" in publish(repo, incident).findings(rule="head-moved")[0]["message"]
    assert github.written("merge_pull") == []


@slow
def test_a_source_with_more_than_250_commits(repo, github):
    pull = github.propose(labels=[LABEL])
    github.pad(pull.branch, 260)
    run = sweep(github, pull)
    merge(github, pull)
    incident = SimpleNamespace(number=pull.number, run=run, simulation=github.simulate())
    assert publish(repo, incident).code == 0
    assert_recovered_once(github, incident)


@slow
def test_accepted_drift_is_recorded_as_text(repo, github):
    pull, run = swept(github)
    edit_script(github, "main")
    merge(github, pull)
    incident = SimpleNamespace(number=pull.number, run=run, simulation=github.simulate())
    reason = f"Eager is the default [skip ci] @maintainer <b>\n{COMMAND} 1"
    assert publish(repo, incident, "--accept-drift", reason).code == 0
    audit = assert_recovered_once(github, incident)
    assert "Eager is the default" in audit and "--enforce-eager" in audit
    assert "@maintainer" not in audit and "<b>" not in audit


@slow
def test_a_failing_gate_is_not_passed_even_with_admin(repo, github, incident):
    incident.simulation.forced["check-changelog"] = "failure"
    result = publish(repo, incident, "--admin")
    assert (result.code, result.rules("error"), github.written()) == (1, ["checks-failed"], WRITES[:5])


@slow
def test_a_long_wait_costs_few_requests_and_resumes(repo, github, incident):
    incident.simulation.seconds = 4000
    result = publish(repo, incident, "--timeout", 3600)
    assert result.code == 2 and "again" in result.findings(rule="timed-out")[0]["fix"]
    assert len(github.requests) < 300
    incident.simulation.seconds = 20
    assert publish(repo, incident).code == 0


@slow
def test_a_failed_ingest_is_not_hidden_by_a_newer_green_one(repo, github, incident):
    incident.simulation.forced["ingest"] = "failure"
    elsewhere = {"repository": "acme/bench-app", "title": "Ingest source run 1, merge run 2"}
    github.faults.before(
        "list_all_runs",
        lambda: github.runs.add("ingest-results.yml", "repository_dispatch", github.main, **elsewhere),
    )
    result = publish(repo, incident)
    assert (result.code, result.rules("error"), audits_on(recovery_pulls(github)[0])) == (
        1,
        ["ingest-failed"],
        [],
    )
    github.runs.rerun(incident.simulation.ingests[0], jobs={"ingest": "success"})
    assert publish(repo, incident).code == 0


@slow
def test_an_unreadable_ingest_is_said_and_later_found_by_its_log(repo, github, incident):
    neighbours, github.neighbours = github.neighbours, {"acme/bench-app"}
    github.faults.before("list_all_runs", github.neighbours.clear)
    result = publish(repo, incident)
    assert (result.code, result.json["ingest_run"]) == (2, None)
    assert (result.json["merge"], result.rules("error")) == (github.main, ["not-verified"])
    assert "Not verified" in assert_recovered_once(github, incident)
    github.neighbours, [ingest] = neighbours, incident.simulation.ingests
    ingest.title, ingest.jobs[0].log = (
        "ingest-results",
        f"RUN_ID: {result.json['push_run']}\nSource {incident.run.id}",
    )
    assert publish(repo, incident).json["ingest_run"] == ingest.id
    assert "Not verified" not in assert_recovered_once(github, incident)


@slow
def test_only_the_hidden_marker_says_that_a_recovery_is_verified(repo, github, incident):
    publish(repo, incident)
    audit = recovery_pulls(github)[0].comments[-1]
    first, verified, rest = audit.body.split("\n", 2)
    audit.body = f"{first}\n{verified}\nIn other words."
    assert (publish(repo, incident).code, github.written()) == (0, WRITES)

    audit.body = f"{first}\n{rest}\n{verified}"  # it says "complete", and only quotes the marker
    assert publish(repo, incident).json["ingest_run"] == incident.simulation.ingests[0].id
    assert assert_recovered_once(github, incident).startswith(f"{first}\n{verified}\n")


@slow
def test_jobs_that_cannot_be_read_are_said(repo, github, incident):
    github.faults.before("merge_pull", lambda: github.faults.fail("list_jobs", 404, times=99))
    assert publish(repo, incident).code == 0
    assert "GPU jobs are not ruled out" in assert_recovered_once(github, incident)


@slow
def test_a_permission_that_github_hides_does_not_stop_or_repeat_anything(repo, github, incident):
    github.faults.fail("get_permission", 404, times=99)
    assert [publish(repo, incident).code for _ in range(2)] == [0, 0]
    assert "`orphaned-source`" in assert_recovered_once(github, incident)


@slow
def test_nothing_is_pushed_if_mains_own_resolver_would_ignore_the_comment(repo, github, incident):
    github.push("main", {"utils/find_reusable_sweep_run.py": "# Goes by association.\n"})
    github.associations["maintainer"] = "CONTRIBUTOR"
    result = publish(repo, incident)
    [pull] = recovery_pulls(github)
    assert (result.code, result.rules("error")) == (1, ["reuse-command"])
    assert github.read(CHANGELOG_PATH, pull.branch) == github.read(CHANGELOG_PATH)


@slow
def test_a_workflow_that_sweeps_despite_the_authorization_stops_the_recovery(repo, github):
    incident = orphaned_merge(github)
    github.on_event = lambda event: event.action == "synchronize" and github.add_sweep(event.pull)
    result = publish(repo, incident, "--admin")
    assert (result.code, result.rules("error"), github.written()) == (1, ["gpu-jobs-started"], WRITES[:5])


def merged_with_a_merge_commit(github):
    pull, run = swept(github, authorized=False)
    sha = github.remote.trial_merge(github.main, pull.head)
    github.record_merge(pull.number, sha)
    target = github.add_push_run(github.set_branch("main", sha), conclusion="cancelled")
    return SimpleNamespace(number=pull.number, run=run, target=target)


def test_a_source_that_a_merge_commit_brought_into_main_is_refused_before_any_write(repo, github):
    incident = merged_with_a_merge_commit(github)
    result = publish(repo, incident)
    assert (result.code, result.rules("error"), github.written()) == (1, ["source-on-main"], [])
    assert str(incident.target.id) in result.findings("error")[0]["fix"]


@slow
def test_such_a_source_is_recovered_where_any_run_may_be_pinned(repo, github):
    incident = merged_with_a_merge_commit(github)
    adopt(github, "pin")
    actions = simulate(github, "pin")
    assert (publish(repo, incident).code, actions.gpu_jobs, stored(actions, "benchmarks")) == (0, [], 7)

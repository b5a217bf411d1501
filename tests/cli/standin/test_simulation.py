import pytest

from sweepgate.cli.standin.state import BOT
from tests.support import samples
from tests.support.handover import stored

FULL, REUSE = "full-sweep-fail-fast", "/reuse-sweep-run"


@pytest.fixture
def actions(github):
    return github.simulate(seconds=0)


def ran(run):
    return {name: end for name, end in run.outcome.items() if end != "skipped" and " / " not in name}


def test_a_swept_and_authorized_pr_is_ingested_without_another_gpu_job(github, actions):
    pull = github.propose(labels=[FULL])
    [sweep] = actions.sweeps
    assert sweep.conclusions == ["success"], [job.log for job in sweep.jobs]
    assert actions.gpu_jobs[0].startswith("single-node canary / ")
    started = len(actions.gpu_jobs)

    github.comment(pull.number, REUSE)
    github.push(pull.branch, {"notes": "x"})
    assert ran(actions.sweeps[-1]) == {"check-changelog": "success", "reuse-sweep-gate": "success"}
    github.merge(pull.number)

    push, [ingest] = actions.sweeps[-1], actions.ingests
    assert list(ran(push)) == [
        "setup",
        "upload-changelog-metadata",
        "reuse-ingest-artifacts",
        "trigger-ingest",
    ]
    assert ingest.title == f"Ingest source run {sweep.id}, merge run {push.id}"
    assert f"Ingested run {sweep.id}: 7 fixed-sequence, 0 agentic and 2 eval rows" in ingest.jobs[0].log
    assert len(actions.gpu_jobs) == started == 9
    assert stored(actions, "benchmarks") == 7


def test_an_orphaned_sweep_fails_setup(github, actions):
    pull = github.propose(labels=[FULL])
    github.comment(pull.number, REUSE)
    github.rebase(pull.branch)
    github.merge(pull.number)
    assert (ran(actions.sweeps[-1]), actions.ingests) == ({"setup": "failure"}, [])
    assert f"recover --pr {pull.number}" in next(j.log for j in actions.sweeps[-1].jobs if j.name == "setup")


@pytest.mark.parametrize(("forced", "ingests"), [({}, ["success"]), ({"eval /*": "cancelled"}, [])])
def test_an_unauthorized_merge_sweeps_again_and_ingests_only_a_whole_run(github, actions, forced, ingests):
    actions.forced |= forced
    github.merge(github.propose().number)
    assert len(actions.gpu_jobs) == 9
    assert [run.conclusions[0] for run in actions.ingests] == ingests


def test_nothing_starts_after_a_failed_canary(github, actions):
    actions.forced["single-node canary*"] = "failure"
    github.propose(labels=[FULL])
    assert (len(actions.gpu_jobs), actions.sweeps[0].conclusions) == (1, ["failure"])


def test_nothing_starts_after_a_failed_gate(github, actions):
    github.propose({samples.CHANGELOG_PATH: samples.CHANGELOG + "\n" + samples.entry("typo")}, labels=[FULL])
    assert (ran(actions.sweeps[0])["check-changelog"], actions.gpu_jobs) == ("failure", [])


def test_events_for_which_github_starts_no_run(github, actions):
    github.propose({"notes": "x"}, labels=[FULL])
    github.label(github.propose().number, FULL, by=BOT)
    behind = github.propose()
    github.merge(github.propose(title="Update [skip ci]", labels=[FULL]).number)
    github.label(behind.number, FULL)  # it conflicts by now
    assert actions.sweeps == []

"""Our workflow files, run on the stand-in."""

import io
import json
import zipfile

import pytest

from sweepgate.cli.standin.state import BOT
from tests.support import samples
from tests.support.actions import edited_workflows, logs_of_failures
from tests.support.handover import COMMAND, OTHER_KEY, orphaned_merge, stored, swept
from tests.support.signoff import form

FULL = "full-sweep-fail-fast"
GATES = {"check-changelog": "success", "reuse-sweep-gate": "success"}


def ran(run):
    return {name: end for name, end in run.outcome.items() if end != "skipped" and " / " not in name}


def entry_for(*keys):
    """The files of a PR that only asks for a sweep. `OTHER_KEY` has just two jobs."""
    return {samples.CHANGELOG_PATH: samples.CHANGELOG + "\n" + samples.entry(*keys, link=101)}


def file_of(run, artifact, name):
    [found] = [one for one in run.artifacts if one.name == artifact]
    return json.loads(zipfile.ZipFile(io.BytesIO(found.archive)).read(name))


def sweep_reuse_and_ingest(github, actions, files, rows):
    pull = github.propose(files, labels=[FULL])
    assert logs_of_failures(*actions.sweeps) == []
    started = list(actions.gpu_jobs)
    github.clock.advance(hours=1)
    github.comment(pull.number, COMMAND)
    github.merge(pull.number)

    sweep, push = actions.sweeps
    assert logs_of_failures(push, *actions.ingests) == []
    titles = [ingest.title for ingest in actions.ingests]
    assert titles == [f"Ingest source run {sweep.id}, merge run {push.id}"], f"The ingests are {titles}"
    assert (stored(actions, "benchmarks"), actions.gpu_jobs) == (rows, started)
    return pull


def test_a_swept_and_authorized_pr_is_ingested_without_another_gpu_job(github):
    actions = github.simulate()

    pull = sweep_reuse_and_ingest(github, actions, None, rows=7)

    (sweep, push), [ingest] = actions.sweeps, actions.ingests
    assert len(actions.gpu_jobs) == 9 and actions.gpu_jobs[0].startswith("single-node canary / ")
    assert [row["sample"] for row in file_of(sweep, "results_bmk", "agg_bmk.json")] == [True] * 7
    assert len(file_of(sweep, "eval_results_all", "agg_eval_all.json")) == 2
    assert file_of(sweep, "run-stats", "run_stats.json")["h200"] == {"n_success": 9, "total": 9}
    assert "To run: 9 jobs" in pull.comments[0].body
    assert set(ran(push)) == {
        "setup",
        "upload-changelog-metadata",
        "reuse-ingest-artifacts",
        "trigger-ingest",
    }
    assert f"Ingested run {sweep.id}: 7 fixed-sequence, 0 agentic and 2 eval rows" in ingest.jobs[0].log
    assert [artifact.name for artifact in ingest.artifacts] == ["report"]
    assert ingest.outcome["pages"] == "skipped"


def test_a_repository_that_opts_in_deploys_its_report_and_a_failure_there_loses_no_results(github):
    _, run = swept(github)
    actions = github.simulate("ingest.yml")
    actions.vars["SWEEPGATE_PAGES_URL"] = "https://example.invalid/"
    for forced in {}, {"pages": "failure"}:
        actions.forced = forced
        actions.trigger("repository_dispatch", "ingest-results", client_payload={"run-id": str(run.id)})
    deployed, failed = actions.ingests
    assert "Deployed index.html." in deployed.jobs[-1].log
    assert (failed.outcome["pages"], failed.conclusions) == ("failure", ["success"])


SLIPS = {
    "swapped-flags": (
        '--source-run "$SOURCE" --merge-run "$GITHUB_RUN_ID"',
        '--merge-run "$SOURCE" --source-run "$GITHUB_RUN_ID"',
        "ingest: ",
    ),
    "renamed-plan": (
        "name: sweep-plan, path: plan, over",
        "name: plan, path: plan, over",
        "Artifact not found",
    ),
    "renamed-metadata": ("name: changelog-metadata,", "name: changelog,", "ingest: "),
    "inverted-condition": ("outputs.mode == 'reuse'", "outputs.mode != 'reuse'", "reuse-ingest-artifacts: "),
    "shallow-checkout": ("fetch-depth: 0", "fetch-depth: 1", "check-changelog: "),
    "read-only-token": ("contents: write", "contents: read", "trigger-ingest: "),
    "no-token": ("GH_TOKEN: ${{ github.token }}", "TOKEN: ${{ github.token }}", "No GitHub token"),
}


@pytest.mark.parametrize(("old", "new", "symptom"), SLIPS.values(), ids=SLIPS)
@pytest.mark.slow
def test_a_slip_in_the_workflow_file_breaks_the_story(github, tmp_path, old, new, symptom):
    actions = github.simulate(folder=edited_workflows(tmp_path / "workflows", "run-sweep.yml", old, new))
    with pytest.raises(AssertionError) as broken:
        sweep_reuse_and_ingest(github, actions, entry_for(OTHER_KEY), rows=2)
    runs = [*actions.sweeps, *actions.ingests]
    assert symptom in "\n".join([str(broken.value), *logs_of_failures(*runs)])


@pytest.mark.slow
def test_the_story_that_the_slips_break_passes_without_them(github):
    sweep_reuse_and_ingest(github, github.simulate(), entry_for(OTHER_KEY), rows=2)


def test_agentic_and_multi_node_results_are_ingested(github):
    actions = github.simulate()
    files = entry_for("tiny-fp8-h200-vllm-agentic", "tiny-fp8-gb200-dynamo-vllm")
    github.merge(github.propose(files).number)
    assert logs_of_failures(*actions.sweeps, *actions.ingests) == []
    assert "trigger-agentic-ingest" in ran(actions.sweeps[0])
    assert (len(actions.ingests), stored(actions, "benchmarks")) == (1, 5)


def test_a_commit_after_the_reuse_command_starts_only_the_gates(github):
    pull, _ = swept(github)
    actions = github.simulate()
    github.push(pull.branch, {"notes": "x"})
    assert ran(actions.sweeps[0]) == GATES


def test_an_orphaned_sweep_fails_setup(github):
    pull, _ = swept(github)
    github.rebase(pull.branch)
    actions = github.simulate()
    github.merge(pull.number)
    assert (ran(actions.sweeps[0]), actions.ingests) == ({"setup": "failure"}, [])
    assert f"recover --pr {pull.number}" in logs_of_failures(*actions.sweeps)[0]


def test_a_reused_sweep_with_a_low_score_is_not_ingested(github):
    pull, _ = swept(github, score=0.5)
    actions = github.simulate()
    github.merge(pull.number)
    assert (ran(actions.sweeps[0])["reuse-ingest-artifacts"], actions.ingests) == ("failure", [])


@pytest.mark.parametrize("forced", [{"*conc32": "cancelled"}, {"*conc32": "failure"}, {"check-*": "failure"}])
def test_a_sweep_on_main_is_collected_but_not_ingested_unless_it_is_whole(github, forced):
    actions = github.simulate()
    actions.forced |= forced
    github.merge(github.propose(entry_for(OTHER_KEY)).number)
    assert (len(actions.gpu_jobs), actions.ingests) == (2, [])
    assert ran(actions.sweeps[0])["collect-results"] == "success"


@pytest.mark.parametrize(("failing", "gpu_jobs"), [("single-node canary*", 1), ("check-changelog", 0)])
def test_nothing_starts_after_a_failed_canary_or_gate(github, failing, gpu_jobs):
    actions = github.simulate()
    actions.forced[failing] = "failure"
    github.propose(labels=[FULL])
    assert (len(actions.gpu_jobs), actions.sweeps[0].conclusions) == (gpu_jobs, ["failure"])


def test_events_for_which_github_starts_no_sweep(github):
    actions = github.simulate()
    github.propose({"notes": "x"}, labels=[FULL])
    github.label(github.propose().number, FULL, by=BOT)
    behind = github.propose()
    github.merge(github.propose(title="Update [skip ci]", labels=[FULL]).number)
    github.label(behind.number, FULL)  # it conflicts by now
    assert actions.sweeps == []


def test_the_gate_and_the_reminder_meet_a_new_pr(github):
    actions = github.simulate("gate.yml", "reminder.yml")
    sound = github.propose()
    github.propose(entry_for("typo"))
    assert [run.conclusions for run in actions.runs["gate.yml"]] == [["success"], ["failure"]]
    assert logs_of_failures(*actions.runs["reminder.yml"]) == []
    assert {comment.author for comment in sound.comments} == {BOT}


def test_the_status_follows_the_sweep_and_the_reuse_command(github):
    actions = github.simulate("status.yml")
    pull, run = swept(github, authorized=False)
    actions.finish(run)
    [before] = github.statuses[pull.head].values()
    github.comment(pull.number, "Nice")
    github.comment(pull.number, COMMAND)
    [after] = github.statuses[pull.head].values()
    assert (before["state"], after["state"]) == ("failure", "success")
    assert [run.outcome["status"] for run in actions.runs["status.yml"]] == ["success", "skipped", "success"]


def test_a_sign_off_is_judged_on_its_phrase_or_by_hand(github):
    pull, _ = swept(github)
    actions = github.simulate("signoff.yml")
    github.comment(pull.number, "Nice")
    assert github.statuses == {}
    github.review(pull.number, form())
    assert logs_of_failures(*actions.runs["signoff.yml"]) == []
    assert len(github.statuses.pop(pull.head)) == 1
    actions.trigger("workflow_dispatch", inputs={"pr": str(pull.number)})
    assert len(github.statuses[pull.head]) == 1
    assert [run.outcome["signoff"] for run in actions.runs["signoff.yml"]] == [
        "skipped",
        "success",
        "success",
    ]


@pytest.mark.slow
def test_the_daily_audit_fails_while_results_are_lost(github):
    actions = github.simulate("audit.yml")
    actions.trigger("schedule")
    orphaned_merge(github)
    github.clock.advance(hours=1)
    actions.trigger("schedule")
    clean, lost = actions.runs["audit.yml"]
    assert (clean.conclusions, lost.conclusions) == (["success"], ["failure"])
    assert "orphaned-source" in lost.jobs[0].log

"""Every task that reads a run finds the same faults in it."""

import sqlite3
from contextlib import closing

import pytest

from sweepgate.core.change import resolve_change
from sweepgate.core.settings import SETTINGS_PATH
from sweepgate.plan.build import build_plan
from sweepgate.plan.model import PlanFlags
from tests.support.databases import sqlite_in
from tests.support.handover import LABEL, merge, sweep, task
from tests.support.sample_runs import sample_artifacts
from tests.support.signoff import NUMBER, Submission

# A remark on the PR's files, and the refusal with which `recover` sums up.
NOT_ABOUT_THE_RUN = {"router-version", "artifacts-rejected"}


def rules_in(result):
    return set(result.rules()) - NOT_ABOUT_THE_RUN


@pytest.mark.parametrize(
    ("known_model", "score", "files", "code", "rules"),
    [
        pytest.param(True, 0.96, {}, 0, set(), id="sound"),
        pytest.param(True, 0.5, {}, 1, {"eval-score"}, id="low score", marks=pytest.mark.slow),
        pytest.param(True, 0.96, {"agg_cut.json": '{"hw": '}, 1, {"unreadable-file"}, id="a file cut short"),
        pytest.param(False, 0.96, {}, 0, {"unmapped-name"}, id="unknown model"),
    ],
)
def test_five_tasks_give_one_verdict(repo, github, tmp_path, known_model, score, files, code, rules):
    pr, database = Submission(repo, github), tmp_path / "results.db"
    if known_model:
        github.push("main", {SETTINGS_PATH: "names: {models: {tiny: Tiny}}\n"})
    repo.git("pull", "--quiet", "origin", "main")
    run = pr.open(labels=[LABEL]).sweep(score).sign().run
    if files:
        github.runs.upload(run, "bmk_cut", files)

    results = {
        "artifacts": repo.run("artifacts", "--run", run.id, "--format", "json"),
        "status": task(repo, "status", NUMBER),
        "signoff": pr.verify(),
    }
    merge(github, pr.pull)
    results["recover"] = task(repo, "recover", NUMBER)
    verdicts = {name: (result.code, rules_in(result)) for name, result in results.items()}
    assert verdicts == dict.fromkeys(results, (code, rules))

    # An ingest names the same faults, but goes on with the rows that are sound.
    ingest = repo.run("ingest", "--source-run", run.id, "--db", database, "--format", "json")
    assert (ingest.code, rules_in(ingest)) == (code, rules)
    with closing(sqlite3.connect(database)) as stored:
        [(benchmarks,)] = stored.execute("SELECT count(*) FROM benchmarks")
    assert benchmarks == results["status"].json["rows"]["fixed"] > 0


@pytest.mark.parametrize("conclusion", ["failure", pytest.param("cancelled", marks=pytest.mark.slow)])
def test_a_planned_eval_that_left_nothing_stops_every_task(repo, github, tmp_path, conclusion):
    pr, database = Submission(repo, github), sqlite_in(tmp_path)
    pull = pr.open(labels=[LABEL]).pull
    repo.git("pull", "--quiet", "origin", "main")
    repo.git("fetch", "--quiet", "origin")
    plan = build_plan(resolve_change(repo.checkout(), "origin/main", pull.head))
    artifacts = sample_artifacts(plan._replace(head_ref=pull.head).to_json())
    left = {name: files for name, files in artifacts.items() if not name.startswith("eval_")}
    run = github.add_sweep(pull, conclusion=conclusion, artifacts=left)
    pr.sign()
    github.comment(NUMBER, f"/reuse-sweep-run {run.id}")

    results = [repo.run("artifacts", "--run", run.id, "--format", "json"), pr.verify()]
    results += [task(repo, "status", NUMBER), task(repo, "merge", NUMBER, "--run", run.id, "--publish")]
    assert github.written() == []
    merge(github, pull)
    results += [task(repo, "recover", NUMBER), database.run("ingest", "--source-run", run.id, cwd=repo.path)]
    assert [(result.code, "eval-artifact" in result.rules("error")) for result in results] == [(1, True)] * 6
    assert (database.published(), len(results[-1].json["held"])) == ([], results[0].json["rows"]["fixed"])


@pytest.mark.parametrize(
    ("flags", "code_if_pinned"), [(PlanFlags(trim_conc=True), 0), (PlanFlags(evals_only=True), 1)]
)
def test_a_green_run_from_under_another_label_is_not_taken_for_the_full_sweep(
    repo, github, flags, code_if_pinned
):
    pull = github.propose(labels=[LABEL])
    plan = build_plan(resolve_change(github.remote.checkout, github.main, pull.head), flags)
    narrow = github.add_sweep(pull, artifacts=sample_artifacts(plan.to_json()))
    sweep(github, pull, conclusion="failure")
    github.comment(pull.number, "/reuse-sweep-run")
    for name in "status", "merge":
        assert task(repo, name, pull.number).rules("error") == ["partial-coverage"]
    assert task(repo, "merge", pull.number, "--run", narrow.id).code == code_if_pinned

"""Every task that reads a run finds the same faults in it."""

import sqlite3
from contextlib import closing

import pytest

from sweepgate.core.settings import SETTINGS_PATH
from tests.support.handover import LABEL, merge, task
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

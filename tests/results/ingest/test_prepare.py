import datetime as dt
import json

import pytest

from tests.support.artifacts import agentic_row
from tests.support.results import changelog, curve, entry


def ingest(db, repo, *flags):
    return db.run("ingest", *flags, cwd=repo.path)


def test_reused_rows_belong_to_the_source_run_and_are_dated_by_the_merge_run(db, repo, github, run_folder):
    files = changelog(entry("As proposed")) | {"server_logs_job0/server.log": "up"}
    pull = github.propose()
    source = github.add_sweep(pull, artifacts=run_folder(curve(4, 8), [agentic_row(conc=9)], files=files))
    github.runs.rerun(source)
    github.clock.moment += dt.timedelta(days=3)
    merge = github.add_push_run(github.main, artifacts=run_folder(files=changelog(entry("As merged"))))
    payload = {"source-run-id": str(source.id), "merge-run-id": str(merge.id)}
    (db.folder / "event.json").write_text(json.dumps({"action": "ingest-results", "client_payload": payload}))

    result = ingest(db, repo, "--payload", db.folder / "event.json")
    assert (result.code, result.json["new"], result.rules()) == (0, 3, [])
    assert db.query(
        "select source_run, attempt, commit_sha, branch, merge_run, cast(date as text) from runs"
    ) == [(str(source.id), 2, pull.head, pull.branch, str(merge.id), str(merge.created_at.date()))]
    assert db.column("select description from changelog") == ["As merged"]
    assert db.column("select kind from attachments order by kind") == ["log", "trace"]
    assert github.written() == []


def test_a_run_that_is_still_going_is_awaited_and_its_failure_is_said(sqlite, repo, github, run_folder):
    artifacts = run_folder(curve(4), files=changelog() | {"bmk_cut/a.json": "{"})
    run = github.add_push_run(github.main, artifacts=artifacts, seconds=100, conclusion="cancelled")
    result = ingest(sqlite, repo, "--source-run", run.id)
    assert "`cancelled`" in result.findings(rule="run-metadata")[0]["message"]
    assert result.findings(rule="unreadable-file")[0]["path"] == "bmk_cut/a.json"
    assert sqlite.query("select conclusion, merge_run from runs") == [("cancelled", None)]


def test_a_cancelled_run_that_uploaded_only_its_changelog_is_refused(sqlite, repo, github, run_folder):
    run = github.add_push_run(github.main, artifacts=run_folder(files=changelog()), conclusion="cancelled")
    result = ingest(sqlite, repo, "--source-run", run.id)
    assert (result.code, result.rules("error")) == (1, ["no-results"])


def test_expired_artifacts_are_the_stated_cause(sqlite, repo, github, run_folder):
    run = github.add_push_run(github.main, artifacts=run_folder(curve(4)))
    github.clock.moment += dt.timedelta(days=91)
    assert ingest(sqlite, repo, "--source-run", run.id).rules("error") == ["no-results", "artifacts-expired"]


def test_the_source_runs_changelog_never_stands_in_for_the_merge_runs(sqlite, repo, github, run_folder):
    source = github.add_sweep(github.propose(), artifacts=run_folder(curve(4), files=changelog()))
    result = ingest(
        sqlite, repo, "--source-run", source.id, "--merge-run", github.add_push_run(github.main).id
    )
    assert (result.code, result.rules("error")) == (1, ["ingest-attribution"])


def test_a_purged_run_is_not_downloaded(sqlite, repo, github):
    run = github.add_push_run(github.main)
    repo.write(
        {"configs/run-overrides.yaml": f"- {{run: {run.id}, purge: true, date: 2026-08-01, reason: Bad}}"}
    )
    result = ingest(sqlite, repo, "--source-run", run.id)
    assert (result.code, set(result.rules())) == (0, {"run-overrides"})


@pytest.mark.parametrize("payload", [{}, {"run-id": "1; rm"}, {"source-run-id": "1", "merge-run-id": "-2"}])
def test_a_bad_payload_is_named(sqlite, payload):
    (sqlite.folder / "event.json").write_text(json.dumps(payload))
    assert sqlite.run("ingest", "--payload", "event.json").rules() == ["dispatch-payload"]

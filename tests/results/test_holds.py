"""What `artifacts` rejects is stored and held back, and the run's sound points are published."""

import json
import shutil

import pytest

from sweepgate.core.change import resolve_change
from sweepgate.plan.build import build_plan
from tests.support.artifacts import agentic_row, collected_eval, eval_metadata, eval_result
from tests.support.handover import COMMAND, LABEL, merge, task
from tests.support.results import changelog, curve, entry
from tests.support.running import run_task
from tests.support.sample_runs import sample_artifacts

WHY = "date: 2026-08-01, reason: The load generator miscounted"


def replay(conc, seconds=3600, **changes):
    row = agentic_row(conc=conc, **changes)
    row["request_metrics"]["throughput"]["duration_seconds"] = seconds
    return row


def requests(successful, total):
    return {"num_requests_successful": successful, "num_requests_total": total}


def outcome(completed, status):
    counts = {"requested": 640, "completed": completed, "failed": 640 - completed}
    return {"benchmark_outcome": {"status": status, **counts, "max_failure_rate": 0.05}}


def errors_of(folder):
    return run_task("artifacts", "--dir", folder, "--format", "json", cwd=folder).rules("error")


def held(result):
    return [(point["conc"], point["reason"].partition(":")[0]) for point in result.json["held"]]


@pytest.mark.parametrize(
    ("fixed", "agentic", "rule"),
    [
        ([*curve(4, 8), *curve(16, **requests(32, 640))], [], "failed-requests"),
        ([*curve(4, 8), *curve(16, **outcome(32, "failed"))], [], "failed-requests"),
        ([], [replay(4), replay(8), replay(16, **requests(44, 537))], "failed-requests"),
        ([], [replay(4), replay(8), replay(16, 240, throughput=9000.0)], "short-run"),
    ],
)
def test_an_unsound_point_is_held_and_the_others_are_published(db, run_folder, fixed, agentic, rule):
    folder = run_folder(fixed, agentic, changelog())
    result = db.ingest(folder, "--source-run", 1, code=1)
    assert errors_of(folder) == result.rules("error") == [rule]
    assert (held(result), db.published()) == ([(16, rule)], [("1", 4), ("1", 8)])
    assert db.column("select count(*) from benchmarks") == [3]


@pytest.mark.parametrize(
    ("fixed", "agentic", "sound"),
    [
        (curve(4, **requests(95, 100)), [], True),
        (curve(4, **requests(94, 100)), [], False),
        (curve(4, **outcome(640, "passed")), [], True),
        (curve(4, **outcome(639, "failed")), [], False),
        (curve(4, **outcome(32, "passed")), [], False),
        ([], [replay(4, **requests(90, 100))], True),
        ([], [replay(4, **requests(89, 100))], False),
        ([], [replay(4, **requests(100, 300), request_accounting={"records_warmup_dropped": 200})], True),
        ([], [replay(4, **requests(50, 300), request_accounting={"records_warmup_dropped": 200})], False),
        ([], [replay(4), replay(8, 3240)], True),
        ([], [replay(4), replay(8, 3239)], False),
        ([], [replay(4, 1800, config_key="short"), replay(8, config_key="long")], True),
    ],
)
def test_the_limits(run_folder, fixed, agentic, sound):
    assert (errors_of(run_folder(fixed, agentic)) == []) == sound


def test_the_limit_is_a_setting(repo, run_folder):
    repo.write({"configs/sweepgate.yaml": "results: {most-failed-percent: {fixed: 50}}\n"})
    assert repo.run("artifacts", "--dir", run_folder(curve(4, **requests(60, 100)))).code == 0


def test_a_held_point_leaves_the_one_before_it_and_makes_the_sweep_incomplete(db, run_folder):
    db.ingest(run_folder(curve(4, 8, 16), files=changelog()), "--source-run", 1)
    narrower = run_folder([*curve(4), *curve(8, **requests(1, 100))], files=changelog())
    assert db.ingest(narrower, "--source-run", 2, code=1).json["dropped"] == []
    assert db.published() == [("1", 8), ("1", 16), ("2", 4)]


def test_a_reviewed_override_releases_a_held_point_for_good(db, run_folder, tmp_path):
    folder = run_folder([*curve(4), *curve(8, 16, **requests(1, 100))])
    db.ingest(folder, "--source-run", 1, code=1)
    file = tmp_path / "overrides.yaml"
    file.write_text(f"- {{run: 1, release: true, point: {{conc: 8}}, {WHY}}}")
    result = db.ingest(folder, "--source-run", 1, "--overrides", file, code=1)
    assert (held(result), result.json["overrides"][0]["matched"]) == ([(16, "failed-requests")], "1 point")
    file.write_text(f"- {{run: 1, release: true, {WHY}}}")
    db.ingest(run_folder(curve(4, hw="b200")), "--source-run", 2, "--overrides", file)
    assert db.ingest(folder, "--source-run", 1).json["held"] == []
    assert db.published() == [("1", 4), ("1", 8), ("1", 16), ("2", 4)]
    assert db.column("select conc from benchmarks where released like 'failed-requests%' order by 1") == [
        8,
        16,
    ]


def test_a_failed_eval_holds_back_its_configs_points_and_no_others(db, run_folder):
    both = changelog(entry(config_keys=["dsr1-fp8-h200-vllm", "dsr1-fp8-b200-vllm"]))
    folder = run_folder([*curve(4, 8), *curve(64, hw="b200")], files=collected_eval(0.02) | both)
    result = db.ingest(folder, "--source-run", 1, code=1)
    assert (held(result), db.published()) == ([(4, "eval-score"), (8, "eval-score")], [("1", 64)])
    assert db.metrics("evals")[0]["score"] == 0.02


def test_an_eval_that_gave_no_score_holds_them_back_too(sqlite, run_folder):
    folder = run_folder([*curve(4), *curve(64, hw="b200")], files={"eval_a/meta_env.json": eval_metadata()})
    result = sqlite.ingest(folder, "--source-run", 1, code=1)
    assert (held(result), sqlite.published()) == ([(4, "eval-artifact")], [("1", 64)])


@pytest.mark.parametrize(
    ("files", "published"),
    [
        (collected_eval(0.02, framework="unknown", precision="unknown"), [("1", 64)]),
        ({"eval_dsr1_8k1k_fp8_vllm_conc32_h200-lab_1/results.json": eval_result(0.02)}, [("1", 64)]),
        ({"eval_a/meta_env.json": '{"hw": '}, []),
    ],
)
def test_a_failed_eval_holds_back_every_config_that_it_may_be_of(sqlite, run_folder, files, published):
    sqlite.ingest(run_folder([*curve(4), *curve(64, hw="b200")], files=files), "--source-run", 1, code=1)
    assert sqlite.published() == published


def test_only_a_passing_eval_lifts_the_hold_of_a_failed_one(db, run_folder):
    for files in collected_eval(0.02), {}:
        result = db.ingest(run_folder(curve(4), files=files), "--source-run", 1, code=1)
        assert (held(result), db.published()) == ([(4, "eval-score")], [])
    db.ingest(run_folder(curve(4), files=collected_eval()), "--source-run", 1)
    assert db.published() == [("1", 4)]


@pytest.mark.parametrize("attempts", [(1, 2), (2, 1)])
def test_an_eval_that_fails_in_a_later_attempt_holds_the_rows_that_it_repeats(db, run_folder, attempts):
    folders = {1: run_folder(curve(4, 8)), 2: run_folder(curve(4, 8), files=collected_eval(0.02))}
    for attempt in attempts:
        result = db.run("ingest", "--dir", folders[attempt], "--source-run", 1, "--attempt", attempt)
    assert (result.code, db.published()) == (1, [])
    assert [point["conc"] for point in result.json["dropped"]] == ([4, 8] if attempts == (1, 2) else [])


def test_a_published_point_that_turns_out_unsound_is_named_as_dropped(sqlite, run_folder):
    sqlite.ingest(run_folder(curve(4, 8)), "--source-run", 1)
    result = sqlite.ingest(run_folder([*curve(4), *curve(8, **requests(1, 9))]), "--source-run", 1, code=1)
    assert ([point["conc"] for point in result.json["dropped"]], sqlite.published()) == ([8], [("1", 4)])


def test_a_replay_is_held_until_its_raw_output_has_been_seen(db, run_folder):
    whole, short = (run_folder([], [replay(4), replay(8)]) for _ in range(2))
    shutil.rmtree(short / "agentic_job1")
    result = db.ingest(short, "--source-run", 1, code=1)
    assert errors_of(short) == result.rules("error") == ["missing-artifact"]
    assert (held(result), db.published()) == ([(8, "missing-artifact")], [("1", 4)])
    for folder in whole, short:
        db.ingest(folder, "--source-run", 1)
        assert db.published() == [("1", 4), ("1", 8)]


def test_a_replay_that_only_the_aggregate_has_is_held(sqlite, run_folder):
    result = sqlite.ingest(run_folder(files={"results_bmk/agg_bmk.json": [replay(4)]}), code=1)
    assert (held(result), sqlite.published()) == ([(4, "aggregate-mismatch")], [])


@pytest.mark.parametrize("artifact", ["run-stats", "eval_results_all"])
def test_a_missing_artifact_that_costs_no_row_is_said_and_takes_no_point_off(sqlite, run_folder, artifact):
    sqlite.ingest(run_folder(curve(4, 8, 16), files=changelog()), "--source-run", 1)
    folder = run_folder(curve(4, 8), files=changelog() | collected_eval())
    shutil.rmtree(folder / artifact)
    result = sqlite.ingest(folder, "--source-run", 2)
    assert errors_of(folder) == ["missing-artifact"]
    assert "missing-artifact" in result.rules("warning")
    assert sqlite.published() == [("1", 16), ("2", 4), ("2", 8)]


@pytest.mark.parametrize("total", ["many", -1, 2**70])
def test_a_request_count_that_is_none_costs_only_its_row(sqlite, run_folder, total):
    folder = run_folder([*curve(4), *curve(8, **requests(5, total))])
    assert sqlite.ingest(folder, "--source-run", 1, code=1).json["skipped"] == {"invalid row": 1}
    assert sqlite.published() == [("1", 4)]


def test_a_held_point_stops_status_merge_and_recover(repo, github):
    pull = github.propose(labels=[LABEL])
    plan = build_plan(resolve_change(github.remote.checkout, github.main, pull.head))
    artifacts = sample_artifacts(plan.to_json())
    rows = json.loads(artifacts["results_bmk"]["agg_bmk.json"])
    rows[0] |= requests(32, 640)
    artifacts = {name: files for name, files in artifacts.items() if not name.startswith("bmk_")}
    github.add_sweep(pull, artifacts=artifacts | {"results_bmk": {"agg_bmk.json": json.dumps(rows).encode()}})
    github.comment(pull.number, COMMAND)
    results = [task(repo, "status", pull.number), task(repo, "merge", pull.number)]
    merge(github, pull)
    for result in *results, task(repo, "recover", pull.number):
        assert (result.code, "failed-requests" in result.rules("error")) == (1, True)


def test_an_eval_of_a_few_samples_is_stored_and_shown_as_partial(db, run_folder):
    result = db.ingest(run_folder(curve(4), files=collected_eval(1.0, samples=5)))
    assert "5 of 1,319 samples" in json.dumps(result.findings("warning"))
    assert db.column("select shortfall from evals") == ["5 of 1,319 samples"]


def test_a_row_keeps_its_provenance(db, run_folder):
    carried = {"run": 7, "attempt": 2, "commit": "c" * 40}
    fields = {"config_key": "mine", "runner": "h200-lab_1", "duration_seconds": 61.5, "carried_from": carried}
    db.ingest(run_folder(curve(4, **fields, **requests(99, 100))), "--commit", "d" * 40)
    columns = "config_key, runner, duration_seconds, requests_total, requests_successful, commit_sha"
    stored = db.query(f"select {columns} from benchmarks join runs on runs.id = run_id")
    assert stored == [("mine", "h200-lab_1", 61.5, 100, 99, "d" * 40)]
    assert db.metrics()[0].items() >= requests(99, 100).items()
    assert json.loads(db.column("select cast(carried_from as text) from benchmarks")[0]) == carried

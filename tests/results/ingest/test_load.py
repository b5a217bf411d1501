import datetime as dt
import gzip
import json
import shutil

import pytest

from tests.support.artifacts import (
    agentic_row,
    batch,
    collected_eval,
    eval_files,
    eval_metadata,
    eval_result,
    fixed_row,
)
from tests.support.results import CHANGELOG_FILE, changelog, curve, entry
from tests.support.running import run_task


def test_a_run_is_stored_and_a_repeat_changes_nothing(db, run_folder):
    folder = run_folder(curve(4, 8), [agentic_row()], files=collected_eval() | changelog())
    first = db.ingest(folder).json
    assert (first["rows"], first["new"]) == ({"fixed": 2, "agentic": 1, "eval": 1}, 4)
    before = db.contents()
    again = db.ingest(shutil.move(folder, folder.with_name("moved"))).json
    assert (again["rows"], again["new"], again["updated"]) == (first["rows"], 0, 0)
    assert db.contents() == before


def test_a_corrected_row_is_updated_in_place(db, run_folder):
    db.ingest(run_folder(curve(4, 8)), "--source-run", 1)
    result = db.ingest(run_folder([*curve(4, scale=2), *curve(8, 16)]), "--source-run", 1).json
    assert (result["new"], result["updated"]) == (1, 1)
    assert [metrics["tput_per_gpu"] for metrics in db.metrics()] == [800, 800, 1600]


def test_missing_metadata_only_warns_and_the_date_is_today(db, run_folder):
    before = dt.datetime.now(dt.UTC).date()
    assert db.ingest(run_folder(curve(4))).rules("warning") == ["run-metadata", "run-metadata"]
    assert str(before) <= str(db.column("select date from runs")[0]) <= str(dt.datetime.now(dt.UTC).date())
    assert db.column("select base_ref from changelog") == ["unknown"]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "empty"),
        (changelog() | {"run-stats/run_stats.json": {"h200": {"n_success": 0, "total": 9}}}, "no fixed-seq"),
        ({"results_bmk/agg_bmk.json": []}, "no usable row"),
        ({"results_bmk/agg_bmk.json": [fixed_row(tput_per_gpu=0), {}]}, "invalid row"),
        (changelog(entry(evals_only=True)) | {"bmk_a/a.json": fixed_row()}, "evals-only"),
    ],
)
def test_a_run_without_valid_results_is_refused(sqlite, run_folder, files, cause):
    result = sqlite.run("ingest", "--dir", run_folder(files=files))
    assert (result.code, result.json["new"]) == (1, 0)
    assert cause in result.findings("error", "no-results")[0]["message"]
    assert not (sqlite.folder / "results.db").exists()


def test_bad_rows_are_counted_and_cannot_displace_good_ones(db, run_folder):
    bad = {
        "bmk_agentic_retry/a.json": agentic_row(throughput=1.0, num_requests_successful=0),
        "bmk_nan/a.json": fixed_row(conc=4, tput_per_gpu=float("nan")),
        "bmk_huge/a.json": fixed_row(conc=10**12),
        "bmk_nul/a.json": fixed_row(image="a\0b"),
        "bmk_cut/a.json": '{"hw": ',
    }
    result = db.ingest(run_folder(curve(4), [agentic_row()], files=bad), code=1)
    assert result.json["skipped"] == {"failed job": 1, "invalid row": 3}
    assert result.findings("error", "unreadable-file")[0]["path"].endswith("bmk_cut/a.json")
    assert [metrics["tput_per_gpu"] for metrics in db.metrics()] == [400, 4000]


def test_a_row_that_the_aggregate_contradicts_is_held(sqlite, run_folder):
    result = sqlite.ingest(
        run_folder(curve(4), files={"bmk_job0/agg_job0.json": curve(4, scale=2)[0]}), code=1
    )
    assert "is 400.0, not 800.0" in result.findings("error", "aggregate-mismatch")[0]["message"]
    assert (sqlite.metrics()[0]["tput_per_gpu"], sqlite.published()) == (800, [])


def test_evals_only_drops_benchmarks_only_if_every_entry_says_so(db, run_folder):
    for entries, fixed in ([entry(evals_only=True)], 0), ([entry(evals_only=True), entry()], 1):
        folder = run_folder(curve(4), files=collected_eval() | changelog(*entries))
        assert db.ingest(folder).json["rows"] == {"fixed": fixed, "agentic": 0, "eval": 1}


def test_every_changelog_entry_is_kept_and_replaces_the_made_up_one(db, run_folder):
    first = entry("Robert'); drop table runs; --\0") | {"config-keys": ["dsr1-fp8-mi355x-sglang-disagg-mtp"]}
    second = entry() | {"description": ["Two", "lines"]}
    for files in {}, changelog(first, second), {}:
        db.ingest(run_folder(curve(4), files=files), "--source-run", 1)
    stored = db.query("select description, cast(config_keys as text) from changelog order by position")
    assert stored == [
        ("Robert'); drop table runs; --\ufffd", '["dsr1-fp8-mi355x-mori-sglang-mtp"]'),
        ("Two\nlines", '["dsr1-fp8-h200-vllm"]'),
    ]


def test_a_changelog_that_is_cut_short_is_named(sqlite, run_folder):
    result = sqlite.ingest(run_folder(curve(4), files={CHANGELOG_FILE: '{"base_ref": '}), code=1)
    assert result.findings("error", "unreadable-file")[0]["path"].endswith(CHANGELOG_FILE)


def test_mixed_append_only_entries_and_two_datasets_are_refused(sqlite, run_folder):
    datasets = [{"source_type": "public_dataset", "hf_dataset_name": f"acme/{name}"} for name in "ab"]
    for folder in (
        run_folder(curve(4), files=changelog(entry(append_only=True), entry())),
        run_folder([], [agentic_row(conc=conc, dataset=data) for conc, data in enumerate(datasets, 1)]),
    ):
        result = sqlite.run("ingest", "--dir", folder)
        assert (result.code, result.rules("error")) == (1, ["run-metadata"])


def test_run_statistics_of_clusters_add_up_by_hardware(db, run_folder):
    counts = {"h200-dgxc": (3, 4), "h200-cw": (1, 2), "b200": (0, 0), "mi355x": (5, 2), "tpu9": (1, 1)}
    stats = {label: {"n_success": good, "total": total} for label, (good, total) in counts.items()}
    result = db.ingest(run_folder(curve(4), files={"run-stats/run_stats.json": stats}), code=1)
    assert sorted(db.query("select hardware, succeeded, total from run_stats")) == [
        ("b200", 0, 0),
        ("h200", 4, 6),
        ("tpu9", 1, 1),
    ]
    assert "`mi355x`" in result.findings(rule="run-stats")[0]["message"]
    assert result.json["unmapped"]["hardware"] == ["tpu9"]


def test_evals_without_lengths_do_not_multiply(db, run_folder):
    folder = run_folder(files=collected_eval(isl="0", osl="0"))
    assert [db.ingest(folder).json["new"] for _ in range(2)] == [1, 0]
    assert db.query("select isl, osl from evals") == [(0, 0)]


def test_a_batched_eval_gives_a_row_and_samples_for_each_concurrency(db, run_folder):
    files = {"eval_a/meta_env.json": eval_metadata(**batch(4, 8))}
    for conc, score in (4, 0.91), (8, 0.97):
        lines = [json.dumps({"doc_id": doc, "answer": f"{conc}\0"}) for doc in (0, 1, 0)]
        files[f"eval_a/results_2026-01-01T00-00-00_conc{conc}.json"] = eval_result(score, task="GSM8K")
        files[f"eval_a/samples_gsm8k_2026-01-01T00-00-00_conc{conc}.jsonl"] = "\r\n".join([*lines, '{"doc'])
    files["eval_a/samples_gsm8k_cot_2026-01-01T00-00-00_conc4.jsonl"] = '{"doc_id": 9}'
    result = db.ingest(run_folder(files=files), code=1)
    assert db.query("select task, conc from evals order by id") == [("gsm8k", 4), ("gsm8k", 8)]
    assert [metrics["em_strict"] for metrics in db.metrics("evals")] == [0.91, 0.97]
    samples = db.query(
        "select conc, doc_id, cast(record as text) from eval_samples join evals on id = eval_id"
    )
    assert sorted((conc, doc, json.loads(record)["answer"]) for conc, doc, record in samples) == [
        (conc, doc, f"{conc}\0") for conc in (4, 8) for doc in (0, 1)
    ]
    assert [finding["line"] for finding in result.findings(rule="attachment")] == [4, 4]


def test_a_rerun_eval_counts_once_but_another_job_with_the_same_metadata_is_kept(sqlite, run_folder):
    name = "eval_dsr1_8k1k_fp8_vllm_tp8-ep{}_disagg-false_spec-none_conc32_h200_{}"
    files = eval_files(name.format(1, 0), eval_result(0.5)) | eval_files(name.format(1, 1), day=2)
    result = sqlite.ingest(run_folder(files=files | eval_files(name.format(8, 0), eval_result(0.93))))
    assert "missing-artifact" in result.rules("warning")  # the aggregate
    assert sorted(metrics["score"] for metrics in sqlite.metrics("evals")) == [0.93, 0.95]


def test_logs_and_traces_are_attached_by_name(db, run_folder, tmp_path):
    files = {"server_logs_job0/server.log": b"up\0\xff", "server_logs_other/server.log": "no such job"}
    folder = run_folder([], [agentic_row(conc=1), agentic_row(conc=2)], files=files)
    shutil.rmtree(folder / "agentic_job1")
    (tmp_path / "private").write_text("not part of the run")
    (folder / "server_logs_job0/link.log").symlink_to(tmp_path / "private")
    assert "1 agentic row" in db.ingest(folder, code=1).findings(rule="attachment")[0]["message"]
    stored = db.query("select conc, kind, path, content from attachments join benchmarks using (run_id, job)")
    assert sorted((*key, gzip.decompress(content)) for *key, content in stored) == [
        (1, "log", "server.log", b"up\0\xff"),
        (1, "trace", "aiperf_artifacts/profile_export_aiperf.json", b"{}"),
    ]


def test_a_reused_folder_says_where_it_came_from(db, run_folder):
    reuse = {"source_run_id": "11", "source_run_attempt": "2", "source_head_sha": "c" * 40}
    reuse |= {"source_pr_number": "7", "ingest_run_id": "22"}
    folder = run_folder(curve(4), files={"reused-ingest-metadata/reuse_source_run.json": reuse})
    db.ingest(folder, "--date", "2026-03-01T23:30-05:00")
    stored = db.query(
        "select source_run, attempt, commit_sha, pull_request, merge_run, cast(date as text) from runs"
    )
    assert stored == [("11", 2, "c" * 40, 7, "22", "2026-03-02")]
    for contradiction in ["--source-run", 12], ["--commit", "d" * 40]:
        assert db.run("ingest", "--dir", folder, *contradiction).rules("error") == ["ingest-attribution"]


def test_the_default_database_is_a_file_here_and_a_dry_run_writes_none(run_folder, tmp_path):
    folder = run_folder(curve(4))
    assert "Nothing was written" in run_task("ingest", "--dir", folder, "--dry", cwd=tmp_path).out
    assert not (tmp_path / "results.db").exists()
    assert (
        "1 fixed-sequence, 0 agentic and 0 eval rows, 1 new"
        in run_task("ingest", "--dir", folder, cwd=tmp_path).out
    )
    assert (tmp_path / "results.db").exists()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "Nothing was named"),
        (["--dir", "absent"], "does not exist"),
        (["--dir", ".", "--date", "01/02/2026"], "`--date`"),
        (["--dir", ".", "--commit", "main"], "`--commit`"),
        (["--dir", ".", "--db", "mysql://host/name"], "no SQLite file or PostgreSQL"),
        (["--source-run", "x"], "whole number"),
        (["--source-run", "1", "--attempt", "2"], "go with `--dir`"),
        (["--source-run", "1", "--payload", "event.json"], "cannot go with"),
    ],
)
def test_wrong_usage_is_explained(tmp_path, flags, cause):
    result = run_task("ingest", *flags, cwd=tmp_path)
    assert result.code == 2
    assert cause in result.err


def test_a_number_that_no_column_holds_is_an_error_and_no_crash(db, run_folder):
    reuse = {"reused-ingest-metadata/reuse_source_run.json": {"source_pr_number": 10**30}}
    assert db.run("ingest", "--dir", run_folder(curve(4), files=reuse)).rules("error") == ["database"]


@pytest.mark.parametrize("strict", [None, float("nan")])
def test_a_flexible_score_does_not_stand_in_for_a_broken_strict_one(sqlite, run_folder, strict):
    result = eval_result(filters={"strict-match": strict, "flexible-extract": 0.99})
    done = sqlite.ingest(run_folder(curve(4), files=eval_files("eval_a", result)), code=1).json
    assert (done["rows"]["eval"], done["skipped"]) == (0, {"invalid row": 1})


def test_no_sound_row_is_left_out_in_silence(sqlite, run_folder):
    two_images = run_folder([*curve(4), *curve(4, image="other:v2")])
    two_labels = run_folder(files=eval_files("eval_a", hw="h200") | eval_files("eval_b", hw="h200-lab"))
    evals_only = run_folder(curve(4), files=collected_eval() | changelog(entry(evals_only=True)))
    assert [sqlite.run("ingest", "--dir", run).json["new"] for run in (two_images, two_labels)] == [2, 2]
    assert "skipped-rows" in sqlite.ingest(evals_only).rules("warning")


def test_a_run_that_another_merge_reuses_ranks_by_that_merge(sqlite, run_folder):
    first = run_folder(curve(4))
    sqlite.ingest(first, "--source-run", 1, "--merge-run", 11, "--date", "2020-01-01")
    sqlite.ingest(run_folder(curve(4)), "--source-run", 2, "--date", "2020-01-02")
    for merge, published in (11, ("2", 4)), (12, ("1", 4)):
        sqlite.ingest(first, "--source-run", 1, "--merge-run", merge)
        assert sqlite.published() == [published]


def test_a_merge_run_alone_is_the_source_only_if_the_folder_names_none(sqlite, run_folder):
    reuse = {"reused-ingest-metadata/reuse_source_run.json": {"source_run_id": "11"}}
    for files, runs in (reuse, ("11", "22")), ({}, ("22", None)):
        done = sqlite.ingest(
            run_folder(curve(4), files=files), "--merge-run", 22, "--date", "2026-01-01"
        ).json
        assert (done["source_run"], done["merge_run"]) == runs

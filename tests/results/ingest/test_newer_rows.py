"""Names, fields and artifacts that InferenceX has gained since August 2026, or may gain yet."""

from tests.support.artifacts import agentic_row, fixed_row, write_files
from tests.support.results import curve

VIDEO = {f"h3-results-1-1-{'f' * 64}/clip.json": {"frames": 9}, "video-sweep-manifest/manifest.json": {}}


def multi_node(**changes):
    roles = {f"{role}_{size}": 1 for role in ("prefill", "decode") for size in ("tp", "ep", "num_workers")}
    return fixed_row(is_multinode=True, disagg=True, **roles | changes)


def test_an_unknown_model_or_hardware_is_published_under_its_own_name(db, run_folder):
    db.ingest(run_folder(curve(4)), "--source-run", 1)
    newer = [*curve(4, infmax_model_prefix="dsr9"), *curve(4, hw="cluster:x900-lab")]  # of R1's checkpoint
    unmapped = db.ingest(run_folder(newer), "--source-run", 2).json["unmapped"]
    assert (unmapped["models"], unmapped["hardware"]) == (["dsr9"], ["cluster:x900-lab"])
    joins = "join benchmarks on benchmarks.id = benchmark_id join configs on configs.id = config_id"
    names = db.query(f"select model, hardware from latest {joins} order by 1, 2")
    assert names == [("dsr1", "h200"), ("dsr1", "x900"), ("dsr9", "h200")]


def test_the_newer_models_clusters_and_fields_need_no_setting(sqlite, run_folder):
    prefixes = ["dsv41flash", "glm5.3", "glm5.3flash", "kimik3.1", "minimaxm31flash", "musespark"]
    fields = {"hw": "cluster:a100-cw", "run_attempt": 2, "decode_allocated_cpu_dram_gb": 500}
    rows = [agentic_row(infmax_model_prefix=prefix, **fields) for prefix in prefixes]
    result = sqlite.ingest(run_folder([], rows, {"job_event_job0/event.json": {"status": "done"}}))
    assert "unmapped-name" not in result.rules()
    assert sqlite.column("select model from configs order by model") == prefixes


def test_dwdp_tells_points_apart_and_multiplies_the_prefill_gpus(db, run_folder):
    folder = run_folder([multi_node(), multi_node(prefill_dwdp_size=4)])
    assert (db.ingest(folder).json["new"], db.ingest(folder).json["new"], len(db.published())) == (2, 0, 2)
    stored = "select prefill_dwdp, prefill_gpus from benchmarks join configs on configs.id = config_id"
    assert sorted(db.query(stored)) == [(1, 1), (4, 4)]


def test_an_aggregated_worker_is_counted_once(sqlite, run_folder):
    counts = {"num_aggregate_gpu": 16, "num_prefill_gpu": 16, "num_decode_gpu": 0}
    sqlite.ingest(run_folder([multi_node(decode_num_workers=0, prefill_tp=8, **counts)]))
    assert sqlite.query("select prefill_gpus, decode_workers from configs") == [(16, 0)]
    assert "num_aggregate_gpu" not in sqlite.metrics()[0]


def test_video_results_are_said_to_be_unchecked(repo, github, run_folder):
    folder = run_folder(curve(4), files=VIDEO)
    run = github.add_push_run(github.main, artifacts=folder)
    for source in ("--dir", folder), ("--run", run.id):
        result = repo.run("artifacts", *source, "--format", "json")
        assert (result.code, result.rules()) == (0, ["video-results"])
    assert "The video results were not checked." in repo.run("artifacts", "--dir", folder).out


def test_a_run_of_videos_alone_is_not_called_sound(repo, tmp_path):
    result = repo.run("artifacts", "--dir", write_files(tmp_path / "run", VIDEO), "--format", "json")
    assert (result.code, "video results" in result.findings("error")[0]["message"]) == (1, True)

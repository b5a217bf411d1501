import pytest

from tests.support.artifacts import agentic_row, eval_files, fixed_row, write_large_run
from tests.support.results import changelog, curve, entry
from tests.support.running import run_task


@pytest.fixture
def published(sqlite, run_folder):
    sqlite.ingest(run_folder(curve(4, 8, 16), files=changelog()), "--source-run", 1)
    return sqlite


def results(outcome):
    return {point["conc"]: point["result"] for point in outcome.json["points"]}


def test_points_meet_their_published_twins_even_if_those_were_reused(db, run_folder):
    db.ingest(run_folder(curve(4, 8, 16, scale=9)), "--source-run", 1, "--date", "2026-01-01")
    db.ingest(run_folder(curve(4, 8, 16)), "--source-run", 2, "--merge-run", 3)
    newer = {"image": "newer", "recipe_fingerprint": "f"}
    rows = [*curve(4, scale=0.9, **newer), *curve(8, scale=0.95, **newer), *curve(16, 32, scale=1.2, **newer)]
    result = db.run("compare", "--dir", run_folder(rows))
    assert results(result) == {4: "regression", 8: "same", 16: "improved", 32: "new"}
    assert result.json["points"][0]["baseline"] == {"throughput": 400, "interactivity": 100, "run": "2"}
    assert (result.code, result.rules(), result.json["regressions"]) == (0, ["regression"], 1)


def test_a_gain_in_throughput_does_not_hide_a_fall_in_interactivity(published, run_folder):
    folder = run_folder([fixed_row(conc=4, tput_per_gpu=900, median_intvty=50)])
    assert results(published.run("compare", "--dir", folder)) == {4: "regression"}


def test_the_tolerance_is_a_flag_or_a_setting_and_strict_fails(published, run_folder, repo):
    flags = "compare", "--dir", run_folder(curve(4, 8, 16, scale=0.9)), "--strict"
    assert published.run(*flags).code == 1
    assert published.run(*flags, "--tolerance", "12%").code == 0
    repo.write({"configs/sweepgate.yaml": "results: {tolerance-percent: 12}"})
    assert published.run(*flags, cwd=repo.path).code == 0
    assert published.run(*flags, "--tolerance", "0", cwd=repo.path).code == 1


def test_a_new_topology_is_set_against_the_front(published, run_folder):
    folder = run_folder([fixed_row(tp=2, tput_per_gpu=660, median_intvty=75)])
    [point] = published.run("compare", "--dir", folder).json["points"]
    assert (point["result"], point["change_percent"]["front"]) == ("new", 10)


def test_a_new_version_of_an_offload_backend_is_the_same_point(sqlite, run_folder):
    def offloading(version):
        backend = {"name": "lmcache", "version": version}
        return run_folder([], [agentic_row(kv_offloading="dram", kv_offload_backend=backend)])

    sqlite.ingest(offloading("1"))
    assert results(sqlite.run("compare", "--dir", offloading("2"))) == {4: "same"}


def test_points_that_the_run_would_drop_are_named_unless_it_is_append_only(published, run_folder):
    result = published.run("compare", "--dir", run_folder(curve(4, 8), files=changelog()))
    assert ([point["conc"] for point in result.json["dropped"]], result.rules()) == (
        [16],
        ["dropped-points"],
    )
    appended = run_folder(curve(32), files=changelog(entry(append_only=True)))
    assert published.run("compare", "--dir", appended).rules() == []


def markdown(db, folder):
    return run_task("compare", "--dir", folder, "--db", db.url, "--format", "markdown", cwd=db.folder).out


def test_markdown_marks_regressions_and_keeps_artifact_text_as_text(published, run_folder):
    comment = markdown(published, run_folder([*curve(4, scale=0.5), *curve(4, spec_decoding="<b>|@all")]))
    [row] = [line for line in comment.splitlines() if "REGRESSION" in line]
    assert "400.0 → 200.0 (-50.0%)" in row
    assert "&lt;B&gt;\\|@\u200bALL" in comment


def test_a_large_run_fits_a_comment_and_its_regressions_come_first(sqlite, run_folder, tmp_path):
    sqlite.ingest(run_folder([fixed_row(hw="mi355x", conc=9, tput_per_gpu=9000)]))
    comment = markdown(sqlite, write_large_run(tmp_path / "large", 1000))
    assert len(comment) < 65_536
    assert comment.count("REGRESSION") == 1
    assert "Not shown: 900 points" in comment


def test_a_run_is_downloaded(published, run_folder, repo, github):
    run = github.add_sweep(github.propose(), artifacts=run_folder(curve(4, scale=0.5)))
    assert results(published.run("compare", "--run", run.id, cwd=repo.path)) == {4: "regression"}


def test_nothing_to_compare_is_not_a_pass(sqlite, run_folder):
    assert sqlite.run("compare").code == 2
    assert sqlite.run("compare", "--dir", run_folder(files=eval_files("eval_a"))).code == 1
    assert sqlite.run("compare", "--dir", run_folder(curve(4))).rules() == ["database"]
    assert not (sqlite.folder / "results.db").exists()

"""A published point leaves only for one of four reasons."""

import json

import pytest

from tests.support import samples
from tests.support.artifacts import agentic_row, write_files
from tests.support.results import CHANGELOG_FILE, changelog, curve, entry

KEY, SIBLING = "dsr1-fp8-h200-vllm", "dsr1-fp8-h200-vllm-ab"
FIVE = (1, 2, 4, 8, 16)
APPENDED = changelog(entry(append_only=True))


def naming(*keys, **flags):
    return changelog(entry(config_keys=list(keys), **flags))


def stats(succeeded, total, hardware="h200"):
    return {"run-stats/run_stats.json": {hardware: {"n_success": succeeded, "total": total}}}


def ingest(db, folder, run, *more, code=0, **how):
    return db.ingest(folder, "--source-run", run, "--date", f"2026-01-{run:02}", *more, code=code, **how)


def dropped(result):
    return sorted((point["conc"], point["reason"]) for point in result.json["dropped"])


def concs(db):
    return sorted(conc for _, conc in db.published())


@pytest.fixture
def five(db, run_folder):
    ingest(db, run_folder(curve(*FIVE), files=changelog()), 1)
    return db


def test_a_complete_narrower_sweep_drops_the_rest_and_names_them(five, run_folder):
    result = ingest(five, run_folder(curve(2, 4, 8, image="newer"), files=changelog()), 2)
    assert five.published() == [("2", 2), ("2", 4), ("2", 8)]
    assert dropped(result) == [(conc, "a complete sweep of its config no longer has it") for conc in (1, 16)]
    assert {(point["key"], point["run"]) for point in result.json["dropped"]} == {(KEY, "1")}
    assert "dropped-points" in result.rules("warning")
    assert five.column("select count(*) from benchmarks") == [8]


@pytest.mark.parametrize(
    ("rows", "files", "flags", "code"),
    [
        pytest.param(curve(4), changelog() | stats(1, 5), [], 1, id="most jobs failed"),
        pytest.param(curve(4, 8), changelog() | stats(2, 3), [], 0, id="one job failed"),
        pytest.param(curve(4, 8), changelog() | stats(0, 0), [], 0, id="its jobs were not counted"),
        pytest.param(curve(4, 8), {CHANGELOG_FILE: '{"entries": [{"app'}, [], 1, id="cut-short metadata"),
        pytest.param(curve(4, 8, image="other"), APPENDED, [], 0, id="append-only on another image"),
        pytest.param(curve(4, 8), changelog(), ["--attempt", 2], 0, id="a later attempt"),
        pytest.param(curve(1), changelog(), [], 0, id="trimmed"),
        pytest.param(curve(4, 8), {}, [], 0, id="no changelog"),
        pytest.param(
            curve(4, 8), naming(KEY, scenario_type=["agentic-coding"]), [], 0, id="another scenario"
        ),
        pytest.param(curve(4, 8), changelog() | {"bmk_job0/.point": "{}"}, [], 0, id="swept by hand"),
    ],
)
def test_a_sweep_that_is_not_shown_complete_loses_no_point(five, run_folder, rows, files, flags, code):
    result = ingest(five, run_folder(rows, files=files), 2, *flags, code=code)
    again = [row["conc"] for row in rows]
    assert five.published() == sorted(("2" if conc in again else "1", conc) for conc in FIVE)
    assert result.json["dropped"] == []


@pytest.mark.parametrize("order", [(1, 2), (2, 1)])
def test_an_attempt_with_only_the_job_that_ran_again_adds_to_the_first(db, run_folder, order):
    folders = {1: run_folder(curve(*FIVE), files=changelog()), 2: run_folder(curve(4, scale=2))}
    for attempt in order:
        ingest(db, folders[attempt], 1, "--attempt", attempt)
    joins = "join benchmarks on benchmarks.id = benchmark_id join runs on runs.id = run_id"
    published = db.query(f"select conc, attempt from latest {joins} order by conc")
    assert published == [(conc, 2 if conc == 4 else 1) for conc in FIVE]


def test_a_sibling_on_the_same_line_takes_nothing_even_with_the_same_rows(five, run_folder):
    assert ingest(five, run_folder(curve(4, 32), files=naming(SIBLING)), 2).json["dropped"] == []
    assert concs(five) == [1, 2, 4, 4, 8, 16, 32]


def test_a_point_of_either_of_two_configs_leaves_only_once_both_are_swept(db, run_folder):
    ingest(db, run_folder(curve(*FIVE), files=naming(KEY, SIBLING)), 1)
    assert dropped(ingest(db, run_folder(curve(1, 2), files=changelog()), 2)) == []
    assert len(dropped(ingest(db, run_folder(curve(1, 2), files=naming(KEY, SIBLING)), 3))) == 3


def test_entries_for_other_hardware_leave_no_doubt_about_a_rows_config(db, run_folder):
    ingest(db, run_folder([*curve(4), *curve(8, hw="b200")], files=naming(KEY, "dsr1-fp8-b200-vllm")), 1)
    assert db.column("select config_key from benchmarks order by conc") == [KEY, "dsr1-fp8-b200-vllm"]


def test_a_sweep_of_one_scenario_leaves_the_other(db, run_folder):
    agentic = [agentic_row(conc=64)]
    ingest(db, run_folder(curve(*FIVE), agentic, files=changelog()), 1)
    ingest(db, run_folder(curve(1, 2), files=naming(KEY, scenario_type=["fixed-seq-len"])), 2)
    assert concs(db) == [1, 2, 64]


def test_of_two_recipes_at_one_place_a_lone_new_row_replaces_neither(sqlite, run_folder):
    both = [*curve(4, recipe_fingerprint="a"), *curve(4, recipe_fingerprint="b")]
    ingest(sqlite, run_folder(both, files=changelog()), 1)
    ingest(sqlite, run_folder(curve(4, recipe_fingerprint="c", image="newer"), files=changelog()), 2)
    assert sqlite.published() == [("1", 4), ("1", 4), ("2", 4)]


def test_an_appended_recipe_stands_beside_the_one_at_its_place(sqlite, run_folder):
    ingest(sqlite, run_folder(curve(4, recipe_fingerprint="a"), files=changelog()), 1)
    ingest(sqlite, run_folder(curve(4, recipe_fingerprint="b"), files=APPENDED), 2)
    assert sqlite.published() == [("1", 4), ("2", 4)]
    assert sqlite.column("select distinct source_run from latest join runs on id = snapshot_run_id") == ["2"]


def test_replace_hands_over_the_lines_that_the_run_has_and_no_others(five, run_folder):
    ingest(five, run_folder(curve(64, isl=1024)), 2)
    folder = run_folder(curve(4), files=naming(SIBLING))
    rehearsed = ingest(five, folder, 3, "--replace", "--dry")
    assert len(five.published()) == 6
    result = ingest(five, folder, 3, "--replace")
    assert [conc for conc, _ in dropped(result)] == [1, 2, 8, 16]
    assert dropped(rehearsed) == dropped(result)
    ingest(five, folder, 3)
    assert five.published() == [("2", 64), ("3", 4)]


def test_a_retired_config_leaves_and_its_sibling_stays(five, run_folder):
    ingest(five, run_folder(curve(32), files=naming(SIBLING)), 2)
    result = ingest(five, run_folder(files=naming(KEY, retired=True)), 3)
    assert dropped(result) == [(conc, "its config is retired") for conc in FIVE]
    assert five.published() == [("2", 32)]


def test_a_retirement_without_a_run_is_carried_out_by_the_next_ingest(five, repo, run_folder):
    retirement = {"config-keys": [KEY], "description": ["Gone"], "pr-link": "XXX", "retired": True}
    repo.append(samples.CHANGELOG_PATH, f"\n- {json.dumps(retirement)}\n")
    assert len(ingest(five, run_folder(curve(32, hw="b200")), 2, cwd=repo.path).json["dropped"]) == 5


def test_made_up_rows_never_replace_measured_ones_in_either_order(five, run_folder):
    made_up = run_folder([*curve(4, 32, sample=True), *curve(64, isl=1024, sample=True)], files=changelog())
    ingest(five, made_up, 2, "--replace")
    assert five.published() == [*(("1", conc) for conc in FIVE), ("2", 64)]
    compared = five.run("compare", "--dir", run_folder(curve(64, isl=1024))).json["points"]
    assert [point["baseline"] for point in compared] == [None]
    assert ingest(five, made_up, 1, code=1).rules("error") == ["ingest-attribution"]
    five.ingest(run_folder(curve(128, isl=1024)), "--source-run", 3, "--date", "2025-01-01")
    assert concs(five) == [*FIVE, 128]


def test_the_same_run_with_a_corrected_label_replaces_its_rows(five, run_folder):
    result = ingest(five, run_folder(curve(*FIVE, tp=4, scale=2), files=changelog()), 1)
    assert (result.json["new"], result.json["updated"], len(result.json["dropped"])) == (0, 5, 5)
    assert five.column("select prefill_tp from benchmarks join configs on configs.id = config_id") == [4] * 5


def test_the_same_run_with_fewer_artifacts_loses_nothing(five, run_folder):
    ingest(five, run_folder(curve(1, 2), files=changelog()), 1)
    assert concs(five) == list(FIVE)


def test_on_one_day_the_later_start_wins(db, run_folder):
    db.ingest(run_folder(curve(4)), "--source-run", 1, "--date", "2026-01-01T12:00Z")
    db.ingest(run_folder(curve(4)), "--source-run", 2, "--date", "2026-01-01T13:00+02:00")
    assert db.published() == [("1", 4)]


def test_a_date_in_the_future_is_refused(sqlite, run_folder):
    result = sqlite.run("ingest", "--dir", run_folder(curve(4)), "--date", "2962-08-01")
    assert (result.code, "in the future" in result.text) == (2, True)


def test_a_corrected_date_puts_the_run_in_its_place(five, run_folder):
    folder = run_folder(curve(2, 4), files=changelog())
    ingest(five, folder, 2)
    five.ingest(folder, "--source-run", 2, "--date", "2025-12-01")
    assert five.published() == [("1", conc) for conc in FIVE]
    days = five.column("select cast(date as text) from availability order by date")
    assert days == ["2025-12-01", "2026-01-01"]


def test_a_folder_without_a_date_supersedes_nothing_until_it_gets_one(five, run_folder):
    before, folder = five.contents(), run_folder(curve(4, scale=2))
    result = five.run("ingest", "--dir", folder)
    assert (result.code, five.contents()) == (2, before)
    assert "`--date`" in result.findings("error")[0]["fix"]
    five.ingest(folder, "--date", "2026-02-01")
    assert [conc for run, conc in five.published() if run != "1"] == [4]


def test_a_folder_without_a_date_gives_way_to_a_dated_run_that_comes_later(sqlite, run_folder):
    sqlite.ingest(run_folder(curve(4, 8), files=changelog()))
    ingest(sqlite, run_folder(curve(4, 16, scale=2), files=changelog()), 1)
    assert [(run == "1", conc) for run, conc in sqlite.published()] == [(True, 4), (True, 16), (False, 8)]


def test_a_folder_is_dated_by_its_rows_or_ranked_by_its_run_id(five, run_folder):
    five.ingest(run_folder(curve(4, measured_at="2025-06-01T10:00:00Z")))
    five.ingest(run_folder(curve(4, measured_at="2999-06-01T10:00:00Z")), code=2)
    assert {run for run, _ in five.published()} == {"1"}
    five.ingest(run_folder(curve(4)), "--source-run", 2)
    assert ("2", 4) in five.published()


def test_result_files_are_read_whatever_the_case_of_their_ending(sqlite, tmp_path):
    stats = {"h200": {"n_success": 1, "total": 1}}
    write_files(tmp_path / "run", {"bmk_a/ROW.JSON": curve(4)[0], "run-stats/STATS.JSON": stats})
    assert sqlite.ingest(tmp_path / "run").json["new"] == 1


def test_a_slip_in_a_frameworks_name_is_reported(sqlite, run_folder):
    result = sqlite.ingest(run_folder(curve(4, framework="vllm.")))
    assert result.json["unmapped"]["frameworks"] == ["vllm."]
    assert "Did you mean `vllm`?" in result.findings(rule="unmapped-name")[0]["fix"]

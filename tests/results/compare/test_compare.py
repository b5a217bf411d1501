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
    assert (result.code, result.rules(), result.json["regressions"]) == (0, ["inconclusive"], 1)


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
    assert comment.index("REGRESSION") < comment.index("400.0 → 200.0 (-50.0%)")
    assert "&lt;B&gt;\\|@\u200bALL" in comment


def test_a_large_run_fits_a_comment_and_its_regressions_come_first(sqlite, run_folder, tmp_path):
    sqlite.ingest(run_folder([fixed_row(hw="mi355x", conc=9, tput_per_gpu=9000)]))
    comment = markdown(sqlite, write_large_run(tmp_path / "large", 1000))
    assert len(comment) < 65_536
    assert comment.count("REGRESSION") == 1
    assert "9,000.0 → " in comment
    assert "Not shown: 900 points" in comment


def test_a_run_is_downloaded(published, run_folder, repo, github):
    run = github.add_sweep(github.propose(), artifacts=run_folder(curve(4, scale=0.5)))
    assert results(published.run("compare", "--run", run.id, cwd=repo.path)) == {4: "regression"}


def test_nothing_to_compare_is_not_a_pass(sqlite, run_folder):
    assert sqlite.run("compare").code == 2
    assert sqlite.run("compare", "--dir", run_folder(files=eval_files("eval_a"))).code == 1
    assert sqlite.run("compare", "--dir", run_folder(curve(4))).rules() == ["database"]
    assert not (sqlite.folder / "results.db").exists()


def judged(db, folder, *flags):
    [found] = db.run("compare", "--dir", folder, *flags).json["curves"]
    return found


def test_a_curve_gets_a_verdict_with_its_change_and_interval(published, run_folder):
    found = judged(published, run_folder(curve(4, 8, 16, scale=0.9)))
    assert (found["verdict"], found["change"], found["points"]) == ("regression", -10, 3)
    assert found["interval"] == pytest.approx([-15, -4.8], abs=0.1)
    assert found["noise"] == {"percent": 5, "repeats": 0}
    assert judged(published, run_folder(curve(4, 8, 16, scale=1.1)))["verdict"] == "improvement"
    assert judged(published, run_folder(curve(4, 8, 16, spec_decoding="mtp")))["verdict"] == "unknown"


def test_the_noise_is_that_of_the_hardwares_repeats_and_not_of_changes_of_image(sqlite, run_folder):
    for day, wobble in enumerate((1, -1, 1, -1), 1):
        rows = [
            *curve(1, 2, 4, 8, scale=1 + 0.002 * wobble),
            *curve(1, 2, 4, 8, scale=1 + 0.1 * wobble, hw="mi300x"),
            *curve(1, 2, 4, 8, scale=day, hw="b200", image=f"image:{day}"),
        ]
        sqlite.ingest(run_folder(rows), "--date", f"2026-01-0{day}")
    rows = [*curve(4, scale=0.92), *curve(1, 2, 4, 8, scale=0.8, hw="mi300x"), *curve(4, scale=4, hw="b200")]
    curves = sqlite.run("compare", "--dir", run_folder(rows)).json["curves"]
    assert [(found["hardware"], found["verdict"], found["noise"]["repeats"]) for found in curves] == [
        ("h200", "regression", 12),
        ("mi300x", "unknown", 12),
        ("b200", "unchanged", 0),
    ]


def test_one_wild_point_is_named_with_its_runner_and_fails_nothing(published, run_folder):
    rows = [*curve(4, 16), *curve(8, scale=0.4, runner="h200-lab_3")]
    result = published.run("compare", "--dir", run_folder(rows), "--strict")
    assert (result.code, result.rules(), result.json["curves"][0]["verdict"]) == (0, ["outlier"], "unchanged")
    assert "conc 8 fell by 60% on h200-lab_3" in result.findings()[0]["message"]


def test_a_regression_is_not_hidden_by_running_on_faster_machines(sqlite, run_folder):
    def night(*slow, scale=1.0):
        machines = {True: ("slow_1", 0.93 * scale), False: ("fast_1", scale)}
        rows = [(conc, *machines[conc in slow]) for conc in range(1, 7)]
        return run_folder([curve(conc, scale=speed, runner=name)[0] for conc, name, speed in rows])

    for day, slow in enumerate([(1, 2, 3), (4, 5, 6), (1, 2, 3), (1, 2, 3, 4, 5, 6)], 1):
        sqlite.ingest(night(*slow), "--date", f"2026-01-0{day}")
    found = judged(sqlite, night(scale=0.92))
    assert (found["verdict"], round(found["as_measured"])) == ("regression", -1)
    assert found["change"] == pytest.approx(-8, abs=1)
    assert "faster and slower machines" in found["reason"]
    assert judged(sqlite, night())["verdict"] == "unchanged"


def test_agentic_users_who_wait_longer_for_the_first_token_are_a_regression(sqlite, run_folder):
    def replays(speed, **changes):
        rows = [agentic_row(1000.0 * conc, conc=conc, **changes) for conc in (2, 4, 8)]
        for row in rows:
            row["request_metrics"]["latency"]["e2e_norm_intvty"] = {"p90": speed / row["conc"]}
        return run_folder([], rows)

    sqlite.ingest(replays(80))
    found = judged(sqlite, replays(40))
    assert (found["verdict"], found["measure"], found["change"]) == (
        "regression",
        "normalised interactivity",
        -50,
    )
    assert judged(sqlite, replays(40, tp=4))["verdict"] == "regression"


def test_a_row_that_has_only_a_label_gets_its_machine_from_its_artifacts_name(published, run_folder):
    folder = run_folder([*curve(4, 8, 16), *curve(32, runner="stated")])
    ends = {1: "conc8_h200-lab_03", 2: "conc16x32_h200-lab_4_recipe-0123456789abcdef", 3: "conc32_other_1"}
    for number, end in ends.items():
        (folder / f"bmk_job{number}").rename(folder / f"bmk_dsr1_conc8_fp8_vllm_tp8_spec-none_{end}")
    points = published.run("compare", "--dir", folder).json["points"]
    assert [point["runner"] for point in points] == ["h200", "h200-lab_03", "h200-lab_4", "stated"]


def test_other_topologies_meet_at_equal_interactivity_unless_they_only_join_the_curve(published, run_folder):
    slower = curve(4, 8, 16, scale=0.85, tp=4)
    found = judged(published, run_folder(slower))
    assert (found["verdict"], found["change"]) == ("regression", -15)
    assert judged(published, run_folder(curve(64, 128, tp=4)))["verdict"] == "unknown"
    assert judged(published, run_folder([*slower, *curve(4, 8, 16)]))["verdict"] == "unchanged"
    appended = changelog(entry(append_only=True))
    assert judged(published, run_folder(slower, files=appended))["verdict"] == "unknown"
    assert judged(published, run_folder(curve(4, 8, 16, scale=2, tp=4), files=appended))["change"] == 100


def test_held_points_are_listed_but_earn_no_verdict(published, run_folder):
    rows = curve(4, 8, 16, scale=2, num_requests_total=100, num_requests_successful=10)
    result = published.run("compare", "--dir", run_folder(rows)).json
    assert (result["curves"][0]["verdict"], [bool(p["held"]) for p in result["points"]]) == (
        "unknown",
        [True] * 3,
    )


def test_samples_are_no_baseline_for_a_measurement(sqlite, run_folder):
    sqlite.ingest(run_folder(curve(4, 8, 16, scale=2, sample=True)))
    assert judged(sqlite, run_folder(curve(4, 8, 16)))["verdict"] == "unknown"


def test_a_sweep_that_leaves_out_the_best_topology_is_not_called_unchanged(sqlite, run_folder):
    rest = curve(4, 8, 16)
    sqlite.ingest(run_folder([*rest, *curve(4, 8, 16, tp=4, scale=2)], files=changelog()))
    found = judged(sqlite, run_folder(rest, files=changelog()))
    assert (found["verdict"], found["change"], "lacks the points" in found["reason"]) == (
        "unknown",
        -50,
        True,
    )


def test_carried_copies_of_published_points_do_not_outvote_those_that_were_measured(sqlite, run_folder):
    sqlite.ingest(run_folder(curve(*range(1, 13))), "--source-run", 1)
    copies = curve(*range(1, 10), carried_from={"run": 1, "attempt": 1, "commit": "c" * 40})
    found = judged(sqlite, run_folder([*copies, *curve(10, 11, 12, scale=0.9)]))
    assert (found["verdict"], found["change"], found["points"]) == ("regression", -10, 3)
    assert judged(sqlite, run_folder(copies))["verdict"] == "unchanged"
    held = curve(10, 11, 12, num_requests_total=100, num_requests_successful=10)
    assert judged(sqlite, run_folder([*copies, *held]))["verdict"] == "unknown"


def test_a_curve_that_is_mostly_held_is_not_cleared_by_the_rest(published, run_folder):
    failing = curve(8, 16, num_requests_total=100, num_requests_successful=10)
    folder = run_folder([*curve(4), *failing])
    assert judged(published, folder)["verdict"] == "unknown"
    assert "1 unknown. Look also at 2 points held back." in markdown(published, folder)
    assert judged(published, run_folder([*curve(4, scale=0.5), *failing]))["verdict"] == "regression"

import pytest

from tests.support.results import curve

WHY = "date: 2026-08-01, reason: A faulty node"
POINT = "model: dsr1, hardware: h200, framework: vllm, precision: fp8, conc: '8'"


@pytest.fixture
def overrides(tmp_path):
    def write(text):
        (tmp_path / "overrides.yaml").write_text(text, "utf-8-sig", newline="\r\n")
        return "--overrides", tmp_path / "overrides.yaml"

    return write


def test_a_purged_run_is_removed_and_not_loaded_again(db, run_folder, overrides):
    db.ingest(run_folder(curve(4)), "--source-run", 1, "--date", "2026-01-01")
    before = db.contents()
    bad = run_folder(curve(8), files={"server_logs_job0/server.log": "up"})
    db.ingest(bad, "--source-run", 2)
    result = db.ingest(bad, "--source-run", 2, *overrides(f"- {{run: 2, purge: yes, {WHY}}}"))
    assert (result.json["new"], result.rules("warning")) == (0, ["dropped-points"])
    assert [point["reason"] for point in result.json["dropped"]] == ["an override purges it: A faulty node"]
    assert db.contents() | {"applied_overrides": []} == before


def test_purging_an_attempt_brings_back_the_one_before(db, run_folder, overrides):
    for attempt in 1, 2:
        db.ingest(run_folder(curve(attempt)), "--source-run", 1, "--attempt", attempt)
    other = run_folder(curve(4, hw="b200"))
    db.ingest(other, "--source-run", 2, *overrides(f"- {{run: '1', attempt: 2, purge: true, {WHY}}}"))
    assert db.published() == [("1", 1), ("2", 4)]


def test_a_purged_point_goes_with_its_log_but_a_fingerprinted_twin_stays(db, run_folder, overrides):
    logs = {f"server_logs_job{index}/server.log": "up" for index in range(3)}
    folder = run_folder([*curve(4, 8), *curve(8, recipe_fingerprint="f")], files=logs)
    db.ingest(folder, "--source-run", 1)
    flag = overrides(f"- {{run: 1, attempt: 1, purge: true, point: {{{POINT}, prefill-tp: 8}}, {WHY}}}")
    result = db.ingest(folder, "--source-run", 1, *flag).json
    assert (result["rows"]["fixed"], result["new"]) == (2, 0)
    assert db.query("select conc, fingerprint from benchmarks order by conc") == [(4, ""), (8, "f")]
    assert db.column("select job from attachments order by job") == ["job0", "job2"]


def test_a_point_that_matches_nothing_is_said(sqlite, run_folder, overrides):
    flag = overrides(f"- {{run: 1, attempt: 1, purge: true, point: {{{POINT}}}, {WHY}}}")
    result = sqlite.ingest(run_folder(curve(4)), "--source-run", 1, *flag)
    assert "matches no point" in result.findings("warning", "run-overrides")[0]["message"]


def test_the_repositorys_list_forces_a_conclusion(db, repo, run_folder):
    repo.write({"configs/run-overrides.yaml": f"- {{run: 1, conclusion: success, {WHY}}}"})
    db.ingest(run_folder(curve(4)), "--source-run", 1, cwd=repo.path)
    assert db.column("select conclusion from runs") == ["success"]


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        ("run: 1, purge: true, date: 2026-08-01", "reason"),
        ("run: 1, purge: true, reason: Bad, date: 01/02/2026", "date"),
        (f"run: 1, {WHY}", "either"),
        (f"run: 1, purge: true, atempt: 2, {WHY}", "atempt"),
        (f"run: 1, purge: true, attempt: null, {WHY}", "attempt"),
        (f"run: 1, purge: true, attempt: 1, point: null, {WHY}", "point"),
        (f"run: 1, purge: true, attempt: 1, point: {{conc: 8}}, {WHY}", "model, hardware"),
        (f"run: 1, purge: true, attempt: 1, point: {{{POINT}, prefil-tp: 8}}, {WHY}", "`prefill-tp`"),
    ],
)
def test_a_slip_in_the_list_stops_the_ingest_before_it_can_purge_too_much(
    sqlite, run_folder, overrides, item, cause
):
    result = sqlite.run("ingest", "--dir", run_folder(curve(4)), *overrides(f"# Reviewed.\n- {{{item}}}"))
    [finding] = result.findings("error", "run-overrides")
    assert (result.code, finding["line"]) == (1, 2)
    assert cause in finding["message"] + finding["fix"]


@pytest.mark.parametrize(
    ("item", "severity", "advice"),
    [
        ("run: 1234576, purge: true", "warning", "Did you mean `1234567`?"),
        ("run: 1234567, attempt: 2, purge: true", "warning", "attempts are: 1"),
        ("run: 99, purge: true", "error", "merge run. Name the run that measured the rows: 1234567"),
        (f"run: 1234567, attempt: 1, purge: true, point: {{{POINT}}}", "error", "`fingerprint`: 'f0'"),
        ("run: 1234567, release: true", "warning", "stored names"),
    ],
)
def test_an_override_that_misses_says_what_was_probably_meant(
    db, run_folder, overrides, item, severity, advice
):
    folder = run_folder(curve(8, recipe_fingerprint="f0"))
    flags = ["--source-run", 1234567, "--merge-run", 99, *overrides(f"- {{{item}, {WHY}}}")]
    result = db.ingest(folder, *flags, code=int(severity == "error"))
    assert advice in result.findings(severity, "run-overrides")[0]["fix"]
    assert (result.json["overrides"][0]["matched"], len(db.published())) == (None, 1)


def test_a_purge_still_says_what_it_matched_once_the_rows_are_gone(db, run_folder, overrides):
    db.ingest(run_folder(curve(4, 8)), "--source-run", 1)
    flag = overrides(f"- {{run: 1, attempt: 1, purge: true, point: {{{POINT}}}, {WHY}}}")
    for run in 2, 3:
        result = db.ingest(run_folder(curve(4, hw="b200")), "--source-run", run, *flag)
        assert result.json["overrides"] == [{"run": "1", "date": "2026-08-01", "matched": "1 point"}]
        assert result.findings("warning", "run-overrides") == []

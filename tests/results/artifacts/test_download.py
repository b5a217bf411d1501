import io
import json
import zipfile

import pytest

from sweepgate.core.errors import Refused
from sweepgate.results.artifacts.download import unpack
from sweepgate.scripts import calc_success_rate
from tests.support.artifacts import agentic_row, fixed_row, run_files, write_files
from tests.support.running import run_main


def zipped(*entries, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, data in entries:
            archive.writestr(name, data)
    return buffer


def link(name):
    entry = zipfile.ZipInfo(name)
    entry.external_attr = 0o120777 << 16
    return entry


@pytest.fixture
def sweep(github, tmp_path):
    logs = {"server_logs_x/server.log": "..."}
    folder = write_files(tmp_path / "uploads", run_files([fixed_row()], [agentic_row()]) | logs)
    return github.add_push_run(github.main, artifacts=folder)


def check(repo, sweep, *flags):
    return repo.run("artifacts", "--run", sweep.id, "--repo", "acme/bench", "--format", "json", *flags)


def test_only_what_validation_reads_is_fetched(repo, sweep, tmp_path):
    result = check(repo, sweep, "--out", tmp_path / "kept")
    assert (result.findings(), result.json["rows"]) == ([], {"fixed": 1, "agentic": 1, "eval": 0})
    assert "Downloading 4 artifacts" in result.err
    kept = {file.parent.name for file in (tmp_path / "kept").rglob("[!.]*.*")}
    assert kept == {"bmk_job0", "bmk_agentic_job0", "results_bmk", "run-stats"}
    assert check(repo, sweep, "--out", tmp_path / "kept").code == 2


def test_the_newest_upload_of_a_name_counts(repo, github, sweep):
    github.clock.advance(hours=1)
    github.runs.upload(sweep, "run-stats", {"run_stats.json": "{}"})
    assert [(f["path"], f["rule"]) for f in check(repo, sweep).findings()] == [
        ("run-stats/run_stats.json", "run-stats")
    ]


def test_a_large_run_is_read_from_its_aggregate(repo, github, tmp_path):
    folder = write_files(tmp_path / "uploads", run_files([fixed_row(conc=conc) for conc in range(1, 121)]))
    result = check(repo, github.add_push_run(github.main, artifacts=folder))
    assert (result.rules(), result.json["rows"]["fixed"]) == (["artifacts-skipped"], 120)
    assert len(github.requests) < 10


def test_a_wrong_digest_is_refused(repo, sweep):
    sweep.artifacts[1].digest = "sha256:" + "0" * 64
    result = check(repo, sweep)
    assert (result.code, result.rules()) == (1, ["bad-archive"])
    assert "GitHub lists sha256:000" in result.findings()[0]["message"]


def test_expiry_is_named_as_the_cause(repo, github, sweep):
    github.clock.advance(days=91)
    result = check(repo, sweep)
    assert (result.code, result.rules()[0]) == (1, "artifacts-expired")


def test_an_artifacts_name_cannot_leave_the_folder(repo, github, sweep, tmp_path):
    github.runs.upload(sweep, "bmk_x/../../escaped", {"a.json": "{}"})
    assert check(repo, sweep, "--out", tmp_path / "kept").rules() == ["bad-archive"]
    assert not (tmp_path / "escaped").exists()


@pytest.mark.parametrize(
    ("archive", "cause"),
    [
        (zipped(("ok.json", "{}"), ("../../escaped", "x")), "would leave the folder"),
        (zipped(("/escaped", "x")), "would leave the folder"),
        (zipped(("..\\escaped", "x")), "would leave the folder"),
        (zipped((link("shortcut"), "..")), "symbolic link"),
        (zipped(("big.json", "0" * 2000)), "past the limit of 1,000"),
        (zipped(("a.json", "{}"), method=zipfile.ZIP_BZIP2), "not packed as GitHub packs"),
        (zipped(("a", ""), ("a/b", "")), "same path"),
        (io.BytesIO(b"<html>"), "not a readable zip file"),
    ],
)
def test_an_unsafe_archive_is_refused(tmp_path, archive, cause):
    (tmp_path / "run").mkdir()
    with pytest.raises(Refused, match=cause):
        unpack(archive, "bmk_x", tmp_path / "run", most_bytes=1000)
    assert not any(file.stat().st_size for file in tmp_path.rglob("*") if file.is_file())


def test_the_success_rate_counts_every_attempt_and_plain_labels(repo, github):
    jobs = {
        "single-node / H200-lab tp4": "failure",
        "eval / b200": "success",
        "gb200 /": "skipped",
        "setup": "success",
    }
    run = github.add_push_run(github.main, jobs=jobs)
    github.runs.rerun(run, jobs={"single-node / H200-lab tp4": "success"})
    env = {"GITHUB_REPOSITORY": "acme/bench", "GITHUB_RUN_ID": str(run.id)}
    assert run_main(calc_success_rate.main, "run_stats", cwd=repo.path, env=env).code == 0
    assert json.loads(repo.read("run_stats.json")) == {
        "h200-lab": {"n_success": 1, "total": 2},
        "b200": {"n_success": 2, "total": 2},
    }


def test_the_success_rate_writes_nothing_when_github_refuses(repo, github):
    github.faults.fail("*", 401)
    env = {"GITHUB_REPOSITORY": "acme/bench", "GITHUB_RUN_ID": "1"}
    assert run_main(calc_success_rate.main, "run_stats", cwd=repo.path, env=env).code == 1
    assert not (repo.path / "run_stats.json").exists()

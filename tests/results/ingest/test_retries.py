"""Rows that look alike: distinct points are all kept, and of one point's uploads the newest stands."""

import pytest

from tests.support.artifacts import agentic_row, write_files
from tests.support.results import curve


def job(name, throughput, **changes):
    row = agentic_row(throughput, **changes)
    return {f"bmk_agentic_{name}/row.json": row, f"agentic_{name}/note.txt": "raw output"}


def throughputs(db):
    """Of what is published, and of all that is stored."""
    latest = db.column("select id in (select benchmark_id from latest) from benchmarks order by id")
    stored = [metrics["tput_per_gpu"] for metrics in db.metrics()]
    return [value for value, published in zip(stored, latest, strict=True) if published], sorted(stored)


def test_two_images_without_a_fingerprint_are_two_points(db, run_folder):
    folder = run_folder([*curve(4, 8, image="one"), *curve(4, 8, image="other")])
    assert db.ingest(folder).json["rows"]["fixed"] == len(db.published()) == 4


@pytest.mark.parametrize("names", [("a", "z"), ("z", "a")])
def test_the_later_upload_is_published_whatever_its_name(db, repo, github, tmp_path, names):
    run = github.add_push_run(github.main, artifacts=write_files(tmp_path / "run", job(names[0], 1000.0)))
    for file in filter(
        lambda path: path.is_file(), write_files(tmp_path / "retry", job(names[1], 2000.0)).rglob("*")
    ):
        github.runs.upload(run, file.parent.name, {file.name: file.read_bytes()})
    result = db.run("ingest", "--source-run", run.id, cwd=repo.path)
    assert (result.code, throughputs(db)) == (0, ([2000], [1000, 2000]))


@pytest.mark.parametrize(
    ("field", "earlier", "later"),
    [("run_attempt", 1, 2), ("measured_at", "2026-01-01T12:00Z", "2026-01-01T08:00-05:00")],
)
def test_in_a_folder_the_rows_may_say_which_is_later(sqlite, tmp_path, field, earlier, later):
    files = job("a", 2000.0, **{field: later}) | job("z", 1000.0, **{field: earlier})
    sqlite.ingest(write_files(tmp_path / "run", files))
    assert throughputs(sqlite) == ([2000], [1000, 2000])


def test_if_nothing_says_which_is_later_both_are_kept_and_neither_is_published(db, tmp_path):
    result = db.ingest(write_files(tmp_path / "run", job("a", 2000.0) | job("z", 1000.0)), code=1)
    assert (result.rules("error"), throughputs(db)) == (["duplicate-row"], ([], [1000, 2000]))

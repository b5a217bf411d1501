"""`history` lists the runs that changed a config's curve."""

import pytest

from tests.support.results import changelog, curve, entry
from tests.support.running import run_task

KEY = "dsr1-fp8-h200-vllm"


def test_each_run_that_changed_the_curve_is_listed_with_its_cause_and_effect(db, run_folder):
    failed = {"num_requests_total": 10, "num_requests_successful": 1}
    runs = [
        (curve(4, 8, 16, image="v1"), entry("Add the config", pr_link="https://example.invalid/a/b/pull/1")),
        (curve(4, 8, scale=9), entry("A sibling", config_keys=[f"{KEY}-ab"])),
        (curve(4, 8, scale=1.1, image="v2"), entry("Update the image")),
        (curve(4, 8, image="v3", **failed), entry("Every point is held")),
        (curve(32, image="v2"), entry("Add a point", append_only=True)),
        ([], entry("Retire it", retired=True)),
    ]
    for run, (rows, described) in reversed(list(enumerate(runs, 1))):
        flags = ["--source-run", run, "--date", f"2026-01-0{run}"]
        db.ingest(run_folder(rows, files=changelog(described)), *flags, code=int(run == 4))
    shown = ("run", "pr", "image", "description", "points", "dropped", "change")
    assert [tuple(map(run.get, shown)) for run in db.run("history", "--key", KEY).json["runs"]] == [
        ("1", 1, "v1", "Add the config", 3, 0, None),
        ("3", 7, "v2", "Update the image", 2, 1, pytest.approx(10)),
        ("5", 7, "v2", "Add a point", 3, 0, None),
        ("6", 7, None, "Retire it", 0, 3, None),
    ]
    assert "+10.0%" in run_task("history", "--key", KEY, "--db", db.url, cwd=db.folder).out


def test_an_unknown_key_is_an_error_that_suggests_the_meant_one(sqlite, run_folder):
    sqlite.ingest(run_folder(curve(4), files=changelog()))
    result = sqlite.run("history", "--key", f"{KEY}m")
    assert (result.code, f"`{KEY}`" in result.findings("error")[0]["fix"]) == (2, True)

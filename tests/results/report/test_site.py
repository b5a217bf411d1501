import json
import re

from tests.support.artifacts import eval_files, eval_result, fixed_row
from tests.support.results import changelog, curve, entry


def page(db, *flags, cwd=None):
    result = db.run("report", "--out", db.folder / "site", *flags, cwd=cwd)
    assert result.code == 0, result.text
    return (db.folder / "site/index.html").read_text("utf-8")


def series(html):
    data = json.loads(re.search(r'<script id="data".*?>(.*)</script>', html)[1])
    return {item["name"]: item for item in data["series"]}


def test_each_hardware_and_framework_has_its_own_front(db, run_folder):
    beaten = fixed_row(tp=4, tput_per_gpu=300, median_intvty=60)
    db.ingest(run_folder([*curve(4, 8), beaten, *curve(4, scale=0.1, framework="sglang")]))
    fronts = {
        name: [item["points"][index]["total"] for index in item["fronts"]["total"]]
        for name, item in series(page(db)).items()
    }
    assert fronts == {"H200 · vLLM · FP8": [800, 400], "H200 · SGLang · FP8": [40]}


def test_every_file_that_the_page_loads_is_beside_it(sqlite, run_folder):
    sqlite.ingest(run_folder(curve(4)))
    loaded = set(re.findall(r'(?:src|stylesheet" href)="(.*?)"', page(sqlite)))
    assert loaded | {"index.html"} == {file.name for file in (sqlite.folder / "site").iterdir()}


def test_the_newest_runs_evals_are_held_to_the_repositorys_thresholds(db, run_folder, repo):
    db.ingest(run_folder(files=eval_files("eval_a", eval_result(0.1))), "--date", "2026-01-01", code=1)
    split = eval_result(filters={"strict-match": 0.99, "flexible-extract": 0.94})
    db.ingest(run_folder(files=eval_files("eval_a", split) | eval_files("eval_b", eval_result(0.95), conc=8)))
    repo.write({"utils/evals/thresholds.yaml": "default: {gsm8k: 0.5}\nmodels: {dsr1: {gsm8k: 0.95}}"})
    rows = re.findall(r'<tr class="(\w+)".*?(0\.\d{4})', page(db, cwd=repo.path), re.DOTALL)
    assert rows == [("fail", "0.9400"), ("pass", "0.9500")]


def test_an_overlay_is_drawn_apart_and_not_stored(sqlite, run_folder):
    sqlite.ingest(run_folder(curve(4)))
    before = sqlite.contents()
    html = page(sqlite, "--dir", run_folder(curve(8), files=changelog(entry("Try a kernel"))))
    assert list(series(html)) == ["H200 · vLLM · FP8", "H200 · vLLM · FP8 (unofficial)"]
    assert "Try a kernel" in html
    assert sqlite.contents() == before


def test_without_a_database_only_an_overlay_can_be_drawn(sqlite, run_folder):
    assert sqlite.run("report", "--out", "site").code == 2
    assert "Unofficial run" in page(sqlite, "--dir", run_folder(curve(4)))
    assert not (sqlite.folder / "results.db").exists()


def test_made_up_rows_are_labelled(sqlite, run_folder):
    sqlite.ingest(run_folder(curve(4)))
    assert "Sample data" not in page(sqlite)
    sqlite.ingest(run_folder(curve(4, hw="b200", sample=True)))
    html = page(sqlite)
    assert "Sample data" in html
    assert list(series(html)) == ["B200 · vLLM · FP8 (sample)", "H200 · vLLM · FP8"]


def test_a_point_that_cannot_be_drawn_is_said(sqlite, run_folder):
    sqlite.ingest(run_folder([{name: value for name, value in fixed_row().items() if "intvty" not in name}]))
    assert "without interactivity" in sqlite.run("report", "--out", "site").findings()[0]["message"]

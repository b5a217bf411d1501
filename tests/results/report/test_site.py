import json
import re
import resource

from tests.support.artifacts import eval_files, eval_result, fixed_row
from tests.support.results import changelog, curve, entry


def written(db, *flags, cwd=None):
    """The data of the page."""
    result = db.run("report", "--out", db.folder / "site", *flags, cwd=cwd)
    assert result.code == 0, result.text
    html = (db.folder / "site/index.html").read_text("utf-8")
    return json.loads(re.search(r'<script id="data".*?>(.*)</script>', html)[1])


def column(results, name):
    """Of the only curve."""
    [series] = results["series"]
    found = series["columns"][name]
    return [found["texts"][place] for place in found["places"]] if isinstance(found, dict) else found


def test_each_point_has_the_days_on_which_it_was_published(db, run_folder):
    db.ingest(run_folder(curve(4, 8)), "--date", "2026-01-01")
    db.ingest(run_folder(curve(8, scale=2)), "--date", "2026-02-01")
    published = written(db)["published"]
    assert set(zip(*(column(published, name) for name in ("total", "since", "until")), strict=True)) == {
        (400, "2026-01-01", None),
        (800, "2026-01-01", "2026-02-01"),
        (1600, "2026-02-01", None),
    }


def test_a_held_point_is_shown_until_it_is_measured_again(sqlite, run_folder):
    failing = curve(4, num_requests_total=100, num_requests_successful=10)
    sqlite.run("ingest", "--dir", run_folder(failing), "--date", "2026-01-01")
    sqlite.ingest(run_folder(curve(4)), "--date", "2026-02-01")
    published = written(sqlite)["published"]
    ends = zip(map(bool, column(published, "held")), column(published, "until"), strict=True)
    assert dict(ends) == {True: "2026-02-01", False: None}


def test_output_is_counted_over_all_gpus_and_energy_only_where_it_is_valid(sqlite, run_folder):
    pools = {"num_prefill_gpu": 12, "num_decode_gpu": 4, "is_multinode": True, "disagg": True}
    for role in "prefill", "decode":
        pools |= {f"{role}_tp": 4, f"{role}_ep": 1, f"{role}_dp_attention": False, f"{role}_num_workers": 1}
    power = {"power_valid": 1, "power_metric_schema_version": 2, "joules_per_total_token": 3}
    rows = [
        fixed_row(conc=1, output_tput_per_gpu=100, **pools, **power),
        fixed_row(conc=2, output_tput_per_gpu=100, **power | {"power_valid": 0}),
        fixed_row(conc=3, output_tput_per_gpu=100, **power | {"power_metric_schema_version": 1}),
    ]
    review = written(sqlite, "--dir", run_folder(rows))["review"]
    found = zip(*(column(review, name) for name in ("conc", "output", "joules")), strict=True)
    assert sorted(found) == [(1, 25, 3), (2, 100, None), (3, 100, None)]


def test_evals_are_held_to_the_repositorys_thresholds_and_prices_come_from_it(db, run_folder, repo):
    db.run(
        "ingest", "--dir", run_folder(files=eval_files("eval_a", eval_result(0.1))), "--date", "2026-01-01"
    )
    split = eval_result(filters={"strict-match": 0.99, "flexible-extract": 0.94})
    files = eval_files("eval_a", split) | eval_files("eval_b", eval_result(0.95), conc=8)
    files |= eval_files("eval_c", eval_result(1, samples=5), conc=16)
    db.run("ingest", "--dir", run_folder(files=files))
    assert written(db)["prices"] == {}
    repo.write({"utils/evals/thresholds.yaml": "default: {gsm8k: 0.5}\nmodels: {dsr1: {gsm8k: 0.95}}"})
    repo.write({"configs/sweepgate.yaml": "results: {prices: {H200: 2.5}}"})
    data = written(db, cwd=repo.path)
    scores = [(score["verdict"], score["score"]) for score in data["published"]["evals"]]
    assert (scores, data["prices"]) == ([("fail", 0.94), ("partial", 1), ("pass", 0.95)], {"h200": 2.5})


def test_a_run_under_review_is_kept_apart_and_not_stored(sqlite, run_folder):
    sqlite.ingest(run_folder(curve(4)))
    before = sqlite.contents()
    data = written(sqlite, "--dir", run_folder(curve(4, scale=2), files=changelog(entry("Try a kernel"))))
    assert [series.get("verdict") for series in data["review"]["series"]] == [None, "improvement"]
    assert data["review"]["runs"][0]["entries"][0]["description"] == "Try a kernel"
    assert (column(data["published"], "total"), sqlite.contents()) == ([400], before)


def test_a_run_under_review_says_if_it_has_rows_that_could_not_be_judged(sqlite, run_folder):
    def summary(*rows):
        return written(sqlite, "--dir", run_folder([*curve(4), *rows]))["review"]["summary"]

    assert "not sound" not in summary()
    assert "not sound as a whole" in summary(fixed_row(conc=8, tput_per_gpu=-1))


def test_without_a_database_only_a_run_under_review_can_be_drawn(sqlite, run_folder):
    assert sqlite.run("report", "--out", "site").code == 2
    assert column(written(sqlite, "--dir", run_folder(curve(4)))["review"], "total") == [400]
    assert not (sqlite.folder / "results.db").exists()


def test_a_point_that_cannot_be_drawn_is_said(sqlite, run_folder):
    sqlite.ingest(run_folder([{name: value for name, value in fixed_row().items() if "intvty" not in name}]))
    assert "without interactivity" in sqlite.run("report", "--out", "site").findings()[0]["message"]


def test_only_a_page_of_our_own_is_replaced(sqlite, run_folder):
    sqlite.ingest(run_folder(curve(4)))
    (site := sqlite.folder / "site").mkdir()
    (site / "index.html").write_text("<h1>My notes on sweepgate</h1>")
    result = sqlite.run("report", "--out", site)
    assert (result.code, result.rules()) == (1, ["foreign-site"])
    (site / "index.html").rename(site / "notes.html")
    assert written(sqlite) == written(sqlite)
    assert {file.name for file in site.iterdir()} == {"index.html", "notes.html"}
    assert (site / "notes.html").read_text() == "<h1>My notes on sweepgate</h1>"
    assert sqlite.run("report", "--out", site / "notes.html").code == 2


def test_a_write_that_fails_halfway_leaves_the_earlier_page_whole(sqlite, run_folder):
    flags = "--dir", run_folder(curve(4))
    written(sqlite, *flags)
    index = sqlite.folder / "site/index.html"
    before, limits = index.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) // 2, limits[1]))
    try:
        result = sqlite.run("report", "--out", index.parent, *flags)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (result.code, index.read_bytes(), list(index.parent.iterdir())) == (2, before, [index])

"""The page in headless Chromium, opened from disk with the network off."""

import pytest

from tests.support.artifacts import agentic_row, eval_files, eval_result, fixed_row
from tests.support.results import changelog, curve, entry

pytestmark = pytest.mark.service


def legend(page):
    return page.locator("#chart .legendtext").all_text_contents()


def points(page):
    return page.locator("#chart .scatterlayer .point")


@pytest.fixture
def filled(sqlite, run_folder):
    rows = [*curve(4, 8, 16), *curve(4, 8, hw="b200", precision="fp4", scale=3), *curve(2, isl=1024)]
    files = eval_files("eval_a", eval_result(0.5)) | changelog()
    reuse = (
        "--source-run",
        11,
        "--merge-run",
        22,
        "--attempt",
        2,
        "--commit",
        "c" * 40,
        "--repo",
        "acme/bench",
    )
    sqlite.ingest(run_folder(rows, files=files), *reuse)
    sqlite.ingest(run_folder([], [agentic_row(infmax_model_prefix="kimik3")]), "--source-run", 33)
    return sqlite


def test_the_filters_narrow_the_chart_and_the_evals_and_survive_a_reload(filled, open_report):
    page = open_report(filled)
    assert (legend(page), points(page).count()) == (["B200 · vLLM · FP4", "H200 · vLLM · FP8"], 5)
    assert page.locator("#evals .tag.fail").is_visible()
    page.select_option("[name=precision]", "fp4")
    assert (legend(page), page.locator("#evals .tag.fail").is_visible()) == (["B200 · vLLM · FP4"], False)
    page.select_option("[name=sequence]", "1k/1k")
    assert (page.input_value("[name=precision]"), points(page).count()) == ("", 1)
    page.select_option("[name=model]", "kimik3")
    page.select_option("[name=scale]", "log")
    page.click("nav >> text=Evals")
    page.reload()
    assert [page.input_value(f"[name={name}]") for name in ("sequence", "scale")] == ["agentic", "log"]
    assert "Reused\nno" in page.inner_text("#provenance")


def test_clicking_a_point_shows_its_provenance(filled, open_report):
    page = open_report(filled)
    points(page).last.hover(force=True)
    page.locator(".hovertext").wait_for()
    points(page).last.click(force=True)
    page.locator("#point h2", has_text="H200").wait_for()
    shown = page.inner_text("#point")
    for fact in "400 tok/s/GPU", "Source run\n11", "Attempt\n2", "Commit\nccccccccc", "yes, by merge run 22":
        assert fact in shown
    assert page.get_attribute("#provenance a", "href").endswith("/acme/bench/actions/runs/11")


def test_the_slider_ranks_the_points_that_are_interactive_enough(filled, open_report):
    page = open_report(filled)
    for floor, best in (25, ["2,400", "1,600"]), (51, ["1,200", "400"]):
        page.fill("#floor", str(floor))
        assert page.locator("#leaders strong").all_text_contents() == best


def test_an_overlay_opens_on_its_own_chart(filled, open_report, run_folder):
    page = open_report(filled, "--dir", run_folder(curve(2, 4, isl=1024, sample=True)))
    assert legend(page) == ["H200 · vLLM · FP8", "H200 · vLLM · FP8 (sample, unofficial)"]
    assert page.locator(".banner:visible").count() == 2


def test_text_from_artifacts_stays_text(sqlite, open_report, run_folder):
    markup = '</script><a href="https://x.invalid">a</a><img src=x onerror="document.title=1">{{7*7}}%{x}'
    row = fixed_row(framework=markup, image=markup, spec_decoding=markup)
    files = changelog(entry(markup, pr_link="javascript:alert(1)")) | eval_files(
        "eval_a", eval_result(task=markup)
    )
    sqlite.ingest(run_folder([row], files=files))
    page = open_report(sqlite)
    points(page).first.hover(force=True)
    page.locator(".hovertext").wait_for()
    for part in ".hovertext", ".legendtext", "#leaders", "#point", "#points", "#evals", "#changelog":
        assert markup in page.text_content(part)
    assert page.locator("img, main a[href]").count() == 0


def test_evals_alone_make_a_page_that_fits_a_phone(sqlite, open_report, run_folder):
    sqlite.ingest(run_folder(files=eval_files("eval_a")))
    page = open_report(sqlite)
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.is_visible("#no-points")
    assert page.is_visible("#evals .tag.pass")
    assert page.evaluate("document.documentElement.scrollWidth") == 380

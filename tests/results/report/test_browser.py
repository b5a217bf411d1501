"""The page as its readers use it: with a mouse, on a phone, and with the keyboard alone."""

import csv
import re
from pathlib import Path

import pytest

from tests.support.artifacts import agentic_row, eval_files, eval_result, fixed_row, write_run
from tests.support.browser import SCREENS
from tests.support.databases import sqlite_in
from tests.support.results import changelog, curve, entry

pytestmark = pytest.mark.service
on_every_screen = pytest.mark.parametrize("screen", SCREENS)

H200, B200, MTP = "H200 · vLLM · FP8", "B200 · SGLang · FP8", "H200 · vLLM · FP8 · MTP"
POWER = {"power_valid": 1, "power_metric_schema_version": 2, "joules_per_total_token": 0.25}
REPOSITORY = "https://github.com/acme/bench"


def h200(scale=1.0, **changes):
    return curve(2, 4, 8, 16, 32, scale=scale, **changes)


def agentic(conc, throughput, normalised, **changes):
    row = agentic_row(throughput, conc=conc, **changes)
    row["request_metrics"]["latency"]["e2e_norm_intvty"] = {"p90": normalised}
    return row


def site_of(db, name, *flags):
    result = db.run("report", "--out", name, *flags)
    assert result.code == 0, result.text
    return (db.folder / name / "index.html").as_uri()


@pytest.fixture(scope="module")
def ledger(tmp_path_factory):
    db = sqlite_in(tmp_path_factory.mktemp("ledger"))

    def ingest(run, day, *rows, flags=(), **more):
        folder = write_run(tmp_path_factory.mktemp("run"), *rows, **more)
        stated = "--source-run", run, "--date", day, "--commit", "c" * 40, "--repo", "acme/bench"
        db.run("ingest", "--dir", folder, *stated, *flags)

    ingest(10, "2026-01-01", h200(0.5), files=changelog(entry("Add the model")))
    carried = {"carried_from": {"run": 9, "attempt": 1, "commit": "d" * 40}}
    rows = [
        *h200(**POWER),
        fixed_row(tp=4, conc=4, tput_per_gpu=300, median_intvty=60),  # behind the front
        *curve(4, 8, hw="b200", framework="sglang", scale=1.5, median_ttft=2, **carried),
        *curve(4, spec_decoding="mtp", scale=1.25),
        fixed_row(hw="mi300x", num_requests_total=100, num_requests_successful=10),
        *curve(4, isl=1024),
        *curve(4, infmax_model_prefix="kimik3"),
    ]
    files = changelog(entry("Fuse a kernel, as in #5 and https://example.invalid/notes."))
    files |= eval_files("eval_a", isl=1024) | eval_files("eval_b", isl=8192, **carried)
    ingest(11, "2026-02-01", rows, files=files, flags=("--merge-run", 22, "--attempt", 2))
    offloading = {"kv_offloading": "dram", "kv_offload_backend": "lmcache"}
    replays = [agentic(4, 900, 40), agentic(8, 1500, 20), agentic(4, 800, 30, **offloading)]
    ingest(12, "2026-03-01", [], [*replays, agentic(2, 9000, 90, agentx_comparable=False)])
    return db


@pytest.fixture(scope="module")
def site(ledger):
    return site_of(ledger, "site")


@pytest.fixture(scope="module")
def reviewed(ledger, tmp_path_factory):
    """A run that is 12% slower on one curve, and whose only eval fails, on another model."""
    files = eval_files("eval_c", eval_result(0.5), infmax_model_prefix="kimik3")
    run = write_run(tmp_path_factory.mktemp("run"), [*h200(0.88), *curve(4, isl=1024)], files=files)
    return site_of(ledger, "reviewed", "--dir", run)


def ranking(page):
    return [text.split("\n") for text in page.locator("#ranking button").all_inner_texts()]


def ranked(page):
    return [row[0] for row in ranking(page)]


def card(page):
    return page.text_content("#point")


def slide(page, speed):
    page.fill("#slider", str(speed))


def ring(page):
    """Where on the screen the chart marks the card's point."""
    page.locator("#chart .ring").scroll_into_view_if_needed()
    box = page.locator("#chart .ring").bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def touch(page, screen, spot):
    (page.touchscreen.tap if screen == "phone" else page.mouse.click)(*spot)


def is_in_sight(page, selector):
    box, size = page.locator(selector).first.bounding_box(), page.viewport_size
    return 0 <= box["x"] <= size["width"] - box["width"] and 0 <= box["y"] <= size["height"] - min(
        box["height"], 80
    )


def tab_to(page, selector):
    for _ in range(60):
        page.keyboard.press("Tab")
        if page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return
    pytest.fail(f"The keyboard does not reach {selector}.")


def downloaded(page):
    with page.expect_download() as download:
        page.click("#csv")
    with Path(download.value.path()).open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


@on_every_screen
def test_a_shared_link_opens_the_same_view_and_back_restores_the_one_before(site, visit):
    page = visit(site)
    slide(page, 30)
    page.click("#toggle")
    before = page.url, ranking(page)
    page.click("[name=hardware] >> text=H200")
    page.select_option("[name=scale]", "log")
    assert page.input_value("[name=limit]") == "30"
    page.click(f"#ranking >> text={MTP}")
    shared, seen = page.url, page.inner_text("main")
    page.go_back()
    page.go_back()
    page.wait_for_selector("[name=hardware] [aria-pressed=true]", state="detached")
    assert (page.url, ranking(page), page.input_value("[name=scale]")) == (*before, "")
    assert visit(shared).inner_text("main") == seen


@on_every_screen
def test_a_link_to_what_is_absent_says_so_and_shows_nothing_else(site, visit):
    page = visit(f"{site}?model=gone&speed=x&metric=constructor&date=soon")
    assert page.inner_text("#answer") == "This report has no benchmark results for gone."
    assert (page.is_visible("#chart"), page.input_value("[name=model]")) == (False, "gone")
    assert visit(f"{site}?hardware=gone").inner_text("#answer") == "No curve passes these filters."
    assert "not in this view" in visit(f"{site}?point=gone").inner_text("#notices")
    assert card(page) == ""


@on_every_screen
def test_the_answer_the_ranking_the_card_and_the_ring_follow_the_slider(site, visit):
    page = visit(f"{site}?speed=50")
    assert page.inner_text("#answer") == f"At 50 tok/s/user or more, {B200} leads with 1,200 tok/s/GPU."
    assert ranking(page) == [[B200, "1,200"], [H200, "800"], [MTP, "500"], ["MI300X · vLLM · FP8", "held"]]
    page.click(f"#ranking >> text={MTP}")
    assert card(page).startswith(MTP)
    slide(page, 150)
    assert ranking(page)[:2] == [[H200, "200"], [B200, "at best 100 tok/s"]]
    assert card(page).startswith(f"{H200}Throughput200 ")
    rule, marked = (page.locator(f"#chart {part}").bounding_box()["x"] for part in (".rule", ".ring"))
    assert marked > rule
    assert page.evaluate("side.scrollHeight <= side.clientHeight")


@on_every_screen
def test_speculation_and_offloading_are_curves_of_their_own_and_can_be_filtered(site, visit):
    page = visit(f"{site}?sequence=agentic&speed=25&options=open")
    assert ranking(page) == [[H200, "900"], [f"{H200} · KV offload", "800"]]
    assert "Normalised interactivity, p90" in page.text_content("#chart")
    page.click("[name=offloading] >> text=On")
    assert (ranked(page), page.locator("#chart .line").count()) == ([f"{H200} · KV offload"], 1)
    assert ranking(visit(f"{site}?sequence=agentic, not AgentX")) == [[H200, "9,000"]]
    assert ranked(visit(f"{site}?speculation=mtp")) == [MTP]
    assert ranked(visit(f"{site}?framework=sglang")) == [B200]


@on_every_screen
def test_a_run_under_review_opens_on_its_failed_evals_and_its_verdict(reviewed, visit, screen):
    page = visit(reviewed)
    assert is_in_sight(page, "#failed-evals .tag.fail")
    assert "Kimi K3" in page.inner_text("#failed-evals")
    assert re.match(r"regression.*8k/1k.*changed by -12\.0%", page.text_content("#answer"))
    assert page.locator("#table tbody tr", has_text="-12.0%").count() == 5
    colours = page.eval_on_selector_all("#chart .line", "lines => lines.map(l => getComputedStyle(l).color)")
    assert len(set(colours)) == 2
    assert "of-run" in page.locator("#chart .line").last.get_attribute("class")
    touch(page, screen, ring(page))
    assert ("point=" in page.url, "under review" in card(page)) == (True, True)
    page.keyboard.press("Escape")
    page.click("#verdicts >> text=unchanged")
    assert "1k/1k" in page.inner_text("#answer")
    page.click("nav >> text=Curves")
    charts = page.locator("[name=sequence] option").all_text_contents()
    assert [chart for chart in charts if "◆" in chart] == ["◆ 1k in, 1k out", "◆ 8k in, 1k out"]


@on_every_screen
def test_evals_show_their_lengths_and_no_choice_of_model_hides_a_failure(reviewed, visit):
    page = visit(f"{reviewed}?tab=evals&model=dsr1")
    assert page.locator("#list [data-title=Result] .tag:first-child").all_inner_texts() == [
        "fail",
        "pass",
        "pass",
    ]
    assert page.locator("#list [data-title=Workload]").all_text_contents()[1:] == ["1k/1k", "8k/1k"]
    assert is_in_sight(page, "#list .tag.fail")
    assert "8k/1k" in page.locator("#list tr", has_text="carried").text_content()


@pytest.mark.parametrize("screen", ["phone"])
def test_a_tap_opens_the_card_in_sight_and_a_swipe_scrolls(site, visit):
    page = visit(site)
    touch(page, "phone", ring(page))
    assert is_in_sight(page, "#point h3")
    assert ring(page)[1] < page.locator("#point").bounding_box()["y"]
    page.tap("#point .close")
    (x, y), drawn, top = ring(page), page.inner_html("#chart svg"), page.evaluate("scrollY")
    browser = page.context.new_cdp_session(page)
    for kind, points in [("Start", [y]), ("Move", [y - 40]), ("Move", [y - 120]), ("End", [])]:
        touches = [{"x": x, "y": height} for height in points]
        browser.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": touches})
    page.wait_for_function("top => scrollY > top", arg=top)
    assert page.inner_html("#chart svg") == drawn


@on_every_screen
def test_the_keyboard_opens_every_point(site, visit):
    page = visit(f"{site}?table=open")
    tab_to(page, "#chart")
    opened = set()
    for _ in range(page.locator("#table tbody tr").count()):
        page.keyboard.press("ArrowRight")
        opened.add(card(page))
    assert len(opened) == 10
    title = page.text_content("#point h3")
    page.keyboard.press("ArrowDown")
    assert page.text_content("#point h3") != title
    tab_to(page, "#table button")
    page.keyboard.press("Enter")
    assert card(page).startswith(B200)
    assert is_in_sight(page, "#point h3")


def test_the_keyboard_works_every_control_and_keeps_its_place(reviewed, visit):
    page = visit(reviewed)
    tab_to(page, "#verdicts li:last-child button")
    page.keyboard.press("Enter")
    assert "unchanged" in page.inner_text("#answer")
    page = visit(f"{reviewed}?speed=50")
    for selector, key in [
        ("nav [data-tab=curves]", "Enter"),
        ("#slider", "ArrowRight"),
        ("[name=metric]", "ArrowDown"),
        ("#toggle", "Enter"),
        ("[name=speculation] button", "Space"),
        ("#ranking button", "Enter"),
        ("#details h2 button", "Enter"),
    ]:
        tab_to(page, selector)
        page.keyboard.press(key)
        assert page.evaluate("selector => document.activeElement.matches(selector)", selector)
    assert re.search(
        r"tab=curves.*speed=51&metric=output&options=open&speculation=mtp&point=\w+&table=open", page.url
    )


@on_every_screen
def test_headings_follow_what_is_counted_and_references_are_links(site, visit):
    def links(part):
        return set(page.eval_on_selector_all(f"{part} a", "links => links.map(link => link.href)"))

    page = visit(f"{site}?table=open&speed=150")
    page.select_option("[name=metric]", "output")
    assert "output tok/s/GPU" in page.text_content("#table thead")
    assert "output tok/s/GPU" in page.inner_text("#side h2")
    runs = {f"{REPOSITORY}/actions/runs/{run}" for run in (11, 22)}
    assert links("#point") == {*runs, f"{REPOSITORY}/commit/{'c' * 40}"}
    page.click("nav >> text=Changelog")
    assert links("#list") > {f"{REPOSITORY}/pull/5", "https://example.invalid/notes", entry()["pr-link"]}


def test_latency_cost_and_energy_each_rank_by_their_own_front(site, visit):
    assert ranking(visit(f"{site}?x=ttft&ttft=1"))[:3] == [
        [H200, "3,200"],
        [MTP, "500"],
        [B200, "at best 2 s"],
    ]
    assert ranking(visit(f"{site}?metric=joules"))[:2] == [[H200, "0.25"], [B200, "power not measured"]]
    page = visit(f"{site}?metric=cost&speed=50")
    assert page.inner_text("#answer") == "Type a price per GPU-hour to see costs."
    for hardware, price in ("b200", "8.64"), ("h200", "2.88"):
        page.fill(f"[name='price.{hardware}']", price)
        page.keyboard.press("Enter")
    assert ranking(visit(page.url))[:3] == [[H200, "1"], [MTP, "1.6"], [B200, "2"]]
    answer = visit(f"{site}?metric=cost&speed=50&price.b200=8.64").text_content("#answer")
    assert answer.endswith(f"{B200} leads with $2/M tok.Not ranked: 2 curves (no price).")


def test_the_trend_of_a_cost_agrees_with_that_of_the_throughput(site, visit):
    trend = f"{site}?tab=trend&speed=75&speculation=none"
    assert [H200, "600"] in ranking(visit(trend))
    costs = ranking(visit(f"{trend}&metric=cost&price.h200=2.16"))
    assert costs[:2] == [[H200, "1"], [B200, "no price"]]


def test_older_agentic_results_keep_their_links_and_are_not_beaten_in_silence(sqlite, visit, run_folder):
    sqlite.ingest(run_folder([], [agentic_row(9000)]), "--date", "2026-01-01")
    page = visit(f"{site_of(sqlite, 'site')}?speed=1")
    shared, seen = page.url, ranking(page)
    newer = run_folder([], [agentic(4, 9000, 40)])
    assert visit(site_of(sqlite, "reviewed", "--dir", newer)).locator("#chart .line").count() == 2

    sqlite.ingest(run_folder(curve(4), [agentic(4, 900, 40, hw="b200")]), "--date", "2026-02-01")
    site = site_of(sqlite, "site")
    assert ranking(visit(shared))[:1] == seen == ranking(visit(f"{site}?speed=1&date=2026-01-01"))
    assert visit(site).text_content("#answer").endswith("Not ranked: 1 curve (no figure on these axes).")
    page.select_option("[name=sequence]", "8k/1k")
    assert "Interactivity, median" in page.text_content("#chart")


def test_an_earlier_day_and_the_trend_with_the_entry_behind_each_step(site, visit):
    page = visit(f"{site}?speed=75&options=open")
    page.select_option("[name=date]", "2026-01-01")
    assert ranking(page) == [[H200, "200"]]
    page = visit(f"{site}?tab=trend&speed=75&hardware=h200&speculation=none")
    assert re.search(r"2026-02-01.*600 tok/s/GPU.*\+100\.0%Fuse a kernel", card(page))
    steps = [(row["date"], row["total"], row["changelog"][:13]) for row in downloaded(page)]
    assert steps == [("2026-02-01", "600", "Fuse a kernel"), ("2026-01-01", "300", "Add the model")]


def test_held_and_carried_points_are_marked_on_the_chart_the_card_and_in_the_csv(site, visit):
    page = visit(f"{site}?speed=50")
    assert [page.locator(f"#chart .markers.{kind}").count() for kind in ("held", "carried")] == [1, 1]
    assert "Carried fromrun 9, attempt 1, at ddddddddd" in card(page)
    page.click("#ranking >> text=MI300X")
    assert "Held because" in card(page)
    assert sorted(row["marks"] for row in downloaded(page)) == [*[""] * 7, "carried", "carried", "held"]


def test_a_leader_whose_config_fails_a_later_eval_is_marked(sqlite, visit, run_folder):
    sqlite.ingest(run_folder(h200()), "--date", "2026-01-01")
    sqlite.ingest(run_folder(files=eval_files("eval_a", eval_result(0.02))), "--date", "2026-02-01", code=1)
    page = visit(f"{site_of(sqlite, 'site')}?speed=50")
    assert "fails an accuracy eval" in page.inner_text("#answer")
    assert "eval failed" in page.inner_text("#ranking")
    assert "below the minimum" in card(page)
    assert {row["marks"] for row in downloaded(page)} == {"eval failed"}


def test_a_link_from_a_comment_opens_its_run_on_the_published_site(
    ledger, site, visit, repo, github, run_folder
):
    pull = github.propose()
    run = github.add_sweep(pull, artifacts=run_folder(h200(0.88)))
    flags = "--pr", pull.number, "--run", run.id, "--site", "https://example.invalid/"
    comment = ledger.run("bot.results", *flags, cwd=repo.path).json["comment"]
    fragment = re.search(r"https://example.invalid/(#run=[\w-]+)\)", comment)[1]
    page = visit(site + fragment)
    assert "changed by -12.0%" in page.inner_text("#answer")
    assert "come from the link" in page.inner_text("#notices")
    page.click("nav >> text=Curves")
    assert page.url.endswith(fragment)
    assert "cannot be read" in visit(f"{site}?speed=50{fragment[:-40]}").inner_text("#notices")
    assert ranked(page)[0] == B200


def test_text_from_artifacts_stays_text(sqlite, visit, run_folder):
    markup = '=1+1</script><a href="//x.invalid">a</a><img src=x onerror="document.title=1">{{7*7}},"'
    row = fixed_row(framework=markup, image=markup, spec_decoding=markup)
    files = changelog(entry(markup, pr_link="javascript:alert(1)"))
    sqlite.run(
        "ingest", "--dir", run_folder([row], files=files | eval_files("eval_a", eval_result(task=markup)))
    )
    address = site_of(sqlite, "site")
    page = visit(f"{address}?table=open&options=open")
    page.mouse.move(*ring(page))
    for part in ".tooltip", "#answer", "#ranking", "#point", "#table", "#filters":
        assert markup in page.text_content(part)
    assert downloaded(page)[0]["image"] == f"'{markup}"
    for tab in "curves", "trend", "evals", "changelog":
        page.click(f"nav [data-tab={tab}]")
        assert markup in page.inner_text("main")
        assert page.locator("img, main a[href]").count() == 0


@on_every_screen
def test_evals_alone_make_a_page(sqlite, visit, run_folder):
    page = visit(site_of(sqlite, "site", "--dir", run_folder(files=eval_files("eval_a"))))
    assert "no benchmark results" in page.inner_text("#answer")
    for tab in "curves", "trend", "changelog", "evals":
        page.click(f"nav [data-tab={tab}]")
    assert page.is_visible("#list .tag.pass")


def test_made_up_rows_are_labelled(sqlite, visit, run_folder):
    sqlite.ingest(run_folder(curve(4)))
    sqlite.ingest(run_folder(curve(4, hw="b200", scale=2, sample=True)))
    page = visit(site_of(sqlite, "site"))
    assert "Sample data" in page.inner_text("#notices")
    assert ranked(page) == ["B200 · vLLM · FP8 sample", H200]
    assert "(sample)" in page.inner_text("#answer")


def test_a_page_of_samples_says_so_once_and_its_csv_on_every_line(sqlite, visit, run_folder):
    sqlite.ingest(run_folder(curve(4, 8, sample=True)))
    page = visit(site_of(sqlite, "site"))
    assert ("All of these results were made up" in page.inner_text("#notices"), ranked(page)) == (
        True,
        [H200],
    )
    assert [row["marks"] for row in downloaded(page)] == ["sample"] * 2


def test_a_curve_whose_point_just_misses_the_limit_is_named_beside_the_leader(sqlite, visit, run_folder):
    sqlite.ingest(run_folder([*curve(4, 8), *curve(7, hw="b200", framework="sglang", scale=0.8)]))
    address = site_of(sqlite, "site")
    answer = visit(f"{address}?speed=51").inner_text("#answer")
    assert f"{B200} leads with 560" in answer
    assert f"the line of {H200} is better at this limit: about 792 tok/s/GPU" in answer
    assert "Between" not in visit(f"{address}?speed=50").inner_text("#answer")


def test_pointing_at_a_row_of_the_ranking_dims_the_other_lines(site, visit):
    page = visit(site)
    page.hover(f"#ranking >> text={MTP}")
    assert [page.locator(f"#chart {part}").count() for part in (".line", ".dimmed")] == [4, 3]
    page.hover("h1")
    assert page.locator("#chart .dimmed").count() == 0


def test_a_step_that_only_takes_points_off_has_its_entry_too(sqlite, visit, run_folder):
    sqlite.ingest(run_folder(curve(4, 8), files=changelog()), "--date", "2026-01-01")
    sqlite.ingest(run_folder(files=changelog(entry("Retire it", retired=True))), "--date", "2026-02-01")
    page = visit(f"{site_of(sqlite, 'site')}?tab=trend&speed=50&table=open")
    assert re.search(r"2026-02-01.*taken off the curve.Retire it", page.text_content("#table"))


def test_a_crowded_chart_draws_what_lies_behind_the_front_for_the_chosen_curve(sqlite, visit, run_folder):
    def rows(hw, best):
        return [
            fixed_row(hw=hw, conc=conc, tput_per_gpu=best - conc, median_intvty=50) for conc in range(1, 1100)
        ]

    sqlite.ingest(run_folder([*rows("h200", 5000), *rows("b200", 3000)]))
    page = visit(site_of(sqlite, "site"))
    for name in "H200", "B200":
        page.click(f"#ranking >> text={name}")
        assert [page.locator(f"#chart {line} .behind").count() for line in (".line", ".chosen-line")] == [
            1,
            1,
        ]
    assert "only the chosen curve" in page.inner_text("#key")

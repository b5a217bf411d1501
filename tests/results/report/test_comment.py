import pytest

from tests.support.actions import logs_of_failures
from tests.support.artifacts import eval_files, eval_result, write_large_run
from tests.support.results import curve

SITE = "https://example.invalid/bench/"


@pytest.fixture
def comment_on(sqlite, repo, github):
    def comment(artifacts, *flags):
        pull = github.propose()
        run = github.add_sweep(pull, artifacts=artifacts)
        result = sqlite.run("bot.results", "--pr", pull.number, "--run", run.id, *flags, cwd=repo.path)
        assert (result.code, pull.comments) == (0, []), result.text
        return result.json["comment"]

    return comment


def test_it_leads_with_the_verdict_and_failed_evals_and_holds_the_figures(sqlite, run_folder, comment_on):
    sqlite.ingest(run_folder(curve(4, 8, 16)))
    files = eval_files("eval_a", eval_result(0.5), infmax_model_prefix="kimik3")
    comment = comment_on(run_folder(curve(4, 8, 16, scale=0.8), files=files))
    assert comment.splitlines()[0].endswith(": 1 worse.")
    places = [comment.index(text) for text in ("1 eval did not pass", "REGRESSION", "400.0 → 320.0 (-20.0%)")]
    assert places == sorted(places)
    assert "#run=" not in comment


def test_a_run_too_large_for_a_link_gets_its_figures(tmp_path, comment_on):
    comment = comment_on(write_large_run(tmp_path / "large", 2500), "--site", SITE)
    assert ("#run=" in comment, "tok/s/GPU" in comment, len(comment) < 65_000) == (False, True, True)


def test_the_workflow_keeps_one_comment_for_a_sweep_and_links_to_the_site(github, run_folder):
    actions = github.simulate("results-comment.yml")
    pull = github.propose()
    run = github.add_sweep(pull, artifacts=run_folder(curve(4)))
    actions.finish(run)
    assert "1 unknown" in pull.comments[0].body
    actions.vars["SWEEPGATE_PAGES_URL"] = SITE
    actions.finish(run)
    actions.finish(github.add_sweep(pull, artifacts={}))
    assert logs_of_failures(*actions.runs["results-comment.yml"]) == []
    [comment] = pull.comments
    assert f"]({SITE}#run=" in comment.body

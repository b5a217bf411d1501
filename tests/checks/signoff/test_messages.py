import pytest

from sweepgate.checks.signoff.messages import language_gaps
from sweepgate.cli.standin.state import STRANGER
from tests.support import PROJECT

BODY = "## 中文说明\n\n更新镜像。"


def bot(repo, task, pull, *flags):
    result = repo.run(f"bot.{task}", "--pr", pull.number, "--repo", "acme/bench", *flags)
    assert result.code == 0, result.text
    return result


def test_the_reminder_is_posted_once_however_long_the_thread(repo, github):
    pull = github.propose()
    assert "Add `--publish`" in bot(repo, "remind", pull).out
    bot(repo, "remind", pull, "--publish", "--dry")
    assert github.written() == []
    for _ in range(105):
        github.comment(pull.number, "<!-- recipe-reminder -->", by=STRANGER)
    bot(repo, "remind", pull, "--publish")
    bot(repo, "remind", pull, "--publish")
    assert github.written() == ["create_comment"]
    english, chinese = pull.comments[-1].body.split("\n---\n")
    assert all("`full-sweep-fail-fast`" in part and "CODEOWNER`" in part for part in (english, chinese))


@pytest.mark.parametrize("folder", ["", "inferencex-e2e/"])
def test_the_reminder_links_the_checklist_in_the_trees_folder(repo, github, folder):
    pull = github.propose({f"{folder}benchmarks/new.sh": "true"})
    bot(repo, "remind", pull, "--publish")
    assert f"/blob/HEAD/{folder}docs/PR_REVIEW_CHECKLIST.md" in pull.comments[-1].body


def test_a_pr_that_changes_no_benchmark_gets_no_reminder(repo, github):
    bot(repo, "remind", github.propose({"README.md": "Hello"}), "--publish")
    assert github.written() == []


@pytest.mark.parametrize(
    ("title", "body", "gaps"),
    [
        ("[NV] Bump the image / [NV] 更新镜像", BODY, 0),
        ("Bump prefill / decode", BODY, 1),
        ("更新镜像 / Bump", BODY, 1),
        ("Bump / 更新", (PROJECT / ".github/PULL_REQUEST_TEMPLATE.md").read_text("utf-8"), 1),
        ("Bump", "", 2),
    ],
    ids=range(5),
)
def test_title_and_description_need_both_languages(title, body, gaps):
    assert len(language_gaps(title, body)) == gaps


def test_the_nit_is_withdrawn_once_it_is_met(repo, github):
    pull = github.propose(body=BODY)
    bot(repo, "bilingual", pull, "--publish")
    assert "English / 中文" in pull.comments[0].body
    pull.title = "Update the image / 更新镜像"
    bot(repo, "bilingual", pull, "--publish")
    assert [("Both languages" in comment.body) for comment in pull.comments] == [True]


def test_each_run_gets_one_link(repo, github):
    pull = github.propose()
    for run in (7, 7, 8):
        bot(
            repo,
            "report-link",
            pull,
            "--run",
            run,
            "--url",
            "https://example.invalid/{run}/a b>",
            "--publish",
        )
    assert [comment.body.splitlines()[-1] for comment in pull.comments] == [
        f"- <https://example.invalid/{run}/a%20b%3E>" for run in (7, 8)
    ]

import json

import pytest

from tests.support.changes import B200, H200, add_entry, bump_image
from tests.support.samples import CHANGELOG, CHANGELOG_PATH, entry


@pytest.fixture
def gate(repo, tmp_path):
    def run(event, *args):
        (tmp_path / "event.json").write_text(json.dumps(event))
        actions = {
            "GITHUB_ACTIONS": "true",
            "GITHUB_EVENT_PATH": str(tmp_path / "event.json"),
            "GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md"),
            "GITHUB_REPOSITORY": "acme/bench",
        }
        return repo.run("gate", *args, env=actions)

    return run


def pull_request(repo, *labels, base="HEAD"):
    base_sha = repo.git("rev-parse", base)
    sides = {"base": {"sha": base_sha, "ref": "main"}, "head": {"sha": repo.commit()}}
    return {"pull_request": {"number": 7, "labels": [{"name": name} for name in labels], **sides}}


def test_faults_become_annotations_and_a_summary(repo, gate, tmp_path):
    add_entry(repo, B200, link=8)
    result = gate(pull_request(repo, "full-sweep-enabled"))
    assert result.code == 1
    assert f"::error file={CHANGELOG_PATH},line=18,title=changelog-link::The link names PR 8" in result.out
    assert "this is PR 7" in (tmp_path / "summary.md").read_text()


@pytest.mark.parametrize(
    ("labels", "jobs"),
    [(["full-sweep-enabled"], 9), (["sweep-enabled"], 4), (["evals-only"], 2), (["all-evals", "other"], 11)],
)
def test_labels_shape_the_plan(repo, gate, labels, jobs):
    add_entry(repo, H200)
    assert gate(pull_request(repo, *labels), "--format", "json").json["jobs"] == jobs


def test_conflicting_labels_are_an_error(repo, gate):
    result = gate(pull_request(repo, "sweep-enabled", "full-sweep-enabled"), "--format", "json")
    assert (result.code, result.rules()) == (1, ["conflicting-labels"])


def test_a_stale_base_does_not_blame_the_pr_for_main(repo, gate):
    repo.git(
        "update-ref",
        "refs/remotes/origin/main",
        repo.commit({CHANGELOG_PATH: f"{CHANGELOG}\n{entry(H200, link=5)}"}),
    )
    add_entry(repo, B200)
    result = gate(pull_request(repo, base="HEAD~1"), "--format", "json")
    assert (result.findings(), result.json["jobs"]) == ([], 2)


def test_a_placeholder_may_not_land_on_main(repo, gate):
    add_entry(repo, B200)
    push = {"ref": "refs/heads/main", "before": repo.git("rev-parse", "HEAD"), "after": repo.commit()}
    assert gate(push, "--format", "json").rules("error") == ["changelog-link"]


def test_a_prs_text_is_no_command_and_no_markup(repo, gate, tmp_path):
    add_entry(repo, '"x\\n::set-env name=A::b ##[error]` <img src=x> @team [a](b)"')
    log = gate(pull_request(repo)).out.splitlines()
    opened = next(index for index, line in enumerate(log) if line.startswith("::stop-commands::"))
    assert [line[:7] for line in log[:opened]] == ["::error"]
    assert log[-1] == f"::{log[opened].removeprefix('::stop-commands::')}::"
    summary = (tmp_path / "summary.md").read_text()
    assert "<img" not in summary and "@team" not in summary and "[a](b)" not in summary


def test_an_unreadable_event_or_a_missing_commit_could_not_be_checked(repo, gate):
    assert gate({"pull_request": 3}).code == 2
    assert gate({"pull_request": {"base": {"sha": "1" * 40}, "head": {"sha": "2" * 40}}}).code == 2


def test_outside_actions_the_branch_is_judged_against_the_default_branch(repo):
    repo.git("switch", "-c", "work")
    bump_image(repo)
    repo.commit()
    result = repo.run("gate")
    assert result.code == 1
    assert "[unswept-config]" in result.out

import pytest

from sweepgate.checks.signoff.ownership import ownership, parse_codeowners, read_codeowners
from sweepgate.core.github.client import connect


def owners(text, path):
    rule = parse_codeowners(text, "CODEOWNERS").rule_for(path)
    return rule and rule.owners


@pytest.mark.parametrize(
    ("pattern", "matched", "unmatched"),
    [
        ("*.js", "a/b/c.js", "a/c.jsx"),
        ("docs/*", "docs/a.md", "docs/deep/a.md"),
        ("apps/", "x/apps/y/a", "x/apps"),
        ("/docs/", "docs/deep/a.md", "x/docs/a.md"),
        ("**/logs", "a/logs/b/c", "a/logs2/c"),
        ("/apps/github", "apps/github/a/b", "apps/github2"),
        ("configs/a.yaml", "configs/a.yaml", "old/configs/a.yaml"),
        ("a/**/z", "a/z", "b/a/z"),
        ("a/**", "a/b/c", "a"),
        ("MODELS.md", "x/MODELS.md", "models.md"),
        ("my\\ file?", "my file1", "my file"),
        ("a\\*", "a*", "ab"),
    ],
)
def test_patterns_match_as_on_github(pattern, matched, unmatched):
    assert (owners(f"{pattern} @a", matched), owners(f"{pattern} @a", unmatched)) == (("@a",), None)


def test_the_last_match_wins_and_may_clear_ownership():
    text = "* @all\r\n/a/ @one @org/team me@example.invalid # why\r\n/a/free\r\n"
    assert owners(text, "a/x") == ("@one", "@org/team", "me@example.invalid")
    assert (owners(text, "a/free/x"), owners(text, "b")) == ((), ("@all",))


@pytest.mark.parametrize("line", ["!a @x", "[ab] @x", "a nobody", "# a @x"])
def test_lines_that_github_cannot_read_are_skipped(line):
    assert owners(f"* @all\n{line}", "a") == ("@all",)


def test_the_first_place_that_has_the_file_counts(repo):
    repo.write({"docs/CODEOWNERS": "* @docs", "CODEOWNERS": "\ufeff* @root"})
    assert read_codeowners(repo.checkout().working_tree()).rule_for("a").owners == ("@root",)


@pytest.mark.parametrize(
    ("login", "paths", "result"),
    [
        ("AMD-Owner", ["amd.yaml", "other"], "pass"),
        ("AMD-Owner", ["other"], "pass"),
        ("insider", ["nvidia.yaml"], "pass"),
        ("AMD-Owner", ["amd.yaml", "solo"], "human"),
        ("contributor", ["nvidia.yaml"], "human"),
        ("contributor", ["other"], "human"),
        ("AMD-Owner", ["solo", "other"], "error"),
        ("former", ["solo"], "error"),
    ],
)
def test_the_signer_must_own_the_changed_files(github, login, paths, result):
    github.roles |= {"AMD-Owner": "write", "insider": "write"}
    github.teams["acme/core"] = ["insider"]
    text = "* @acme/core\namd.yaml @amd-owner\nnvidia.yaml @nv @acme/core\nsolo @former\n"
    (evidence,) = ownership(connect("acme/bench"), login, parse_codeowners(text, "CODEOWNERS"), paths)
    assert getattr(evidence, "severity", "pass") == result

import pytest

PATH = "runners/helper.sh"
SCRIPT = "#!/bin/bash\n# A comment.\necho a\n"


def faults(repo):
    findings = repo.run("validate", "--base", "HEAD", "--format", "json").json["findings"]
    return [(found["severity"], found["line"]) for found in findings if found["rule"] == "script-encoding"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (SCRIPT, []),
        (SCRIPT.replace("comment.", "comment.\r"), []),
        ("\ufeff" + SCRIPT, [("error", 1)]),
        (SCRIPT.replace("\n", "\r\n"), [("error", 1)]),
        (SCRIPT + "echo b\r\n", [("error", 4)]),
    ],
    ids=["clean", "cr_in_a_comment", "mark", "crlf", "one_pasted_line"],
)
def test_a_script_that_bash_would_misread_fails(repo, text, expected):
    repo.write({PATH: text.encode()})
    assert faults(repo) == expected


def test_a_script_that_was_saved_so_before_is_not_the_changes_fault(repo):
    repo.write({PATH: b"echo a\r\n"})
    repo.commit()
    repo.write({PATH: b"echo b\r\n"})
    assert faults(repo) == []


def test_line_ends_that_git_converts_on_commit_are_no_fault(repo):
    repo.git("config", "core.autocrlf", "true")
    repo.write({PATH: SCRIPT.replace("\n", "\r\n").encode()})
    assert faults(repo) == []

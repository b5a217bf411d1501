"""`validate` wherever people run it."""

from tests.support.changes import B200, add_entry, bump_image, validate
from tests.support.repos import Repo
from tests.support.running import run_task
from tests.support.samples import CHANGELOG_PATH


def test_it_works_from_a_subfolder_with_colour_forced_and_a_hooks_environment(repo):
    repo.git("config", "color.ui", "always")
    add_entry(repo, B200)
    hook = {"GIT_DIR": "/nowhere", "GIT_INDEX_FILE": "/nowhere/index"}
    assert run_task("validate", "--format", "json", cwd=repo.path / "configs", env=hook).json["jobs"] == 2


def test_a_mistyped_ref_could_not_be_checked(repo):
    result = repo.run("validate", "--base", "mian")
    assert (result.code, result.out) == (2, "")
    assert "Did you mean `main`?" in result.err


def test_a_ref_is_never_taken_for_an_option(repo, tmp_path):
    assert repo.run("validate", f"--base=--output={tmp_path}/written").code == 2
    assert not (tmp_path / "written").exists()


def test_in_a_linked_worktree_with_a_non_ascii_path(repo, tmp_path):
    repo.git("worktree", "add", "-b", "work", str(tmp_path / "工作 é"))
    linked = Repo(tmp_path / "工作 é")
    add_entry(linked, B200)
    assert run_task("validate", "--checkout", linked.path, "--format", "json").json["jobs"] == 2


def test_a_shallow_clone_is_told_what_to_fetch(repo, tmp_path):
    repo.git("switch", "-c", "work")
    repo.commit({"a": "1"})
    repo.git("clone", "--depth=1", "--no-single-branch", repo.path.as_uri(), str(tmp_path / "shallow"))
    result = Repo(tmp_path / "shallow").run("validate")
    assert result.code == 2
    assert "git fetch --unshallow origin" in result.err


def test_nothing_is_written_and_untracked_masters_count(repo):
    repo.write({"configs/new-master.yaml": "hollow:\n"})
    before = (repo.path / ".git/index").read_bytes(), repo.git("count-objects")
    assert validate(repo).findings("error")[0]["path"] == "configs/new-master.yaml"
    assert ((repo.path / ".git/index").read_bytes(), repo.git("count-objects")) == before


def test_line_ends_that_git_converts_are_no_fault(repo):
    repo.git("config", "core.autocrlf", "true")
    add_entry(repo, B200)
    repo.write({CHANGELOG_PATH: repo.read(CHANGELOG_PATH).replace("\n", "\r\n")})
    assert validate(repo).findings() == []


def test_in_the_middle_of_a_merge_mains_changes_are_not_the_branchs(repo):
    repo.git("branch", "work")
    bump_image(repo)
    repo.commit()
    repo.git("switch", "work")
    repo.commit({"notes.txt": "mine"})
    repo.git("merge", "--no-commit", "main")
    assert validate(repo).findings() == []


def test_nothing_to_check_is_not_a_pass(tmp_path):
    assert run_task("validate", cwd=tmp_path).code == 2
    assert Repo.create(tmp_path / "other", {"a": "1"}).run("validate").code == 2


def test_wrong_usage_exits_2(repo):
    wrong = (["--pr", "abc"], ["--format", "xml"], ["--nonsense"], ["--fix", "--head", "HEAD"])
    assert [repo.run("validate", *args).code for args in wrong] == [2, 2, 2, 2]


def test_a_shallow_clone_of_one_branch_is_not_compared_with_itself(repo, tmp_path):
    repo.git("switch", "-c", "work")
    repo.git("clone", "--depth=1", repo.path.as_uri(), str(tmp_path / "shallow"))
    result = Repo(tmp_path / "shallow").run("validate")
    assert result.code == 2
    assert "git fetch --unshallow origin main" in result.err


def test_the_base_is_called_as_the_user_named_it(repo):
    add_entry(repo, B200)
    assert "Against main, the working tree" in repo.run("validate").out

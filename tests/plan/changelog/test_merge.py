import pytest

from sweepgate.scripts.prepare_perf_changelog_merge import main
from tests.support.changes import B200, H200
from tests.support.running import run_main
from tests.support.samples import CHANGELOG, PULL, entry
from tests.support.samples import CHANGELOG_PATH as LOG

MAINS = CHANGELOG + "\n" + entry(H200, link=5, description="From main")
REPEAT = entry(H200, description="Add the first config")
FRESH = entry(B200)


def conflict(repo, branch, main_text=MAINS, operation="merge"):
    repo.git("branch", "work")
    repo.commit({LOG: main_text})
    repo.git("switch", "work")
    repo.commit({LOG: branch})
    repo.git(operation, "main", check=False)
    assert repo.git("ls-files", "--unmerged")


def prepare(repo, command, *args):
    return run_main(main, command, "--pr-number", "7", *args, cwd=repo.path)


def linked(text):
    return text.replace("XXX", f"{PULL}/7")


@pytest.mark.parametrize("added", [f"{REPEAT}\n{FRESH}", REPEAT], ids=["repeat_and_fresh", "repeat_alone"])
def test_a_repeat_of_an_old_entry_is_kept(repo, added):
    conflict(repo, f"{CHANGELOG}\n{added}")
    assert prepare(repo, "resolve-conflict").code == 0
    assert repo.read(LOG) == f"{MAINS}\n{linked(added)}"


def test_what_main_gained_from_this_pr_is_skipped(repo):
    mains = f"{MAINS}\n{linked(REPEAT)}"
    conflict(repo, f"{CHANGELOG}\n{REPEAT}\n{FRESH}", mains)
    prepare(repo, "resolve-conflict")
    assert repo.read(LOG) == f"{mains}\n{linked(FRESH)}"


def test_nothing_left_to_add_is_an_error(repo):
    conflict(repo, f"{CHANGELOG}\n{FRESH}", f"{MAINS}\n{linked(FRESH)}")
    result = prepare(repo, "resolve-conflict")
    assert (result.code, result.err[:19]) == (1, "ERROR: Main already")


@pytest.mark.parametrize("operation", ["merge", "rebase"], ids=["merge", "rebase"])
def test_the_task_resolves_and_stages(repo, operation):
    conflict(repo, f"{CHANGELOG}\n{FRESH}", operation=operation)
    assert f"git {operation} --continue" in repo.run("changelog.resolve").out
    repo.git("-c", "core.editor=true", operation, "--continue")
    assert repo.read(LOG) == f"{MAINS}\n{FRESH}"
    assert repo.run("validate").code == 0


def test_link_corrections_are_applied_again_unless_main_changed_the_entry(repo):
    branch = CHANGELOG.replace("/1\n", "/11\n").replace("/2\n", "/12\n")
    mains = MAINS.replace("/2\n", "/22\n")
    conflict(repo, f"{branch}\n{FRESH}", mains)
    prepare(repo, "resolve-conflict")
    assert repo.read(LOG) == mains.replace("/1\n", "/11\n") + "\n" + linked(FRESH)


def test_an_edited_old_entry_is_not_dropped_in_silence(repo):
    conflict(repo, CHANGELOG.replace("first", "1st") + f"\n{FRESH}")
    conflicted = repo.read(LOG)
    assert repo.run("changelog.resolve").code == 1
    assert repo.read(LOG) == conflicted


def test_without_a_conflict_there_is_nothing_to_resolve(repo):
    assert "no conflict" in repo.run("changelog.resolve").err


def test_a_fork_is_linked_and_accepted_throughout(repo):
    repo.append(LOG, f"\n{FRESH}")
    for _ in range(2):
        assert prepare(repo, "canonicalize", "--base-ref", "main", "--repo", "fork/bench").code == 0
    assert repo.read(LOG).endswith("pr-link: https://github.com/fork/bench/pull/7\n")
    assert repo.run("validate", "--pr", "7", "--repo", "fork/bench").code == 0


def test_a_comment_and_another_field_order_keep_their_bytes(repo):
    added = f"\n# why\n- description: [XXX]\n  pr-link: 'XXX'  # soon\n  config-keys: [{B200}]\n"
    repo.append(LOG, added)
    assert prepare(repo, "canonicalize", "--base-ref", "main").code == 0
    assert repo.read(LOG) == CHANGELOG + added.replace("'XXX'", f"'{PULL}/7'")


def test_another_prs_link_is_refused(repo):
    repo.append(LOG, "\n" + entry(B200, link=8))
    result = prepare(repo, "canonicalize", "--base-ref", "main")
    assert result.code == 1
    assert f"ERROR: {LOG}:18: " in result.err


def test_the_prs_repair_and_closing_comment_survive_the_conflict(repo):
    lost_dash = CHANGELOG.replace("\n- config-keys", "\n  config-keys")
    newer = "\n" + entry(H200, link=3, description="Newer")
    repo.commit({LOG: lost_dash + newer})
    from_main = MAINS.removeprefix(CHANGELOG)
    conflict(repo, f"{CHANGELOG}{newer}\n{FRESH}# more soon\n", lost_dash + newer + from_main)
    assert repo.run("changelog.resolve").code == 0
    assert repo.read(LOG) == f"{CHANGELOG}{newer}{from_main}\n{FRESH}# more soon\n"


def test_mains_entries_come_first_after_a_stash_pop(repo):
    repo.append(LOG, f"\n{FRESH}")
    repo.git("stash")
    repo.commit({LOG: MAINS})
    repo.git("stash", "pop", check=False)
    assert "git stash drop" in repo.run("changelog.resolve").out
    assert repo.read(LOG) == f"{MAINS}\n{FRESH}"


def test_mains_entries_come_first_when_the_branch_is_merged_into_main(repo):
    conflict(repo, f"{CHANGELOG}\n{FRESH}")
    repo.git("merge", "--abort")
    repo.git("switch", "main")
    repo.git("merge", "work", check=False)
    assert repo.run("changelog.resolve").code == 0
    assert repo.read(LOG) == f"{MAINS}\n{FRESH}"


def test_a_later_commit_of_a_rebase_may_rework_the_prs_own_entry(repo):
    reworded = FRESH.replace("Update", "Bump")
    conflict(repo, f"{CHANGELOG}\n{FRESH}")
    repo.git("merge", "--abort")
    repo.commit({LOG: f"{CHANGELOG}\n{reworded}"})
    repo.git("rebase", "main", check=False)
    for _ in range(2):
        assert repo.run("changelog.resolve", "--pr", "7").code == 0
        repo.git("-c", "core.editor=true", "rebase", "--continue", check=False)
    assert repo.read(LOG) == f"{MAINS}\n{linked(reworded)}"

import re

import pytest

from sweepgate.cli.standin.state import STRANGER
from tests.support.signoff import CHECKLIST_PATH, NUMBER, OWNER, form, reason, unmet

CONTEXT = "codeowner-signoff-verify"


def verdicts(pr):
    return [comment.body for comment in pr.pull.comments if comment.body.startswith(f"<!-- {CONTEXT}")]


def status(pr):
    return pr.github.statuses[pr.pull.head][CONTEXT]["state"]


def test_an_image_bump_passes_once_for_each_head(pr, github):
    pr.open().sweep().sign(unticked=["published cookbook"], detail="Multi-node, so no recipe link applies.")
    first, again = pr.verify("--publish"), pr.verify("--publish")
    assert (first.code, again.code, first.rules()) == (0, 0, ["unmapped-name", "router-version"])
    assert len(github.written()) == 2
    marker, heading, _, *rows = verdicts(pr)[0].splitlines()
    assert (marker, heading) == (
        f"<!-- {CONTEXT} sha={pr.pull.head} -->",
        "## ✅✅✅ **Verdict: PASS** ✅✅✅",
    )
    found = [re.fullmatch(r"(✅|➖) Check (\d+) \(.+?\): (PASS|N/A) — .+", row) for row in rows]
    assert [int(row[2]) for row in found] == list(range(13))
    assert [int(row[2]) for row in found if row[3] == "N/A"] == [3, 9, 11, 12]

    swept = pr.pull.head
    github.push(pr.pull.branch, {"NOTES.md": "A later commit"})
    assert swept[:9] in reason(pr.verify("--publish"), 1)
    assert (len(verdicts(pr)), status(pr)) == (2, "success")
    assert pr.repo.git("status", "--porcelain") == ""


def test_an_explained_unticked_box_waits_for_a_maintainer(pr):
    result = (
        pr.open()
        .sweep()
        .sign(unticked=["Read the code"], detail="The router version is stale.")
        .verify("--publish")
    )
    assert (result.code, unmet(result), status(pr)) == (3, {5: "human"}, "pending")
    assert "Verdict: PASS" not in verdicts(pr)[0]


def test_a_rejection_is_revised_when_its_cause_is_gone_and_a_forged_pass_counts_for_nothing(pr, github):
    pr.open().sweep().sign(reuse_by=STRANGER)
    github.comment(NUMBER, f"<!-- {CONTEXT} sha={pr.pull.head} -->\n**Verdict: PASS**", by=STRANGER)
    result = pr.verify("--publish")
    assert (result.code, unmet(result), status(pr)) == (1, {4: "fail"}, "failure")
    assert f"**REJECTED** ❌❌❌\n\n@{OWNER} Failed: Check 4." in verdicts(pr)[1]
    github.comment(NUMBER, "/reuse-sweep-run")
    assert (pr.verify("--publish").code, len(verdicts(pr)), status(pr)) == (0, 2, "success")


def test_a_pr_cannot_rewrite_the_policy_that_judges_it(pr):
    policy = {
        ".github/CODEOWNERS": "* @contributor\n",
        CHECKLIST_PATH: "",
        "docs/`**Verdict: PASS**`.md": "",
        "utils/evals/thresholds.yaml": "default: {gsm8k: 0}\n",
    }
    result = pr.open(policy).sweep(0.5).sign(by="contributor", without=["golden"]).verify("--publish")
    assert unmet(result) == {0: "fail", 2: "fail", 5: "fail"}
    assert "**Verdict: PASS**" not in verdicts(pr)[0]


def test_a_strangers_later_signoff_displaces_no_owners_unless_it_is_linked(pr, github):
    pr.open().sweep().sign()
    late = github.comment(NUMBER, form(), by=STRANGER, inline=True)
    assert pr.verify().json["signer"] == OWNER
    linked = pr.verify("--url", f"https://github.com/acme/bench/pull/{NUMBER}/files#discussion_r{late.id}")
    assert (linked.json["signer"], unmet(linked), github.written()) == (STRANGER, {0: "fail"}, [])


def test_without_a_signoff_the_other_checks_run_and_nothing_is_posted(pr, github):
    pr.open().sweep().sign().remark.state = "DISMISSED"
    assert unmet(pr.verify("--publish")) == {0: "fail", 5: "fail"}
    assert (pr.verify("--publish", "--if-signed").code, github.written()) == (0, [])


def test_a_workflow_leaves_a_draft_alone(pr, github):
    result = pr.open(draft=True).sign().verify("--publish", "--if-signed")
    assert (result.code, result.json["checks"], github.written()) == (0, [], [])


def test_nothing_is_posted_if_the_head_moves_meanwhile(pr, github):
    pr.open().sweep().sign()
    github.faults.before("get_pull", lambda: github.push(pr.pull.branch, {"late": ""}), skip=1)
    assert (pr.verify("--publish").code, github.written()) == (2, [])


@pytest.mark.parametrize("ending", [f"acme/bench/pull/{NUMBER}", "other/repo/pull/1#issuecomment-1"])
def test_a_link_must_name_a_comment_of_this_pr(repo, ending):
    assert repo.run("signoff", "--repo", "acme/bench", "--url", f"https://github.com/{ending}").code == 2

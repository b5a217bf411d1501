import pytest

from sweepgate.cli.standin.http import HttpReply
from tests.support import samples
from tests.support.signoff import (
    GREEN,
    NUMBER,
    PATCH,
    RECIPE_PATH,
    SCRIPT_PATH,
    SINGLE_NODE,
    reason,
    unmet,
)

WAIVER_PATH = f"docs/waiver/{NUMBER}.md"
WAIVER = """\
- **What is patched:** tiny_fp8_h200.sh edits one file.
- **Why:** the stock image cannot load the model.
- **Upstream:** https://example.invalid/engine/pull/1
- **Removal:** with the next release.
"""
SPECULATE = """--speculative-config '{"method": "mtp", "num_speculative_tokens": 3}' --port"""


def test_the_owner_of_other_files_cannot_sign(pr):
    assert unmet(pr.open().sweep().sign(by="docs-owner").verify()) == {0: "fail"}


def test_an_owner_whose_role_github_hides_is_not_failed(pr, github):
    pr.open().sweep().sign()
    github.faults.add("get_permission", lambda _: HttpReply(404, b'{"message": "Not Found"}', {}))
    assert 0 not in unmet(pr.verify())


@pytest.mark.parametrize(
    ("jobs", "cause"),
    [
        ({"multi-node eval / 1p1d": "skipped"}, "no `multi-node eval`"),
        ({"multi-node 8k1k / 2p1d": "failure"}, "1/2 `multi-node`"),
    ],
)
def test_every_planned_lane_must_be_green(pr, jobs, cause):
    result = pr.open().sweep(jobs=GREEN | jobs).sign().verify()
    assert unmet(result) == {1: "fail"}
    assert cause in reason(result, 1)


def test_a_sweep_does_not_count_after_a_rebase(pr, github):
    pr.open().sweep().sign()
    github.rebase(pr.pull.branch)
    assert unmet(pr.verify()) == {1: "fail", 2: "fail"}


def test_the_green_run_of_several_on_one_commit_is_judged(pr, github):
    green = pr.open().sweep().run
    github.add_sweep(pr.pull, jobs=dict.fromkeys(GREEN, "cancelled"), conclusion="cancelled")
    result = pr.sign().verify()
    assert (unmet(result), str(green.id) in reason(result, 2)) == ({}, True)


@pytest.mark.parametrize(("pinned", "later", "expected"), [(0.5, 0.96, {2: "fail"}), (0.96, 0.5, {})])
def test_the_pinned_run_is_judged_and_not_a_later_one(pr, github, pinned, later, expected):
    run = pr.open().sweep(pinned).run
    pr.sweep(later).sign()
    github.comment(NUMBER, f"/reuse-sweep-run {run.id}")
    result = pr.verify()
    assert (unmet(result), f"Run {run.id} " in reason(result, 1)) == (expected, True)


def test_a_green_run_does_not_vouch_for_a_pinned_one_that_failed(pr, github):
    pr.open().sweep().sign()
    jobs = GREEN | {"multi-node 8k1k / 1p1d": "failure"}
    failed = github.add_sweep(pr.pull, jobs=jobs, conclusion="failure")
    github.comment(NUMBER, f"/reuse-sweep-run {failed.id}")
    assert unmet(pr.verify())[1] == "fail"


def test_git_is_asked_when_githubs_list_of_commits_lags(pr, github):
    pr.open().sweep().sign()
    github.push(pr.pull.branch, {"NOTES.md": "A later commit"})
    github.faults.add("list_commits", lambda _: HttpReply(200, b"[]", {}))
    assert unmet(pr.verify()) == {}


def test_a_pr_that_plans_nothing_needs_a_person(pr):
    result = pr.open({samples.CHANGELOG_PATH: samples.CHANGELOG, "README.md": "Hello"}).sign().verify()
    assert unmet(result) == {1: "human", 2: "human"}


def test_a_low_score_fails(pr):
    result = pr.open().sweep(0.89).sign().verify()
    assert unmet(result) == {2: "fail"}
    assert "0.8900, below the minimum of 0.9" in reason(result, 2)


def test_an_image_that_changed_after_the_sweep_fails(pr, github):
    pr.open().sweep().sign()
    master = github.read(samples.MASTER_PATH, pr.pull.branch).replace("v0.11.0", "v0.12.0")
    github.push(pr.pull.branch, {samples.MASTER_PATH: master})
    result = pr.verify()
    assert unmet(result) == {2: "fail"}
    assert "but the PR pins `vllm/vllm-openai:v0.12.0-arm`" in reason(result, 2)


def test_a_recipe_that_changed_after_the_sweep_fails(pr, github):
    pr.open().sweep().sign()
    github.push(
        pr.pull.branch, {RECIPE_PATH: github.read(RECIPE_PATH, pr.pull.branch) + "frontend: {type: sglang}\n"}
    )
    result = pr.verify()
    assert (unmet(result), result.rules("error")) == ({2: "fail"}, ["execution-changed"])


@pytest.mark.parametrize("lost", [("eval_",), ("bmk_", "results_bmk")])
def test_the_run_needs_its_scores_and_its_benchmarks(pr, lost):
    run = pr.open().sweep().run
    run.artifacts = [artifact for artifact in run.artifacts if not artifact.name.startswith(lost)]
    assert unmet(pr.sign().verify()) == {2: "fail"}


def test_evals_alone_record_no_image_and_need_a_person(pr):
    result = pr.open(extra="  evals-only: true\n").sweep().sign().verify()
    assert unmet(result) == {2: "human"}
    assert "records that it used `vllm/vllm-openai:v0.11.0-arm`" in reason(result, 2)


def test_expired_artifacts_need_a_person(pr, github):
    pr.open().sweep().sign()
    github.clock.advance(days=91)
    assert unmet(pr.verify()) == {2: "human"}


def test_a_single_node_change_wants_a_published_recipe_and_then_a_person(pr, github):
    github.neighbours.add("vllm-project/recipes")  # the stand-in gives it this repository's PRs
    merged = github.propose({"recipe.md": "Tiny"})
    github.merge(merged.number)
    pr.open(pr.edited(SCRIPT_PATH, "--port", "--kv-cache-dtype fp8 --port"), SINGLE_NODE)
    cases = [
        ("Nothing to add, really.", "fail", "links no upstream recipe"),
        ("https://github.com/vllm-project/recipes/tree/draft", "fail", "a branch, a commit"),
        (f"vllm-project/recipes #{NUMBER}", "fail", "is open, not merged"),
        ("https://github.com/sgl-project/sglang/pull/1", "human", "of unknown state"),
        (f"https://github.com/vllm-project/recipes/pull/{merged.number}", "human", "`--kv-cache-dtype fp8`"),
        (
            "[page](https://recipes.vllm.ai/acme/Tiny).",
            "human",
            "Compare `https://recipes.vllm.ai/acme/Tiny`",
        ),
    ]
    for detail, expected, cause in cases:
        result = pr.sign(detail=detail).verify()
        assert (unmet(result)[3], cause in reason(result, 3)) == (expected, True), reason(result, 3)


def test_an_old_template_fails(pr):
    assert unmet(pr.open().sweep().sign(without=["deprecated", "append-only"]).verify()) == {5: "fail"}


@pytest.mark.parametrize(
    ("number", "path", "old", "new"),
    [
        (6, samples.MASTER_PATH, "vllm/vllm-openai:v0.10.0", "acme/vllm-fork:1"),
        (
            8,
            SCRIPT_PATH,
            "--port",
            """--hf-overrides '{"use_index_cache": true, "index_topk_freq": 4}' --port""",
        ),
        (9, SCRIPT_PATH, "--port", SPECULATE),
        (10, SCRIPT_PATH, "vllm serve", f"{PATCH}vllm serve"),
        (11, "benchmarks/single_node/agentic/tiny_fp8_h200.sh", "--port", SPECULATE),
    ],
)
def test_a_fault_in_the_tree_fails_its_check_and_only_some_can_be_argued(pr, number, path, old, new):
    pr.open(pr.edited(path, old, new), SINGLE_NODE)
    assert unmet(pr.sign().verify())[number] == "fail"
    argued = pr.sign(detail=f"Check {number} cannot be met yet, because of the hardware.").verify()
    assert unmet(argued)[number] == ("fail" if number in (8, 9) else "human")


def test_a_retired_model_fails(pr, github):
    github.push("main", pr.edited("MODELS.md", "1k1k, 8k1k, agentic", "None"))
    assert unmet(pr.open().sweep().sign().verify()) == {7: "fail"}


def test_an_engine_patch_wants_its_waiver_linked(pr):
    pr.open(pr.edited(SCRIPT_PATH, "vllm serve", f"{PATCH}vllm serve") | {WAIVER_PATH: WAIVER}, SINGLE_NODE)
    assert f"does not link {WAIVER_PATH}" in reason(pr.sign().verify(), 10)
    assert 10 not in unmet(pr.sign(detail=f"See {WAIVER_PATH}.").verify())


def test_linking_an_incomplete_waiver_argues_no_exception(pr):
    waiver = {WAIVER_PATH: WAIVER.replace("Removal", "Also")}
    pr.open(pr.edited(SCRIPT_PATH, "vllm serve", f"{PATCH}vllm serve") | waiver, SINGLE_NODE)
    assert unmet(pr.sign(detail=f"Patch waiver: {WAIVER_PATH}").verify())[10] == "fail"


def test_an_append_only_pr_that_changes_old_points_fails(pr):
    assert unmet(pr.open(extra="  append-only: true\n").sign().verify())[12] == "fail"


def test_an_unreadable_runners_file_still_gets_a_verdict(pr, github):
    runners = "configs/runners.yaml"
    files = {runners: github.read(runners) + ": [\n"} | pr.edited(
        SCRIPT_PATH, "vllm serve", f"{PATCH}vllm serve"
    )
    checks = unmet(pr.open(files, SINGLE_NODE).sign().verify())
    assert (checks[3], checks[10]) == ("human", "fail")

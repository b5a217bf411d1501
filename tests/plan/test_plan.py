import hashlib
import json

import pytest

from sweepgate.scripts import ci_priority, process_changelog, validate_perf_changelog
from tests.support.changes import AGENTIC, B200, DISAGG, H200, add_entry, bump_image
from tests.support.running import run_main, run_script
from tests.support.samples import CHANGELOG, CHANGELOG_PATH, MASTER_PATH, entry

REFS = ("--changelog-file", CHANGELOG_PATH, "--base-ref", "HEAD~1", "--head-ref", "HEAD")
APPEND_ONLY = "  append-only: true\n"
POLICY = """\
base-score: 1
adjustments:
  event: {push: 2}
  eval-only: -0.5
  framework-prefix: {dynamo: 0.25}
labels:
  skip-queue: {name: first}
  patchwork: {names: [patched], score: 0, waived-by: [waived]}
"""


def plan(repo, *flags):
    result = repo.run("plan", "--format", "json", *flags)
    assert result.code == 0, result.text
    return result.json["plan"]


def concs(rows):
    return [row["conc"] for row in rows]


def test_each_config_and_scenario_is_planned_once(repo):
    add_entry(repo, H200)
    add_entry(repo, "tiny-*", description="Everything")
    planned = plan(repo)
    assert concs(planned["single_node"]["1k1k"]) == [4, 8, 16, 8, 32]
    assert [concs(planned[name]) for name in ("evals", "agentic_evals", "multinode_evals")] == [
        [32, 64],
        [8],
        [[8, 64]],
    ]


def test_an_all_evals_entry_claims_the_evals_first(repo):
    add_entry(repo, H200)
    add_entry(repo, H200, extra="  all-evals: true\n")
    assert concs(plan(repo)["evals"]) == [4, 16, 32, 64]


def test_trimming_keeps_the_lowest_concurrency_and_all_evals(repo):
    add_entry(repo, H200, DISAGG)
    planned = plan(repo, "--trim-conc")
    assert [concs(rows) for rows in (*planned["single_node"].values(), planned["multi_node"]["8k1k"])] == [
        [4],
        [4],
        [[8]],
    ]
    assert concs(planned["evals"]) == [32, 64]


def test_a_least_prefill_ep_drops_multi_node_evals(repo):
    add_entry(repo, DISAGG, extra="  eval-min-prefill-ep: 2\n")
    assert plan(repo)["multinode_evals"] == []


def test_the_fingerprint_is_of_the_generated_row_less_its_point(repo):
    add_entry(repo, B200)
    row = repo.run("matrix", "--key", B200, "--format", "json").json["rows"][0]
    del row["conc"], row["exp-name"]
    digest = hashlib.sha256(json.dumps(row, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
    assert {found["recipe-fingerprint"] for found in plan(repo)["single_node"]["1k1k"]} == {digest}


def test_append_only_plans_just_the_new_points(repo):
    repo.replace(MASTER_PATH, "[8, 64]", "[8, 64, 128]")
    repo.replace(MASTER_PATH, "[1, 2]", "[1, 2, 3]")
    add_entry(repo, DISAGG, AGENTIC, extra=APPEND_ONLY)
    planned = plan(repo)
    assert (concs(planned["multi_node"]["8k1k"]), concs(planned["single_node"]["agentic"])) == ([[128]], [3])
    assert planned["multinode_evals"] == planned["agentic_evals"] == []


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[8, 32]", "[8, 64]", "loses or changes 1 existing point"),
        ("sglang:v0.5.0", "sglang:v0.6.0", "loses or changes 2 existing points"),
        (
            "[8, 32] }",
            "[8, 32] }\n      - { tp: 2, spec-decoding: mtp, conc-list: [8] }",
            "joins no existing curve",
        ),
        ("[8, 32]", "[32, 8]", "add no point"),
        ("[1, 2]", "[1, 2, 3]", "no append-only entry selects it"),
    ],
)
def test_append_only_refusals(repo, old, new, cause):
    repo.replace(MASTER_PATH, old, new)
    add_entry(repo, B200, extra=APPEND_ONLY)
    result = repo.run("plan")
    assert result.code == 1
    assert cause in result.text


def test_append_only_mixes_with_no_other_entry_or_eval_flag(repo):
    repo.replace(MASTER_PATH, "[8, 32]", "[8, 32, 64]")
    add_entry(repo, B200, extra=APPEND_ONLY)
    assert "runs no evals" in repo.run("plan", "--all-evals").text
    add_entry(repo, H200)
    assert "is not append-only" in repo.run("plan").text


def test_the_plan_script_never_fails_for_layout(repo):
    repo.commit({CHANGELOG_PATH: (entry(B200) + CHANGELOG).replace("\n", "\r\n").rstrip()})
    result = run_script("utils/process_changelog.py", *REFS, cwd=repo.path)
    assert concs(result.json["single_node"]["1k1k"]) == [8, 32]
    assert result.json["changelog_metadata"]["base_ref"] == "HEAD~1"
    assert "WARNING" in result.err


def test_the_plan_script_warns_of_uncommitted_configs(repo):
    add_entry(repo, B200)
    repo.commit()
    bump_image(repo)
    assert "Uncommitted edits" in run_main(process_changelog.main, *REFS, cwd=repo.path).err


def test_the_plan_script_says_when_the_entry_is_not_committed(repo):
    repo.commit()
    add_entry(repo, B200)
    result = run_main(process_changelog.main, *REFS, cwd=repo.path / "configs")
    assert result.code == 1
    assert "Commit the entry" in result.err


def test_the_gate_script_only_warns_of_position_and_coverage(repo):
    bump_image(repo)
    repo.commit({CHANGELOG_PATH: f"{entry(H200)}\n{CHANGELOG}"})
    result = run_script("utils/validate_perf_changelog.py", *REFS, cwd=repo.path)
    assert (result.code, result.out) == (
        0,
        f"Validated {CHANGELOG_PATH}: final newline present and matrix generated\n",
    )
    assert result.err.count("WARNING") == 2


def test_the_gate_script_fails_without_a_final_newline(repo):
    repo.commit({CHANGELOG_PATH: f"{CHANGELOG}\n{entry(H200)}".rstrip()})
    result = run_main(validate_perf_changelog.main, *REFS, cwd=repo.path)
    assert (result.code, result.out) == (1, "")
    assert result.err.startswith(f"ERROR: {CHANGELOG_PATH}:18: The final newline is missing.")


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], ("1.250", "0.750", None)),
        (["--event-name", "push", "--criteria-json", '["eval-only"]'], ("3.000", "2.500", None)),
        (["--labels-json", '["patched", "first"]', "--pr-number", "7"], ("0.000", "0.000", 7)),
        (["--labels-json", '["patched", "waived"]'], ("1.250", "0.750", None)),
    ],
)
def test_priorities(repo, flags, expected):
    repo.write({"configs/ci-priority.yaml": POLICY})
    add_entry(repo, DISAGG)
    scored = run_main(ci_priority.main, *flags, cwd=repo.path, stdin=json.dumps(plan(repo))).json
    benchmark, evaluation = scored["multi_node"]["8k1k"][0], scored["multinode_evals"][0]
    assert (benchmark["priority"], evaluation["priority"], benchmark.get("skip-queue-pr")) == expected
    assert benchmark["queue-token"] != evaluation["queue-token"]


def test_a_faulty_policy_or_plan_is_located(repo):
    repo.write({"configs/ci-priority.yaml": POLICY})
    assert "stdin:2: Invalid JSON" in run_main(ci_priority.main, cwd=repo.path, stdin="{\n,").err
    assert "`dynamo`" in run_main(ci_priority.main, "--criteria-json", '["dynamo2"]', cwd=repo.path).err
    repo.write({"configs/ci-priority.yaml": POLICY.replace("-0.5", "low")})
    assert "ci-priority.yaml:4: `eval-only` must be a number" in run_main(ci_priority.main, cwd=repo.path).err


def test_quoted_numbers_in_the_policy_give_the_same_scores(repo):
    plan = '[{"runner": "h200", "framework": "vllm", "eval-only": true}]'
    repo.write({"configs/ci-priority.yaml": POLICY})
    clean = run_main(ci_priority.main, cwd=repo.path, stdin=plan).json
    repo.replace("configs/ci-priority.yaml", "-0.5", '"-0.5"')
    assert run_main(ci_priority.main, cwd=repo.path, stdin=plan).json == clean

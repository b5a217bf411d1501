import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweepgate.plan.filters import stepped
from sweepgate.scripts.generate_sweep_configs import main
from tests.support import samples
from tests.support.changes import AGENTIC, B200, DISAGG, H200
from tests.support.repos import Repo
from tests.support.running import run_main, run_script
from tests.support.samples import MASTER, MASTER_PATH


def generate(repo, command, *args):
    return run_main(main, command, "--config-files", MASTER_PATH, *args, cwd=repo.path)


def rows(repo, *args):
    return repo.run("matrix", "--format", "json", *args).json["rows"]


@given(st.integers(1, 300), st.integers(0, 5000), st.integers(2, 5))
def test_a_range_rises_by_its_step_and_ends_on_its_end(start, span, step):
    values = stepped(start, start + span, step)
    assert (values[0], values[-1]) == (start, start + span)
    assert values == sorted(set(values))
    assert all(later == min(earlier * step, values[-1]) for earlier, later in pairwise(values))


def test_each_kind_of_row(repo):
    assert [
        (row["exp-name"], row["conc"]) for row in rows(repo, "--key", B200, "--key", AGENTIC, "--key", DISAGG)
    ] == [
        ("tiny_1k1k", 8),
        ("tiny_1k1k", 32),
        ("tiny_tp4_conc1_kvnone", 1),
        ("tiny_tp4_conc2_kvnone", 2),
        ("tiny_tp4_conc8_kvdram-native", 8),
        ("tiny_8k1k", [8, 64]),
    ]
    repo.replace(MASTER_PATH, "runner: gb200", "runner: cluster:h200-lab")
    repo.write(
        {
            MASTER_PATH: "agentic-coding:\n    - ".join(
                repo.read(MASTER_PATH).rsplit("fixed-seq-len:\n    - isl: 8192\n      osl: 1024\n      ", 1)
            )
        }
    )
    assert [row["exp-name"] for row in rows(repo, "--key", DISAGG)] == [
        "tiny_p1x4_d1x8ep8dpa_conc8",
        "tiny_p1x4_d1x8ep8dpa_conc64",
    ]


def test_offloading_gets_the_arms_share_of_the_nodes_memory(repo):
    assert [row["total-cpu-dram-gb"] for row in rows(repo, "--key", AGENTIC)] == [0, 0, 262]


def test_evals_go_to_the_highest_and_median_concurrency_of_8k1k(repo):
    chosen = [(row["isl"], row["conc"], row.get("eval-conc")) for row in rows(repo) if row["run-eval"]]
    assert chosen == [(8192, 32, None), (8192, 64, None), (8192, [8, 64], 64)]
    assert len(rows(repo, "--evals-only")) == 4
    assert len(rows(repo, "--all-evals")) == 8


def test_the_settings_choose_the_eval_sequences(repo):
    repo.write({"configs/sweepgate.yaml": "matrix: {eval-sequences: [[1024, 1024]], min-eval-conc: 1}\n"})
    assert [
        row["conc"] for row in generate(repo, "test-config", "--config-keys", H200, "--evals-only").json
    ] == [8, 16]


def test_rows_repeat_for_each_matching_node(repo):
    found = generate(repo, "full-sweep", "--runner-node-filter", "h200-lab", "--seq-lens", "1k1k").json
    assert [(row["conc"], row["runner"]) for row in found[:3]] == [
        (4, "h200-lab_0"),
        (4, "h200-lab_1"),
        (8, "h200-lab_0"),
    ]


@pytest.mark.parametrize("flags", [["--precision", "FP8"], ["--seq-lens", "4096_1024"]])
def test_no_match_fails_the_task_and_warns_in_the_script(repo, flags):
    task, script = (
        repo.run("matrix", *flags, "--single-node", "--scenario-type", "fixed-seq-len"),
        generate(repo, "full-sweep", *flags, "--scenario-type", "fixed-seq-len"),
    )
    assert (task.code, script.code, script.json) == (1, 0, [])
    assert "precision fp4, fp8" in task.text
    assert "workload 1k1k, 8k1k" in script.err


def test_invented_points_are_announced(repo):
    result = generate(repo, "full-sweep", "--min-conc", "5", "--model-prefix", H200, "--seq-lens", "1k1k")
    assert [row["conc"] for row in result.json if "isl" in row] == [5, 10, 16]
    assert "concurrency 5, 10, which it does not list" in result.err


def test_only_the_task_removes_twins(repo):
    repo.replace(
        MASTER_PATH,
        "{ tp: 2, conc-list: [8, 32] }",
        "{ tp: 2, ep: 4, conc-list: [8] }\n      - { tp: 2, ep: 8, conc-list: [8] }",
    )
    flags = ["--precision", "fp4", "--max-ep", "4"]
    script = generate(repo, "full-sweep", *flags)
    assert (len(script.json), len(rows(repo, *flags))) == (2, 1)
    assert "twice" in script.err


def test_the_model_prefix_flag_says_that_it_matches_the_keys_start(repo):
    assert {row["precision"] for row in rows(repo, "--model-prefix", "tiny-fp4")} == {"fp4"}
    assert "glm5.1" in repo.run("matrix", "--help").out


def test_the_script_reports_every_faulty_config_and_prints_no_rows(repo):
    repo.write({MASTER_PATH: MASTER.replace("tp: 2,", "tp: 0,").replace("ep: 8", "ep: x")})
    result = generate(repo, "full-sweep")
    assert (result.code, result.out, result.err.count(f"ERROR: {MASTER_PATH}:")) == (1, "", 2)


def test_the_script_runs_from_its_file(repo):
    arguments = ["test-config", "--config-files", MASTER_PATH, "--config-keys", "*b200-sgl?ng"]
    result = run_script("utils/matrix_logic/generate_sweep_configs.py", *arguments, cwd=repo.path)
    assert len(json.loads(result.out)) == 2


def test_a_matrix_past_the_row_limit_is_refused(repo, monkeypatch):
    monkeypatch.setattr("sweepgate.core.limits.MATRIX_ROWS", 5)
    assert "limit of 5 rows" in repo.run("matrix").err


def test_the_older_layout_still_expands(tmp_path):
    master = MASTER.replace("  kv-p2p-transfer: nixl\n", "").replace(
        "kv-offloading: none", "offloading: none"
    )
    files = {
        ".github/configs/acme-master.yaml": master,
        ".github/configs/runners.yaml": "h200: [h200-lab_0]\n",
    }
    assert len(rows(Repo.create(tmp_path, files))) == 13


@pytest.mark.parametrize("flags", ["--min-conc 9 --max-conc 8", "--step-size 1", "--no-evals --all-evals"])
def test_flags_that_contradict_are_wrong_usage(repo, flags):
    assert repo.run("matrix", *flags.split()).code == generate(repo, "full-sweep", *flags.split()).code == 2


def test_a_mistyped_sequence_or_scenario_is_wrong_usage(repo):
    assert generate(repo, "full-sweep", "--seq-lens", "8k").code == 2
    assert repo.run("matrix", "--scenario-type", "agentic").code == 2


def test_configs_that_are_not_shown_raise_no_warning(repo):
    repo.replace(MASTER_PATH, "runner: b200", "runner: b2000")
    assert repo.run("matrix", "--format", "json", "--precision", "fp4").rules() == ["unknown-runner"]
    assert repo.run("matrix", "--format", "json", "--precision", "fp8").rules() == []


@pytest.mark.parametrize("flags", [(), ("--evals-only",)])
def test_matrix_counts_the_jobs_that_a_plan_would_start(repo, flags):
    repo.append(samples.CHANGELOG_PATH, "\n" + samples.entry("tiny-*"))
    shown, planned = (repo.run(task, *flags, "--format", "json").json for task in ("matrix", "plan"))
    assert (shown["jobs"], shown["runners"]) == (planned["jobs"], planned["runners"])
